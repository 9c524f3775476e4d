"""What makes one row of `calls` or `report`, and what the row says."""
import json

import pytest
from harness import COMMAND, LINK, TRACE
from messages import FILTERED

SHARED = "static inline int shared(int n, int (*next)(int)) { return n ? next(n - 1) : 0; }\n"
FIRST = """#include "shared.h"
#include <stdlib.h>
int second(int);
static int own(int n) { free(malloc(10)); return shared(n, second); }
int first(int n) { return own(n); }
int main(void) { return first(5); }
"""
SECOND = """#include "../shared.h"
#include <stdlib.h>
int first(int);
static int own(int n) { free(malloc(20)); return shared(n, first); }
int second(int n) { return own(n); }
"""
LATE_CHILD = """#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int spawn(void) { int child = fork(); if (!child) { usleep(300000); free(malloc(4242)); } return child; }
int main(void) { if (spawn()) wait(0); return 0; }
"""
STRIPPED = """#include <pthread.h>
#include <stdlib.h>
static void *work(void *unused) { return malloc(7002); }
int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); return !malloc(7001); }
"""


@pytest.mark.parametrize("second", ["sub/second.c", "./libsecond.so"])
def test_the_copies_of_a_function_are_one_row(lab, second):
    (lab.folder / "sub").mkdir()
    for name, text in {"shared.h": SHARED, "first.c": FIRST, "sub/second.c": SECOND}.items():
        (lab.folder / name).write_text(text)
    lab.ok("gcc", "-g", TRACE, "-shared", "-fPIC", lab.folder / "sub/second.c", "-o", "libsecond.so")
    lab.ok("gcc", "-g", TRACE, "first.c", second, "-o", "app")
    lab.record("./app")
    rows = lab.json("calls", "out.capture")["rows"]
    (shared,) = (row for row in rows if row["name"] == "shared")
    outermost = lab.json("calls", "out.capture", "--slowest=shared")["rows"][0]
    assert (shared["calls"], shared["bytes"], shared["total_ns"]) == (6, 80, outermost["total_ns"])
    assert [row["calls"] for row in rows if row["name"] == "own"] == [3, 3]


@pytest.mark.parametrize("flags", [[], ["--min-duration=1ns"]], ids=str)
def test_inherited_calls_resume_when_the_child_starts(lab, flags):
    (lab.folder / "late.c").write_text(LATE_CHILD)
    lab.ok("gcc", "-g", TRACE, "late.c", "-o", "late")
    lab.record("./late", flags=flags, expect=[FILTERED] * bool(flags))
    (spawn,) = (row for row in lab.json("calls", "out.capture")["rows"] if row["name"] == "spawn")
    assert (spawn["calls"], spawn["bytes"], spawn["median_ns"]) == (1, 4242, spawn["max_ns"])
    assert spawn["total_ns"] - spawn["max_ns"] > 297e6
    lab.ok(COMMAND, "export", "out.capture", "-o", "out.json")
    events = json.loads((lab.folder / "out.json").read_text())["traceEvents"]
    (block,) = (event for event in events if event.get("args", {}).get("size") == 4242)
    resumed = min(event["ts"] for event in events if event.get("name") == "spawn" and event["pid"] == block["pid"])
    assert block["ts"] - resumed > 297e3


def slowest_in_rehash(lab, name):
    """On a loaded machine other calls may be slow too."""
    (rehash,) = lab.json("calls", "out.capture", "--slowest=rehash")["rows"]
    rows = lab.json("calls", "out.capture", f"--slowest={name}", "--thread=requests")["rows"]
    return max((row for row in rows if row["start_ns"] <= rehash["start_ns"]), key=lambda row: row["start_ns"])


@pytest.mark.parametrize("name", ["request", "serving"])
def test_keep_slow_numbers_calls_truly_or_not_at_all(lab, name):
    program = lab.build("requests.c", TRACE, "-DWITH_API", *LINK)
    lab.record(program, "serve", flags=[f"--keep-slow={name}:290ms"], expect=FILTERED)
    assert slowest_in_rehash(lab, name)["index"] == 2500
    assert slowest_in_rehash(lab, "parse")["index"] is None
    assert "The slowest call against the median one:" in lab.ok(COMMAND, "calls", "out.capture", "--slowest=parse").stdout


def test_start_up_code_is_no_caller(lab):
    (lab.folder / "app.c").write_text(STRIPPED)
    lab.ok("gcc", "-s", "-pthread", "app.c", "-o", "app")
    lab.record("./app")
    rows = [row for row in lab.json("report", "out.capture")["rows"] if row["bytes"] in (7001, 7002)]
    assert [(row["name"][:6], row.get("callers", [])) for row in rows] == [("app+0x", [])] * 2
