"""Attaches to programs that are known to break tools that do so, and requires that none hangs, crashes or changes its
result. Each round starts a new process. Run it through scripts/attach-stress."""
import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
# The scenarios of tests/programs/attached.c.
PROGRAMS = ["threads", "loader", "epoll", "handlers", "state"]
ALLOCATORS: dict[str, list[str]] = {"glibc": [], "jemalloc": ["-Wl,--no-as-needed", "-ljemalloc"]}
TIME_LIMIT = 120
# Some of the programs allocate nothing, and one has more signals than a recording may be able to keep.
FALSE_WARNING = r"warning: (?!the recording is empty|.*events in signal handlers)"


def build(folder: Path, source: str, name: str, flags: list[str]) -> Path:
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-pthread", ROOT / "tests/programs" / source, "-o", folder / name, *flags],
                   check=True)
    return folder / name


def kill_with_children(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)  # so that it collects no child, whose pid could then be reused
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    for victim in [*map(int, children), pid]:
        os.kill(victim, signal.SIGKILL)


def attach(pid: int, folder: Path, flags: list[str], kill_after: float | None) -> str:
    """Returns what went wrong, or nothing."""
    command = [str(BUILD / "spall-alloc"), "attach", str(pid), "--for=5ms", "--timeout=60s", "--no-export", *flags]
    with subprocess.Popen([*command, "-o", str(folder / "out")], stderr=subprocess.PIPE, text=True) as process:
        if kill_after is not None:
            time.sleep(kill_after)
            kill_with_children(process.pid)
        errors = process.communicate()[1]
    if kill_after is not None or (process.returncode == 0 and not re.search(FALSE_WARNING, errors)):
        return ""
    return errors.strip().replace(str(pid), "PID") or f"attach ended with status {process.returncode}"


def run_round(command: list[str], folder: Path, flags: list[str], kill_after: float | None) -> str:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as target:
        assert target.stdout and target.stdout.readline() == "ready\n"
        failure = attach(target.pid, folder, flags, kill_after)
        try:
            output = target.communicate("k", timeout=TIME_LIMIT)[0]
        except subprocess.TimeoutExpired:
            target.kill()
            return "the program hung"
    if (target.returncode, output.strip()) != (0, "ok"):
        return f"the program ended with status {target.returncode} and printed {output!r}"
    return failure


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/attach-stress", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=200, help="rounds for each program and allocator")
    parser.add_argument("--program", action="append", choices=PROGRAMS)
    parser.add_argument("--flag", action="append", default=[], help="for attach, as in --flag=--trace=churn")
    parser.add_argument("--kill", type=float, metavar="MS", help="kill attach and its child within this time of its start")
    options = parser.parse_args()
    chance = random.Random(1)
    has_failed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plugin = build(folder, "attached_plugin.c", "plugin.so", ["-shared", "-fPIC"])
        for allocator, libraries in ALLOCATORS.items():
            path = build(folder, "attached.c", allocator, libraries)
            # Between a stop and our undoing it, epoll_wait has an EINTR that the death of the tracer would leave.
            for program in options.program or [name for name in PROGRAMS if not (options.kill and name == "epoll")]:
                results = Counter(run_round([str(path), program, str(plugin)], folder, options.flag,
                                            chance.uniform(0, options.kill / 1000) if options.kill else None)
                                  for _ in range(options.count))
                print(f"{program} on {allocator}: {results.pop('', 0)} of {options.count} passed", flush=True)
                for failure, count in results.items():
                    print(f"  {count} failed: {failure}")
                    has_failed = True
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
