"""What recording costs a program that starts many processes, or fills one of the library's tables."""
import json

import programs
from evidence import Work, require, totals_of
from measure import COMMAND, Contender, Outcome, Word, median_of, ratio, run_in
from targets import Bench

# The kind of limits.c, what it counts, how many, and the flags of `run`.
LIMITS: list[tuple[str, str, int, list[str]]] = [
    ("threads", "threads that start together", 16384, []),
    ("mappings", "live mappings", 1 << 20, []),
    ("blocks", "live samples", 1 << 22, []),
    ("pools", "pools", 65534, []),
    ("depth", "nested calls", (1 << 20) - 1, []),
    ("fibers", "open calls of suspended fibers", 1 << 21, []),
    ("stacks", "live backtraces under a ring", 1 << 20, ["--ring=256MiB"])]


def shell_loop(bench: Bench) -> None:
    """a shell loop of short processes, with the export"""
    starts = 500

    def check(outcome: Outcome) -> str:
        info = json.loads(run_in(outcome.folder, COMMAND, "info", "--json", "loop.capture").output)
        require(info["complete"] and len(info["processes"]) > starts, f"{len(info['processes'])} processes")
        return f"{len(info['processes']):,} process images"
    for shell in ("dash", "bash"):
        work = Work([shell, "-c", f"i=0; while [ $i -lt {starts} ]; do /bin/true; i=$((i + 1)); done"])
        plain, ours = work.alone(), work.under("spall-alloc", [COMMAND, "run", "-o", "loop", "--"], check)
        bench.race(f"{shell} starts true {starts} times", [plain, ours], 8)
        cost = ratio(ours.cpu_seconds, plain.cpu_seconds)
        bench.at_most(f"{shell} loop of short processes: CPU time / unprofiled", cost, 2.5, 2)


def filling(kind: str, count: int, flags: list[str]) -> list[Contender]:
    def check(outcome: Outcome) -> str:
        totals = totals_of(outcome.folder)
        require(totals["calls"] + totals["samples"] >= count - 8, f"only {totals['calls']} calls and {totals['samples']} samples")
        return ""
    work = programs.limits(kind, count)
    run: list[Word] = [COMMAND, "run", "--no-export", "--rate=1", "--max-size=8GiB", *flags, "--"]
    return [work.alone(f"{count:,}, unprofiled"), work.under(f"{count:,}, spall-alloc", run, check)]


def limits(bench: Bench) -> None:
    """each table and lock at its limit, and at an eighth of it"""
    for kind, what, count, flags in LIMITS:
        (few_plain, few), (all_plain, at_limit) = filling(kind, count // 8, flags), filling(kind, count, flags)
        bench.race(what, [few_plain, few, all_plain, at_limit], 3)
        added = [1e6 * (seconds - all_plain.cpu_seconds[turn]) / count for turn, seconds in at_limit.cpu_seconds.items()]
        bench.show(f"{count:,} {what}: CPU time added for each", median_of(added), 2, " us")
        growth = (seconds / few.cpu_seconds[turn] / 8 for turn, seconds in at_limit.cpu_seconds.items())
        bench.at_most("  CPU time for each, over that at an eighth as many", median_of(growth), 2, 2)
