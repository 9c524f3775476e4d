"""What it costs to read a capture afterwards."""
import re
from pathlib import Path

import programs
from evidence import Work, require
from measure import COMMAND, Check, Contender, Outcome, median_of, run_in
from targets import Bench

LEAST_BYTES_A_SPAN = 22  # a begin and an end in a .spall, before the name


def capture_of(bench: Bench, name: str, work: Work, *flags: str) -> Path:
    run_in(bench.folder, COMMAND, "run", "--no-export", *flags, "-o", name, "--", *work.command)
    return bench.folder / f"{name}.capture"


def exported(work: Work, is_abridged: bool) -> Check:
    def check(outcome: Outcome) -> str:
        found = re.search(r"left out the ([\d,]+) shortest calls", outcome.errors)
        left_out = int(found[1].replace(",", "")) if found else 0
        size = outcome.size("*.spall")
        require(bool(left_out) == is_abridged, f"{left_out} calls were left out: {outcome.errors}")
        require(0 < (work.calls - left_out) * LEAST_BYTES_A_SPAN <= size <= 256 * 2**20,
                f"the timeline has {size} bytes")
        return f"{work.calls - left_out:,} calls kept"
    return check


def export(bench: Bench) -> None:
    """calls.c to a .spall, whole and abridged, and the time to record and export it"""
    for millions, is_abridged in ((8, False), (20, True)):
        work = programs.calls(millions * 1_000_000)
        label = f"{millions} million calls, {'abridged to 256 MiB' if is_abridged else 'all kept'}"
        check = exported(work, is_abridged)
        alone = Contender("export", [COMMAND, "export", capture_of(bench, "calls", work), "-o", "calls.spall"],
                          check=check)
        floor = work.alone("floor", programs.preload("floor"))
        both = work.under("record and export", [COMMAND, "run", "--"], check)
        bench.race(f"calls.c, {label}", [floor, alone, both], 6)
        rates = median_of(work.calls / 1e6 / seconds for seconds in alone.seconds.values())
        bench.at_least(f"export of {label}: calls a second", rates, 30, 1, " million")
        bench.show("  record and export", median_of(both.seconds.values()), 2, " s")
        bench.show("  record and export / floor", both.over(floor))


def prints(pattern: str) -> Check:
    def check(outcome: Outcome) -> str:
        require(re.search(pattern, outcome.output), f"/{pattern}/ is not in its output")
        return ""
    return check


def analysis(bench: Bench) -> None:
    """report and calls, against heaptrack_print and uftrace report, and on ten times the capture"""
    folder = bench.folder
    churn, calls = programs.churn(3_000_000), programs.calls(10_000_000)
    run_in(folder, "heaptrack", "-o", "peer", *churn.command)
    run_in(folder, "uftrace", "record", "--no-libcall", "--no-event", "-d", "uftrace", *calls.command)

    def report(name: str, work: Work, is_slow: bool = False) -> Contender:
        capture = capture_of(bench, f"heap-{work.count}", work, "--rate=1")
        # heaptrack resolves symbol names while it records. spall-alloc does so in the first export.
        run_in(folder, COMMAND, "export", capture, "-o", "heap.folded")
        return Contender(name, [COMMAND, "report", capture], check=prints(rf"{work.count:,}.*descend"), is_slow=is_slow)

    def table(name: str, work: Work, is_slow: bool = False) -> Contender:
        capture = capture_of(bench, f"calls-{work.calls}", work)
        return Contender(name, [COMMAND, "calls", capture], check=prints(rf"{work.calls // 4:,}.*turn"),
                         is_slow=is_slow)

    races = [("3 million allocations", report("report", churn),
              Contender("heaptrack_print", ["heaptrack_print", next(folder.glob("peer.*"))],
                        check=prints("3000000 calls")),
              report("ten times the capture", programs.churn(30_000_000), True)),
             ("10 million calls", table("calls", calls),
              Contender("uftrace report", ["uftrace", "report", "--no-pager", "-d", folder / "uftrace"],
                        check=prints(r"2500000\s+turn"), is_slow=True),
              table("ten times the capture", programs.calls(100_000_000), True))]
    for title, ours, peer, larger in races:
        bench.race(title, [ours, peer, larger], 6, shows_memory=True)
        for other in (peer, larger):
            bench.show_peer(title, other, ours)
