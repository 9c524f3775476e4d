"""What `spall-alloc run` costs as people type it: until it returns, with the timeline written."""
from dataclasses import replace

import programs
from evidence import require
from measure import COMMAND, Figure, Outcome, median_of
from targets import Bench


def at_rate_one(bench: Bench) -> None:
    """run --rate 1 on js.c, load.sql and objects.py: the time added, over what heaptrack adds"""
    for name, work in programs.real(bench):
        plain, ours = work.alone(), work.recorded("--rate=1", exports=True)
        heaptrack = replace(work.heaptrack(), is_slow=False)
        bench.race(f"{name} at rate 1, with the timeline", [plain, ours, heaptrack], 6)
        added = ((ours.seconds[turn] - seconds) / (heaptrack.seconds[turn] - seconds)
                 for turn, seconds in plain.seconds.items())
        bench.at_most(f"{name}, run --rate 1: time added / heaptrack's", median_of(added), 0.5, 2)


def at_default_rate(bench: Bench) -> None:
    """run at the default rate on the same programs: the time added"""
    for name, work in programs.real(bench):
        plain, ours = work.alone(), work.recorded(exports=True)
        bench.race(f"{name} at the default rate, with the timeline", [plain, ours], 8)
        added = (ours.seconds[turn] - 1.03 * seconds for turn, seconds in plain.seconds.items())
        bench.at_most(f"{name}, run: time added, beyond 3%", median_of(added), 0.12, 3, " s")
        bench.show("  run / unprofiled", ours.over(plain))


def large_dwarf(bench: Bench) -> None:
    """run on a program whose libraries have 147 MiB of compressed DWARF"""
    def check(outcome: Outcome) -> str:
        timeline = b"".join(path.read_bytes() for path in outcome.folder.glob("*.spall"))
        require(b"options.cc:" in timeline, "the timeline has no source lines of librados; is librados2-dbg installed?")
        return ""
    work = programs.rados()
    plain, ours, heaptrack = work.alone(), work.under("spall-alloc", [COMMAND, "run", "--"], check), work.heaptrack()
    bench.race("a librados context, with the timeline", [plain, ours, heaptrack], 6)
    bench.at_most("147 MiB of DWARF: run", median_of(ours.seconds.values()), 2, 2, " s")
    bench.show_peer("147 MiB of DWARF", heaptrack, ours)


def capture_size(bench: Bench) -> None:
    """the bytes of capture for an allocation and its free, at rate 1"""
    for name, work in programs.real(bench):
        each = work.capture_bytes / work.count
        bench.at_most(f"{name} at rate 1: capture bytes for each pair", Figure(each, each, each), 12, 1, "")
