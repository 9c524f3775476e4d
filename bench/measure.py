"""Times whole commands against each other, in rounds, so that changes in the machine's speed affect all alike."""
import math
import os
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ROOT / "bench/workloads"
COMMAND = ROOT / "build/spall-alloc"
LIBRARY = ROOT / "build/libspall-alloc.so"

Word = str | int | Path

# Settings left over in the shell would change what is measured.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("SPALL_ALLOC_", "LD_PRELOAD", "MALLOC_", "DEBUGINFOD_"))}


class Unmeasured(Exception):
    """A command was refused, failed, or did not do the work for which it was timed."""


@dataclass
class Figure:
    """A median, and its 95% interval. Fewer than six values have no such interval, and give their range."""
    value: float
    low: float
    high: float
    is_range: bool = False

    def text(self, digits: int = 3, unit: str = "x") -> str:
        spread = f" ({'range ' * self.is_range}{self.low:.{digits}f} to {self.high:.{digits}f})"
        return f"{self.value:.{digits}f}{unit}{spread * (self.low < self.high)}"


def median_of(values: Iterable[float]) -> Figure:
    """The interval is the sign test's, which assumes nothing about the shape of the noise."""
    ordered = sorted(values)
    count, outside, tail = len(ordered), 0, 1
    while tail * 40 <= 2**count:
        outside += 1
        tail += math.comb(count, outside)
    rank = max(outside, 1)
    return Figure(statistics.median(ordered), ordered[rank - 1], ordered[-rank], is_range=outside == 0)


@dataclass
class Outcome:
    """The result of one run: the folder that it ran in, and what it printed."""
    folder: Path
    output: str
    errors: str

    def size(self, pattern: str = "*") -> int:
        return sum(path.stat().st_size for path in self.folder.rglob(pattern) if path.is_file())


# Checks a run. Raises Unmeasured, or returns a short summary of what the run recorded.
Check = Callable[[Outcome], str]


@dataclass
class Contender:
    """One of the commands that are compared, and its times."""
    name: str
    command: list[Word]
    environment: dict[str, str] = field(default_factory=dict)
    check: Check | None = None
    is_slow: bool = False  # so much slower than the others that a few rounds are enough
    input: Path = Path(os.devnull)
    seconds: dict[int, float] = field(default_factory=dict)  # by round
    cpu_seconds: dict[int, float] = field(default_factory=dict)
    output_bytes: int = 0
    evidence: str = ""

    def over(self, base: "Contender") -> Figure:
        return ratio(self.seconds, base.seconds)

    def run_once(self, folder: Path) -> Outcome:
        return play([self], folder, False)[0].outcome

    def peak_kib(self) -> int:
        # Uses time(1): with wait4, the peak of a child of Python would be at least Python's own.
        return int(run_in(ROOT / "build", "time", "-f", "%M", *self.command).errors.split()[-1])


def ratio(times: dict[int, float], base: dict[int, float]) -> Figure:
    return median_of(times[turn] / base[turn] for turn in times if turn in base)


class Run:
    """One execution of a contender, in an empty folder of its own."""

    def __init__(self, contender: Contender, scratch: Path):
        self.contender, self.scratch = contender, scratch
        (scratch / "work").mkdir(parents=True)
        words, environment = [str(word) for word in contender.command], ENVIRONMENT | contender.environment
        with open(contender.input) as source, open(scratch / "out", "w") as output, \
                open(scratch / "err", "w") as errors:
            self.start = time.perf_counter()
            self.process = subprocess.Popen(words, cwd=scratch / "work", env=environment, stdin=source, stdout=output,
                                            stderr=errors)

    def wait(self) -> None:
        _, status, usage = os.wait4(self.process.pid, 0)
        self.seconds = time.perf_counter() - self.start
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        self.process.returncode = os.waitstatus_to_exitcode(status)

    def judge(self) -> None:
        output, errors = ((self.scratch / name).read_text(errors="replace") for name in ("out", "err"))
        self.outcome = outcome = Outcome(self.scratch / "work", output, errors)
        contender = self.contender
        try:
            require_success(self.process.returncode, outcome.errors)
            contender.output_bytes = outcome.size()
            contender.evidence = contender.check(outcome) if contender.check else ""
        except Unmeasured as error:
            raise Unmeasured(f"{contender.name}: {error}") from None


def require_success(status: int, errors: str) -> None:
    # The loader only warns of a bad preload, and the program then runs at full speed.
    if status or "cannot be preloaded" in errors:
        raise Unmeasured(f"{'refused' if status == 125 else f'exit status {status}'}: {errors.strip()[:300]}")


def play(contenders: list[Contender], folder: Path, shares_core: bool) -> list[Run]:
    """One round. The runs are checked only afterwards, so that they are close together in time."""
    runs = []
    cores = os.sched_getaffinity(0)
    try:
        if shares_core:
            os.sched_setaffinity(0, {max(cores)})
        for place, contender in enumerate(contenders):
            runs.append(Run(contender, folder / "scratch" / str(place)))
            if not shares_core:
                runs[-1].wait()
        os.sched_setaffinity(0, cores)
        for run in runs if shares_core else []:
            run.wait()
            run.seconds = run.cpu_seconds
        for run in runs:
            run.judge()
    finally:
        shutil.rmtree(folder / "scratch")
    return runs


def race(title: str, contenders: list[Contender], rounds: int, folder: Path, shows_memory: bool = False,
         shares_core: bool = False) -> None:
    """Times the contenders, and prints each one's time as a multiple of the first one's.

    With `shares_core` the runs of a round go at once on one core, and their CPU times are compared. They then see
    the same noise to within a time slice, which resolves far smaller differences. Time spent waiting is not measured.
    """
    print(f"\n{title}; {rounds} round{'s' * (rounds > 1)}{', CPU time on a shared core' if shares_core else ''}",
          flush=True)
    quick = [contender for contender in contenders if not contender.is_slow]
    slow = [contender for contender in contenders if contender.is_slow]
    slow_rounds = max(3, rounds // 8)
    slow_turns = {rounds * i // slow_rounds for i in range(slow_rounds)}
    shuffler = random.Random(1)
    play(quick, folder, shares_core)
    order = quick
    for turn in range(rounds):
        # Each order is followed by its reverse, so that a steady drift cancels.
        order = order[::-1] if turn % 2 else shuffler.sample(quick, len(quick))
        groups = [order, slow] if slow and turn in slow_turns else [order]
        for group in groups[::shuffler.choice((1, -1))]:
            for run in play(group, folder, shares_core):
                run.contender.seconds[turn], run.contender.cpu_seconds[turn] = run.seconds, run.cpu_seconds
    for contender in contenders:
        print_result(contender, contenders[0], shows_memory)


def print_result(contender: Contender, base: Contender, shows_memory: bool) -> None:
    facts = [f"{contender.output_bytes / 2**20:.1f} MiB written" if contender.output_bytes >= 2**17 else "",
             f"{contender.peak_kib() / 1024:.1f} MiB resident" if shows_memory else "", contender.evidence]
    ratios = "" if contender is base else \
        f"{contender.over(base).text():32} CPU {ratio(contender.cpu_seconds, base.cpu_seconds).text():32}"
    milliseconds = 1000 * statistics.median(contender.seconds.values())
    print(f"  {contender.name:28}{milliseconds:8.1f} ms  {ratios:70}{', '.join(filter(None, facts))}".rstrip(),
          flush=True)


def run_in(folder: Path, *command: Word, environment: dict[str, str] | None = None,
           input: Path = Path(os.devnull)) -> Outcome:
    with open(input) as source:
        result = subprocess.run([str(word) for word in command], cwd=folder, env=ENVIRONMENT | (environment or {}),
                                stdin=source, capture_output=True, text=True, errors="replace")
    require_success(result.returncode, result.stderr)
    return Outcome(folder, result.stdout, result.stderr)


def compile_c(target: Path, *words: Word) -> Path:
    subprocess.run(["gcc", "-O2", "-g", "-w", "-pthread", *map(str, words), "-o", str(target)], check=True)
    return target
