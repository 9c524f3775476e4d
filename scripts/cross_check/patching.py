"""Runs real programs under --trace '*'. Their own output and callgrind are the witnesses. Exits with 1 on a fault."""
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from .programs import DRIVERS, ROOT
from .subject import Subject, output_of

LEAST_PATCHED = 0.98


@dataclass
class Case:
    command: list[str]
    patterns: str = "*"
    counted: str = ""  # a prefix of functions whose calls are the same in every run, and are compared with callgrind's


def duktape(folder: Path) -> Case:
    output_of("gcc", "-O2", "-w", "-I/usr/share/duktape", DRIVERS / "js.c", "/usr/share/duktape/duktape.c", "-lm",
              "-o", folder / "js")
    return Case([str(folder / "js"), "20"])


def sqlite(folder: Path) -> Case:
    (folder / "small.sql").write_text(
        "create table t as select value as n, 'row ' || (value * 7919 % 5003) as s from generate_series(1, 5000);\n"
        "create index by_s on t(s); select count(*), max(s) from t group by n % 7; delete from t where n % 3 = 0;\n")
    return Case(["sqlite3", ":memory:", f".read {folder}/small.sql"], "*,*@libsqlite3", "sqlite3")


CASES: dict[str, Callable[[Path], Case]] = {
    "sqlite3": lambda _: Case(["sqlite3", ":memory:", f".read {DRIVERS}/load.sql"], "*,*@libsqlite3"),
    "sqlite3-counts": sqlite,
    "python3": lambda _: Case(["/usr/bin/python3", str(DRIVERS / "objects.py")]),
    "cmake": lambda _: Case(["cmake", "--help-full"]),
    "duktape": duktape}


def calls_by_callgrind(case: Case, folder: Path) -> tuple[Counter[str], Counter[str]]:
    """All calls, and those of a function by itself. callgrind takes a loop that starts at the entry for such a call."""
    profile = folder / "callgrind.out"
    output_of("valgrind", "--tool=callgrind", "--compress-strings=no", "--separate-recs=1", f"--callgrind-out-file={profile}",
              *case.command)
    calls: Counter[str] = Counter()
    own: Counter[str] = Counter()
    for section in profile.read_text().split("\nfn=")[1:]:
        for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", section, re.MULTILINE):
            calls[name] += int(count)
            own[name] += int(count) * section.startswith(name + "\n")
    return calls, own


def compare_counts(case: Case, subject: Subject, capture: Path, refused: set[str]) -> list[str]:
    ours = Counter({row["name"]: row["calls"] for row in subject.json("calls", capture)["rows"]})
    theirs, own = calls_by_callgrind(case, subject.folder)
    names = {name for name in ours | theirs if name.startswith(case.counted) and "+" not in name} - refused
    print(f"    {len(names)} functions compared with callgrind")
    faults = [f"{name}: {ours[name]:,} calls, and {theirs[name]:,} by callgrind"
              for name in names if not theirs[name] - own[name] <= ours[name] <= theirs[name]]
    return faults if names else ["no function was compared"]


def check(case: Case, folder: Path) -> list[str]:
    subject = Subject(ROOT / "build/spall-alloc", Path(case.command[0]), (), folder, Path(), 0)
    output = subject.ask("run", "--no-export", "--max-size=8GiB", "-o", folder / "out", "--trace", case.patterns, "--",
                         *case.command)
    info = subject.json("info", folder / "out.capture")
    faults = list(info["warnings"]) + ["its output changed"] * (output != output_of(*case.command))
    print(f"    {info['total']['calls']:,} calls")
    for module in info["trace"]["modules"]:
        print(f"    {module['patched']:,} of {module['functions']:,} functions patched in {module['path']}")
        faults += ["too few were patched"] * (not module["patched"] >= LEAST_PATCHED * module["functions"] > 0)
    refused = {row["name"] for module in info["trace"]["modules"] for row in module["refused"]}
    return faults + (compare_counts(case, subject, folder / "out.capture", refused) if case.counted else [])


def main(names: list[str]) -> int:
    if not set(names) <= set(CASES):
        sys.exit(f"the programs are: {', '.join(CASES)}")
    fault_count = 0
    for name in names or CASES:
        print(name, flush=True)
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
            for fault in check(CASES[name](Path(folder)), Path(folder)):
                print(f"    WRONG: {fault}")
                fault_count += 1
    print(f"{fault_count} wrong")
    return 1 if fault_count else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
