"""What it costs to read a capture afterwards."""
import re
from pathlib import Path

import programs
from evidence import LEAST_BYTES_A_SPAN, Work, require
from measure import COMMAND, Check, Contender, Figure, Outcome, median_of, run_in
from targets import Bench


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


def first_report(bench: Bench, kind: str, count: int, site: str) -> Contender:
    """`report` on a capture of limits.c that has no saved names."""
    capture = capture_of(bench, f"{kind}-{count}", programs.limits(kind, count), "--rate=1")

    def check(outcome: Outcome) -> str:
        (capture / "names").unlink(missing_ok=True)
        return prints(rf"{count:,}.*{site}")(outcome)
    return Contender("report", [COMMAND, "report", capture], check=check)


def live_blocks(bench: Bench) -> None:
    """the memory that report takes for each live block"""
    few, many = 1000, 5_000_000
    peaks = []
    for count in (few, many):
        report = first_report(bench, "blocks", count, "blocks")
        report.run_once(bench.folder)
        peaks.append(report.peak_kib())
    each = (peaks[1] - peaks[0]) * 1024 / (many - few)
    bench.at_most("report: memory for each of 5 million live blocks", Figure(each, each, each), 48, 1, " bytes")


def distinct_stacks(bench: Bench) -> None:
    """report on a million distinct stacks"""
    report = first_report(bench, "stacks", 1_000_000, "(branch|stacks)")
    bench.race("a million distinct stacks", [report], 6, shows_memory=True)
    bench.at_most("report on a million distinct stacks", median_of(report.seconds.values()), 2, 2, " s")
