"""Records real programs, and compares the results with independent witnesses. Exits with 1 if they disagree."""
import argparse
import sys
import tempfile
from pathlib import Path
from typing import Callable

from . import calls, intervals, names, totals
from .programs import PROGRAMS, ROOT, Program
from .subject import Subject, Verdict, output_of

WITNESSES: dict[str, Callable[[Subject], Verdict]] = {
    "calls": calls.check, "totals": totals.check, "names": names.check, "intervals": intervals.check}
QUICK = [("stb", "gcc-O2"), ("rapidjson", "clang-O2")]
SEEDS, QUICK_SEEDS = 24, 12
MAX_SHOWN = 5


def make_subject(program: Program, build: str, command: Path, cache: Path, folder: Path, seeds: int) -> Subject:
    binary = program.compile(build, cache)
    library = program.library and output_of("gcc", f"-print-file-name={program.library}").strip()
    return Subject(command, binary, program.arguments, folder, Path(library).resolve() if library else binary, seeds)


def parse_options() -> argparse.Namespace:
    builds = sorted({build for program in PROGRAMS.values() for build in program.builds})
    parser = argparse.ArgumentParser(prog="scripts/cross-check", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the builds that the tests check")
    parser.add_argument("--program", action="append", choices=PROGRAMS)
    parser.add_argument("--build", action="append", choices=builds)
    parser.add_argument("--witness", action="append", choices=WITNESSES)
    parser.add_argument("--command", type=Path, default=ROOT / "build/spall-alloc", help="the spall-alloc to check")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/cross-check", help="where the programs are kept")
    return parser.parse_args()


def show(title: str, verdict: Verdict) -> None:
    print(f"{title}: {verdict.compared} compared, {len(verdict.faults)} wrong, {len(verdict.announced)} announced")
    for line in (verdict.faults + [f"announced: {line}" for line in verdict.announced])[:MAX_SHOWN]:
        print(f"    {line}")
    sys.stdout.flush()


def main() -> int:
    options = parse_options()
    everything = [(name, build) for name, program in PROGRAMS.items() for build in program.builds]
    compared = faults = 0
    for name, build in QUICK if options.quick else everything:
        if name not in (options.program or PROGRAMS) or build not in (options.build or [build]):
            continue
        with tempfile.TemporaryDirectory() as folder:
            subject = make_subject(PROGRAMS[name], build, options.command.resolve(), options.cache.resolve(), Path(folder),
                                   QUICK_SEEDS if options.quick else SEEDS)
            # The intervals take many runs, and do not depend on how the program was compiled.
            usual = [witness for witness in WITNESSES if witness != "intervals" or build.endswith("O2")]
            for witness in options.witness or usual:
                verdict = WITNESSES[witness](subject)
                show(f"{name} {build} {witness}", verdict)
                compared, faults = compared + verdict.compared, faults + len(verdict.faults)
    print(f"{compared} compared, {faults} wrong")
    return 1 if faults or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
