"""The benchmarks. docs/performance.md has the method and the current figures."""
import argparse
import subprocess
import tempfile
from pathlib import Path

from measure import COMMAND, LIBRARY, ROOT, WORKLOADS, Contender, Word, compile_c, race

PRELOAD_FLAGS = ["-shared", "-fPIC", "-ftls-model=initial-exec", "-fno-semantic-interposition"]


def recorded(rate: str, *command: Word) -> list[Word]:
    return [COMMAND, "run", "--no-export", f"--rate={rate}", "--", *command]


def tracing(options: argparse.Namespace, folder: Path) -> None:
    calls = compile_c(folder / "calls", "-finstrument-functions", WORKLOADS / "calls.c")
    preloads = {"floor (clock and a store)": compile_c(folder / "floor.so", *PRELOAD_FLAGS, WORKLOADS / "floor.c")}
    if options.reference:
        preloads["reference tracer"] = compile_c(folder / "reference.so", *PRELOAD_FLAGS, WORKLOADS / "reference_tracer.c",
                                                 f'-DREFERENCE_HEADER="{options.reference.resolve()}"')
    for threads in (1, 2):
        work: list[Word] = [calls, 20_000_000, threads]
        others = [Contender(name, work, {"LD_PRELOAD": str(library)}) for name, library in preloads.items()]
        race(f"calls.c, 20 million calls on each of {threads} thread(s)",
             [*others, Contender("spall-alloc", recorded("512KiB", *work))], options.rounds, folder)


def sampling(options: argparse.Namespace, folder: Path) -> None:
    work: list[Word] = [compile_c(folder / "churn", WORKLOADS / "churn.c"), 10_000_000]
    # The difference is smaller than the noise of a shared machine, so it takes more rounds.
    race("churn.c, 10 million pairs of malloc and free",
         [Contender("unprofiled", work), Contender("spall-alloc at 512KiB", recorded("512KiB", *work)),
          Contender("spall-alloc loaded, not recording", work, {"LD_PRELOAD": str(LIBRARY)})],
         5 * options.rounds, folder)


def run_in(folder: Path, *command: Word) -> None:
    subprocess.run([str(word) for word in command], cwd=folder, check=True, capture_output=True)


def analysis(options: argparse.Namespace, folder: Path) -> None:
    churn = compile_c(folder / "churn", WORKLOADS / "churn.c")
    run_in(folder, "heaptrack", "-o", "peer", churn, 3_000_000)
    run_in(folder, COMMAND, "run", "--no-export", "--rate=1", "-o", "heap", "--", churn, 3_000_000)
    # heaptrack has named the addresses while it recorded. For us that is done by the first export.
    run_in(folder, COMMAND, "export", "heap.capture", "-o", "heap.folded")
    race("a report on 3 million allocations of churn.c",
         [Contender("spall-alloc report", [COMMAND, "report", folder / "heap.capture"]),
          Contender("heaptrack_print", ["heaptrack_print", next(folder.glob("peer.*"))])], options.rounds, folder)

    calls = compile_c(folder / "calls", "-finstrument-functions", WORKLOADS / "calls.c")
    run_in(folder, "uftrace", "record", "--no-libcall", "--no-event", "-d", "uftrace", calls, 10_000_000)
    run_in(folder, COMMAND, "run", "--no-export", "-o", "calls", "--", calls, 10_000_000)
    race("a table of 10 million calls of calls.c",
         [Contender("spall-alloc calls", [COMMAND, "calls", folder / "calls.capture"]),
          Contender("uftrace report", ["uftrace", "report", "--no-pager", "-d", folder / "uftrace"])], options.rounds, folder)

    run_in(folder, COMMAND, "run", "--no-export", "--rate=1", "-o", "heap10", "--", churn, 30_000_000)
    run_in(folder, COMMAND, "export", "heap10.capture", "-o", "heap.folded")
    run_in(folder, COMMAND, "run", "--no-export", "-o", "calls10", "--", calls, 100_000_000)
    for name, capture in (("report", "heap"), ("calls", "calls")):
        race(f"{name} on ten times the capture",
             [Contender("as above", [COMMAND, name, folder / f"{capture}.capture"]),
              Contender("ten times", [COMMAND, name, folder / f"{capture}10.capture"])], options.rounds, folder, True)


def main() -> None:
    suites = {"tracing": tracing, "sampling": sampling, "analysis": analysis}
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--only", choices=suites, action="append")
    parser.add_argument("--reference", type=Path, help="the path of spall's own spall_native_auto.h, to race against")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        for name in options.only or suites:
            suites[name](options, Path(folder))


if __name__ == "__main__":
    main()
