#!/usr/bin/python3
"""The figures of docs/types.md: how many allocations of real programs get a type, and whether it is the right one.

usage: bench/inferred_types.py [--sites] [--compiler CC] [--level N] [--no-sources] [PROGRAM...]
Needs build/spall-alloc, and Debian's g++ duktape-dev nlohmann-json3-dev libstb-dev fonts-dejavu-core lua5.4
liblua5.4-0-dbg python3.11-dbg rustc librust-regex-syntax-dev.
"""
import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import type_labels

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ROOT / "bench/workloads"
COMMAND = ROOT / "build/spall-alloc"
TOP_SITES = 8
# Further out, a labelled function is a caller of the allocating function rather than that function.
LABELLED_FRAMES = 4

Command = Sequence[str | Path]
Row = dict[str, Any]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          env=os.environ | {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}).stdout


def compile_c(folder: Path, options: argparse.Namespace, source: str, *flags: str) -> Path:
    driver = {"gcc": "g++", "clang": "clang++"}[options.compiler] if source.endswith(".cpp") else options.compiler
    hidden = [f"-fdebug-prefix-map={path}=/nowhere{path}" for path in (ROOT, "/usr") if options.no_sources]
    subprocess.run([driver, "-g", "-w", f"-O{options.level}", *hidden, WORKLOADS / source, *flags, "-o", folder / "app"],
                   check=True)
    return folder / "app"


def compile_rust(folder: Path, options: argparse.Namespace) -> Path:
    [crate] = Path(options.crates).glob("regex-syntax-0.6*")
    rustc = ["rustc", "-g", f"-Copt-level={options.level}", "--edition=2018", "--cap-lints=allow"]
    subprocess.run([*rustc, "--crate-type=rlib", "--crate-name=regex_syntax", crate / "src/lib.rs", "--out-dir", folder],
                   check=True)
    subprocess.run([*rustc, f"--extern=regex_syntax={folder}/libregex_syntax.rlib", WORKLOADS / "patterns.rs",
                    "-o", folder / "app"], check=True)
    return folder / "app"


PROGRAMS: dict[str, tuple[Callable[[Path, argparse.Namespace], Command], dict[str, str]]] = {
    "lua": (lambda *_: ["lua5.4", WORKLOADS / "objects.lua"], type_labels.LUA),
    "python": (lambda *_: ["/usr/bin/python3.11", "-S", "-P", WORKLOADS / "syntax_trees.py"], type_labels.PYTHON),
    "duktape": (lambda folder, options: [
        compile_c(folder, options, "js.c", "-I/usr/share/duktape", "/usr/share/duktape/duktape.c", "-lm"), "5"],
        type_labels.DUKTAPE),
    "stb": (lambda folder, options: [
        compile_c(folder, options, "glyphs.c", "-lm"), "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"],
        type_labels.STB),
    "nlohmann-json": (lambda folder, options: [compile_c(folder, options, "json.cpp", "-std=c++17")], {}),
    "regex-syntax": (lambda folder, options: [compile_rust(folder, options)], {}),
}


def rows_of(capture: Path, grouping: str) -> list[Row]:
    rows: list[Row] = json.loads(output_of(COMMAND, "report", capture, "--by", grouping, "--json"))["rows"]
    return rows


def judge(row: Row, inferred: str, labels: dict[str, str]) -> str:
    label = next((labels[frame["name"]] for frame in row["stack"][:LABELLED_FRAMES] if frame["name"] in labels), None)
    if label is None:
        return "unlabelled"
    if inferred == "unknown":
        return "missed" if label else "without a type"
    return "right" if re.sub(r"\[\d*\]$", "", inferred) in label.split(" | ") else "wrong"


def summarise(capture: Path, labels: dict[str, str]) -> str:
    verdicts: Counter[str] = Counter()
    typed = 0
    for row in rows_of(capture, "stack"):
        for share in row["types"]:
            status_against = judge(row, share["type"], labels)
            verdicts[status_against] += share["count"]
            typed += share["count"] if share["type"] != "unknown" else 0
            if status_against == "wrong":
                print(f"    wrong: {share['count']} {share['type']} in {row['name'][:100]}")
    summary = f"{verdicts.total():,} blocks, {typed / verdicts.total():.1%} with a type"
    if labels:
        named = verdicts["right"] + verdicts["missed"] + verdicts["wrong"]
        summary += (f"; of {named:,} whose source names one, {verdicts['right'] / named:.1%} right and "
                    f"{verdicts['wrong']:,} wrong; {verdicts['unlabelled']:,} unlabelled")
    return summary


def print_sites(capture: Path) -> None:
    for row in sorted(rows_of(capture, "site"), key=lambda row: -int(row["count"]))[:TOP_SITES]:
        types = ", ".join(f"{share['count']} {share['type']} ({share['evidence']})" for share in row["types"])
        print(f"    {row['count']:7} {row['file']}:{row['line']} {types}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", action="store_true", help="also list the sites with the most blocks")
    parser.add_argument("--compiler", choices=["gcc", "clang"], default="gcc")
    parser.add_argument("--level", default="2", help="of optimisation")
    parser.add_argument("--no-sources", action="store_true", help="hide the sources from the inference")
    parser.add_argument("--crates", default="/usr/share/cargo/registry", help="the folder that holds regex-syntax")
    parser.add_argument("programs", nargs="*", help=", ".join(PROGRAMS))
    options = parser.parse_args()
    for name in options.programs or PROGRAMS:
        if name not in PROGRAMS:
            parser.error(f"no program is named {name}")
        prepare, labels = PROGRAMS[name]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            output_of(COMMAND, "run", "--rate=1", "--no-export", "-o", folder / "out", "--", *prepare(folder, options))
            print(f"{name}: {summarise(folder / 'out.capture', labels)}", flush=True)
            if options.sites:
                print_sites(folder / "out.capture")


if __name__ == "__main__":
    main()
