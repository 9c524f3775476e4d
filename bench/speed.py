"""The benchmarks. docs/performance.md has the method and the current figures, and bench/README.md the targets."""
import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import leaks
import patching
import programs
import reading
import recording
import scale
import whole_command
import windows
from measure import ROOT, Unmeasured
from targets import Bench

HEADLINE = {"rate1": whole_command.at_rate_one, "default": whole_command.at_default_rate,
            "dwarf": whole_command.large_dwarf, "everything": recording.everything, "sampling": recording.sampling,
            "jemalloc": recording.jemalloc, "tracing": recording.tracing, "bytes": whole_command.capture_size,
            "live": reading.live_blocks, "stacks": reading.distinct_stacks}
SUITES = HEADLINE | {"mute": recording.mute, "programs": recording.real_programs, "startup": recording.startup,
                     "export": reading.export, "memory": recording.memory, "analysis": reading.analysis,
                     "patching": patching.patched_calls, "leaks": leaks.scans,
                     "processes": scale.shell_loop, "limits": scale.limits, "windows": windows.traced_calls}

EPILOG = """
A figure is the median over the rounds, with its 95% interval. The interval needs six rounds or more, and four times
as many rounds halve it. A target is met or missed only if the whole interval is on one side of it. Slow tools run in
one round of every eight, and in at least three. The exit status is 1 if a suite could not be measured. A missed
target does not affect it."""


def parse_options() -> argparse.Namespace:
    suites = "".join(f"  {name:12}{suite.__doc__}\n" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__, epilog=f"suites:\n{suites}{EPILOG}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="the default is all but windows")
    parser.add_argument("--headline", action="store_true",
                        help=f"the first {len(HEADLINE)} suites, with --no-slow-peers: about five minutes")
    parser.add_argument("--program", action="append", default=[], choices=programs.REAL,
                        help="of the real programs, run only this one; may be repeated")
    parser.add_argument("--rounds", type=int, help="rounds for every comparison, instead of its own default")
    parser.add_argument("--reference", type=Path, help="the path of spall's own spall_native_auto.h, to compare with")
    parser.add_argument("--no-slow-peers", action="store_true", help="leave out the slow tools that no target needs")
    parser.add_argument("--shared-core", action="store_true",
                        help="for tuning: run a round's commands at once on one core, and compare their CPU times")
    options = parser.parse_args()
    for name in options.suites:
        if name not in SUITES:
            parser.error(f"no suite is named '{name}'; there are: {', '.join(SUITES)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.reference and not options.reference.is_file():
        parser.error(f"--reference: {options.reference} is not a file")
    if options.headline:
        options.suites, options.no_slow_peers = list(dict.fromkeys([*HEADLINE, *options.suites])), True
    return options


def main() -> int:
    options = parse_options()
    bench = Bench(Path(), options.reference, options.rounds, not options.no_slow_peers, options.shared_core,
                  options.program)
    status, start, load = 0, time.monotonic(), os.getloadavg()[0]
    for name in options.suites or [name for name in SUITES if name != "windows"]:
        # Not in /tmp, which may be a tmpfs: the targets are for writing to a file system on disk.
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
            bench.folder = Path(folder)
            try:
                SUITES[name](bench)
            except Unmeasured as error:
                print(f"\n{name}: not measured: {error}", flush=True)
                bench.skip(f"the {name} suite", str(error).splitlines()[0])
                status = 1
    bench.print_table()
    print(f"\nThat took {time.monotonic() - start:.0f} s, on {len(os.sched_getaffinity(0))} cores. "
          f"The load average was {load:.1f} at the start: other work distorts the wall times.")
    return status


if __name__ == "__main__":
    sys.exit(main())
