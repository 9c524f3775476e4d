"""The cost of --trace."""
import programs
from evidence import Work, require, totals_of
from measure import COMMAND, WORKLOADS, Contender, Outcome, median_of
from targets import Bench

CALLS = 10_000_000


def patched_calls(bench: Bench) -> None:
    """calls.c under --trace, against compiled-in hooks and uftrace; and planning for all of cmake"""
    work = Work([programs.built("calls", WORKLOADS / "calls.c"), CALLS, 1], calls=CALLS)
    ours = work.recorded("--trace=mix,fold,step,turn", name="spall-alloc --trace")
    hooks = programs.calls(CALLS).recorded(name="compiled-in hooks")
    uftrace = work.under("uftrace -P", ["uftrace", "record", "--no-libcall", "--no-event", "-P", "."],
                         work.wrote_calls("*.dat", 31))
    bench.race("calls.c, not instrumented, 10 million calls", [ours, hooks, uftrace], 8)
    bench.at_most("calls.c: --trace / compiled-in hooks", ours.over(hooks), 1.6, 2)
    bench.at_most("calls.c: --trace / uftrace -P", ours.over(uftrace), 0.2, 2)
    time_planning(bench)


def time_planning(bench: Bench) -> None:
    def check(outcome: Outcome) -> str:
        calls = totals_of(outcome.folder)["calls"]
        require(calls > 1000, f"only {calls} calls")
        return f"{calls:,} calls"
    whole = Contender("spall-alloc --trace '*'", [COMMAND, "run", "--no-export", "--trace=*", "--", "cmake", "--version"],
                      check=check)
    bench.race("cmake --version, which is nearly all planning", [whole], 8)
    bench.at_most("cmake: planning and patching '*'", median_of(whole.seconds.values()), 1, 2, " s")
