"""The speed of a leak scan."""
import json
import subprocess

import programs
from evidence import require
from measure import COMMAND, ENVIRONMENT, WORKLOADS, Contender, Outcome, median_of, run_in
from targets import Bench

LOST_BYTES = 2**30 / 500


def scans(bench: Bench) -> None:
    """ctl leaks on a running program with 1 GiB in large blocks, and in small ones"""
    for size in (4096, 64):
        command = [COMMAND, "run", "--no-export", "--rate=64KiB", "--seed=1", "-o", f"list-{size}", "--",
                   programs.built("linked", WORKLOADS / "linked.c"), size]
        with subprocess.Popen([str(word) for word in command], cwd=bench.folder, env=ENVIRONMENT, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            require(server.stdout and server.stdout.readline() == "ready\n", "linked.c did not start")
            time_scans(bench, size)


def time_scans(bench: Bench, size: int) -> None:
    capture = bench.folder / f"list-{size}.capture"
    results: list[dict[str, int]] = []

    def check(outcome: Outcome) -> str:
        report = json.loads(run_in(outcome.folder, COMMAND, "report", capture, "--metric=lost", "--json").output)
        lost = report["total"]["bytes"]
        require(LOST_BYTES / 2 < lost < LOST_BYTES * 2, f"{lost} bytes were found lost")
        results.append(report["leak_scan"])
        return f"{results[-1]['scanned_bytes'] / 2**30:.2f} GiB read"
    scan = Contender("ctl leaks", [COMMAND, "ctl", capture, "leaks"], check=check)
    bench.race(f"linked.c, 1 GiB in blocks of {size} bytes", [scan], 6)
    gibibytes = results[-1]["scanned_bytes"] / 2**30
    speed = median_of(gibibytes / seconds for seconds in scan.seconds.values())
    bench.at_least(f"leak scan of {size}-byte blocks, whole command", speed, 1, 2, " GiB/s")
    bench.at_least("  its pause alone", median_of(gibibytes * 1e9 / each["pause_ns"] for each in results), 1, 2, " GiB/s")
