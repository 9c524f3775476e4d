"""Checks that a timed run did its work: a tool that records nothing would always be the fastest."""
import json
import math
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measure import COMMAND, Check, Contender, Outcome, Unmeasured, Word, run_in

COARSEST_RATE = 512 * 1024
LEAST_BYTES_A_SPAN = 22  # a begin and an end in a .spall, before the name


def require(is_so: object, error: str) -> None:
    if not is_so:
        raise Unmeasured(error)


def totals_of(folder: Path) -> dict[str, Any]:
    captures = list(folder.glob("*.capture"))
    require(len(captures) == 1, f"{len(captures)} captures were left, where one was expected")
    info = json.loads(run_in(folder, COMMAND, "info", "--json", captures[0]).output)
    require(info["complete"], f"the capture is incomplete: {info['warnings']}")
    return dict(info["total"])


@dataclass
class Work:
    """A workload, with its expected output and its totals of calls, allocations and bytes."""
    command: list[Word]
    environment: dict[str, str] = field(default_factory=dict)
    input: Path = Path("/dev/null")
    calls: int = 0
    count: int = 0
    bytes: int = 0
    capture_bytes: int = 0  # at rate 1
    output: str = field(init=False)

    def __post_init__(self) -> None:
        self.output = run_in(Path("/"), *self.command, environment=self.environment, input=self.input).output

    def counted(self, folder: Path) -> "Work":
        """Sets the expected totals from one recording at rate 1."""
        (folder := folder / "counted").mkdir()
        run_in(folder, COMMAND, "run", "--no-export", "--rate=1", "--max-size=8GiB", "--", *self.command,
               environment=self.environment, input=self.input)
        totals = totals_of(folder)
        self.calls, self.count, self.bytes = totals["calls"], round(totals["count"]), round(totals["bytes"])
        self.capture_bytes = Outcome(folder, "", "").size()
        shutil.rmtree(folder)
        return self

    def under(self, name: str, tool: list[Word], check: Check, environment: dict[str, str] | None = None,
              is_slow: bool = False) -> Contender:
        def check_all(outcome: Outcome) -> str:
            require(self.output in outcome.output, f"the program printed {outcome.output!r}, and not {self.output!r}")
            return check(outcome)
        return Contender(name, [*tool, *self.command], self.environment | (environment or {}), check_all, is_slow,
                         self.input)

    def alone(self, name: str = "unprofiled", preload: Word = "") -> Contender:
        return self.under(name, [], left_nothing, {"LD_PRELOAD": str(preload)} if preload else {})

    def recorded(self, *flags: str, name: str = "spall-alloc", exports: bool = False) -> Contender:
        def check(outcome: Outcome) -> str:
            totals = totals_of(outcome.folder)
            calls, samples = totals["calls"], totals["samples"]
            require(0 < calls < self.calls if "--mute" in flags else calls == self.calls,
                    f"{calls} calls of {self.calls}")
            if "--rate=1" in flags:
                # Python's count changes by a few with its environment and its working folder.
                require(totals["exact"] and abs(samples - self.count) <= 100,
                        f"{samples} samples of {self.count}")
            # Six standard deviations at the coarsest rate, and a few samples for a program that hardly allocates.
            margin = 6 * math.sqrt(self.bytes * COARSEST_RATE) + 4 * COARSEST_RATE
            require(abs(totals["bytes"] - self.bytes) <= margin, f"{totals['bytes']} bytes estimated, of {self.bytes}")
            require(samples or self.bytes < 20 * COARSEST_RATE, "no samples")
            if exports:
                # A timeline that would pass its size limit is thinned, but still fills much of it.
                size = outcome.size("*.spall")
                require(size >= min(samples * LEAST_BYTES_A_SPAN, 64 * 2**20), f"the timeline has {size} bytes")
            return f"{calls:,} calls, {samples:,} samples" if calls else f"{samples:,} samples"
        return self.under(name, [COMMAND, "run", *([] if exports else ["--no-export"]), *flags, "--"], check)

    def heaptrack(self) -> Contender:
        def check(outcome: Outcome) -> str:
            found = re.search(r"^\s*allocations:\s*(\d+)", outcome.errors + outcome.output, re.MULTILINE)
            count = int(found[1]) if found else -1
            require(count >= 0.95 * self.count, f"{count} allocations of {self.count}")
            return f"{count:,} allocations"
        return self.under("heaptrack", ["heaptrack", "-o", "peer"], check, is_slow=True)

    def uftrace(self) -> Contender:
        return self.under("uftrace", ["uftrace", "record", "--no-libcall", "--no-event"], self.wrote_calls("*.dat", 31),
                          is_slow=True)

    def wrote_calls(self, pattern: str, least_bytes_a_call: int) -> Check:
        def check(outcome: Outcome) -> str:
            each = outcome.size(pattern) / self.calls
            require(each >= least_bytes_a_call, f"only {each:.2f} bytes a call")
            return f"{each:.1f} bytes a call"
        return check

    def jemalloc_sampled(self, outcome: Outcome) -> str:
        dumps = "".join(path.read_text() for path in outcome.folder.glob("*.heap"))
        found = re.match(r"heap_v2/524288\s+t\*: \d+: \d+ \[(\d+):", dumps)
        samples = int(found[1]) if found else 0
        require(samples > self.bytes / COARSEST_RATE / 2, f"{samples} samples for {self.bytes} bytes")
        return f"{samples:,} samples"


def left_nothing(outcome: Outcome) -> str:
    require(not any(outcome.folder.iterdir()) and not outcome.errors, f"it left files or said {outcome.errors!r}")
    return ""
