#!/usr/bin/python3
"""The figures of docs/types.md: the share of allocations that get a type in three real programs, and their top sites.

usage: bench/inferred_types.py [--sites] [PROGRAM...]
Needs build/spall-alloc, and Debian's g++ clang duktape-dev nlohmann-json3-dev libstb-dev fonts-dejavu-core.
"""
import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ROOT / "bench/workloads"
COMMAND = ROOT / "build/spall-alloc"
PROGRAMS: dict[str, tuple[str, list[str], list[str]]] = {
    "duktape": ("js.c", ["-I/usr/share/duktape", "/usr/share/duktape/duktape.c", "-lm"], ["5"]),
    "nlohmann-json": ("json.cpp", ["-std=c++17"], []),
    "stb": ("glyphs.c", ["-lm"], ["/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"]),
}
TOP_SITES = 8


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout


def rows_of(capture: Path, grouping: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(output_of(COMMAND, "report", capture, "--by", grouping, "--json"))["rows"]
    return rows


def share_typed(rows: list[dict[str, Any]], key: str) -> str:
    return f"{sum(row[key] for row in rows if row['name'] != 'unknown') / sum(row[key] for row in rows):.0%}"


def measure(name: str, compiler: str, level: str, has_sources: bool, shows_sites: bool) -> str:
    source, flags, arguments = PROGRAMS[name]
    driver = {"gcc": "g++", "clang": "clang++"}[compiler] if source.endswith(".cpp") else compiler
    hidden = [] if has_sources else [f"-fdebug-prefix-map={folder}=/nowhere{folder}" for folder in (ROOT, "/usr")]
    with tempfile.TemporaryDirectory() as folder:
        program, capture = Path(folder, name), Path(folder, "out.capture")
        subprocess.run([driver, "-g", "-w", level, *hidden, WORKLOADS / source, *flags, "-o", program], check=True)
        output_of(COMMAND, "run", "--rate=1", "--no-export", "-o", Path(folder, "out"), "--", program, *arguments)
        sites = sorted(rows_of(capture, "site"), key=lambda row: -int(row["count"]))[:TOP_SITES] if shows_sites else []
        for row in sites:
            types = ", ".join(f"{seen['type']} ({seen['evidence']})" for seen in row["types"])
            print(f"    {row['count']:7} {row['file']}:{row['line']} {types}")
        rows = rows_of(capture, "type")
    return f"{share_typed(rows, 'count')} of blocks, {share_typed(rows, 'bytes')} of bytes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", action="store_true", help="also list the sites with the most blocks")
    parser.add_argument("programs", nargs="*", help=", ".join(PROGRAMS))
    options = parser.parse_args()
    for name in options.programs or PROGRAMS:
        if name not in PROGRAMS:
            parser.error(f"no program is named {name}")
        for compiler, level, has_sources in [("gcc", "-O0", True), ("gcc", "-O2", True), ("gcc", "-O2", False),
                                             ("clang", "-O0", True), ("clang", "-O2", True), ("clang", "-O2", False)]:
            figures = measure(name, compiler, level, has_sources, options.sites)
            print(f"{name}, {compiler} {level}{'' if has_sources else ', no sources'}: {figures}", flush=True)


if __name__ == "__main__":
    main()
