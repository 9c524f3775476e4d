"""What a traced call costs on Windows. bench/run builds that library and starts wine for this suite."""
import subprocess

import programs
from evidence import Work, require, totals_of
from measure import ROOT, WORKLOADS, Outcome
from targets import Bench

INSTALLED = ROOT / "build-windows/plain/installed"
CALLS = 40_000_000


def has_every_call(outcome: Outcome) -> str:
    calls = totals_of(outcome.folder)["calls"]
    require(calls >= CALLS, f"only {calls} calls were recorded")
    return f"{calls:,} calls"


def traced_calls(bench: Bench) -> None:
    """calls.c under wine, start-up included, against the same on Linux; only if it is named"""
    program = bench.folder / "calls.exe"
    subprocess.run(["x86_64-w64-mingw32-gcc-posix", "-O2", "-g", "-w", programs.TRACED, WORKLOADS / "calls.c", "-o", program,
                    f"-L{INSTALLED}/lib", "-lspall-alloc", "-l:libwinpthread.a"], check=True)
    for threads in (1, 2):
        work = Work(["wine", program, CALLS // threads, threads], {"WINEPATH": f"Z:{INSTALLED}/bin"})
        ours = work.under("Windows", [], has_every_call, {"SPALL_ALLOC_OUTPUT": "out", "SPALL_ALLOC_EXPORT": "0"})
        linux = programs.calls(CALLS // threads, threads).recorded(name="Linux")
        bench.race(f"calls.c, 40 million calls on {threads} thread{'s' * (threads > 1)}", [linux, ours], 8)
        bench.at_most(f"calls.c on {threads}: Windows / Linux", ours.over(linux), 2, 2)
