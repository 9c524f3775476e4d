"""Types that are inferred from DWARF, machine code and sources."""
import csv
import io
import os
import platform
import re
import shutil

import pytest
from harness import COMMAND, LINK, PROGRAMS

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 code is followed")
BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]


def judge(lab, program, source):
    """The sites that are right, unknown and wrong. A trap counts only if it is wrong."""
    recording = lab.record(program, flags=["--no-export"])
    assert recording.process.returncode == 0, recording.process.stderr
    found = {}
    for row in csv.DictReader(io.StringIO(lab.ok(COMMAND, "export", recording.capture, "--format=csv", "-o", "-").stdout)):
        found.setdefault(int(row["task"] or "0", 0), set()).add(row["type"])
    right, unknown, wrong = [], [], []
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if site := re.match(r'(SITE|TRAP)\((\w+), "(.*)"\)', line):
            kind, name, truth = site[1], site[2], set(site[3].split(" | "))
            if found[number] - truth - {"unknown"}:
                wrong.append((name, found[number]))
            elif kind == "SITE":
                (right if found[number] == truth else unknown).append(name)
    return right, unknown, wrong
