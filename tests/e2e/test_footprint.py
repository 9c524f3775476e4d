"""Pools, mappings, RSS and jemalloc's counters."""
import csv
import io
import re

import pytest
from harness import COMMAND, LINK, ROOT

MIB = 1 << 20
UNIT = 64 << 10


def figures(heap, metric):
    return heap["totals"][metric]["count"], heap["totals"][metric]["bytes"]


def pools_of(lab, *flags):
    report = lab.json("report", "out.capture", *flags)
    return report, {pool["name"]: pool for pool in report["pools"]}


def test_the_arena_example(lab):
    lab.record_linked(lab.build(ROOT / "examples/arena.c", *LINK), rate="auto")
    report, pools = pools_of(lab, "--by=type")
    assert [(row["name"], row["count"]) for row in report["rows"]][0] == ("Page", 20) and report["total"]["count"] == 21
    assert [(row["name"], row["bytes"]) for row in pools["request"]["rows"]] == [("char[]", 48000), ("Word", 32000)]
    assert figures(pools["request"], "peak") == (200, 4000) and figures(pools["request"], "live") == (0, 0)
    text = lab.ok(COMMAND, "report", "out.capture").stdout
    assert re.search(r"Pool request, which is not in the totals: allocated 78.1 KiB\n.*\n.* serve ", text)


def test_pools_inside_pools(lab):
    lab.record_linked(lab.build("footprint.c", "-DWITH_POOLS", *LINK), "nested_pools")
    report, pools = pools_of(lab)
    assert figures(report, "live") == (1, 100000) and figures(report["custom"], "live") == (1, 7)
    assert list(pools) == ["outer", "inner"] and figures(pools["outer"], "live") == (1, 50000)
    assert [figures(pools["inner"], metric) for metric in ("allocated", "peak", "live")] == [
        (1001, 40024), (1000, 40000), (1, 24)]
    rows = list(csv.DictReader(io.StringIO(lab.ok(COMMAND, "export", "out.capture", "--format=csv", "-o", "-").stdout)))
    assert [(row["kind"], row["pool"]) for row in rows if row["type"] == "Slab"] == [("custom", "outer")]


def test_a_pool_outlasts_the_resets_of_one_inside_it(lab):
    lab.record_linked(lab.build("footprint.c", "-DWITH_POOLS", *LINK), "many_resets", env={"SPALL_ALLOC_EXPORT": 0})
    pools = pools_of(lab)[1]
    assert figures(pools["level"], "live") == (1, 64) and figures(pools["frame"], "peak") == (1, 8)


@pytest.mark.parametrize("rate", [1, 0.1])
def test_a_pool_that_threads_share(lab, rate):
    lab.record_linked(lab.build("footprint.c", "-DWITH_POOLS", *LINK), "pool_in_threads", rate=rate,
                      env={"SPALL_ALLOC_SEED": 1, "SPALL_ALLOC_EXPORT": 0})
    pool = pools_of(lab)[1]["shared"]
    assert pool["total"]["count"] == pytest.approx(60000, rel=0 if rate == 1 else 0.1) and figures(pool, "live") == (0, 0)


def test_mappings(lab, setup):
    record = lab.record_linked if setup.way_in == "linked" else lab.record
    recording = record(lab.program(setup, "footprint.c"), "mappings", rate="512KiB")
    assert (recording.process.returncode, recording.process.stdout) == (0, "")
    mappings = lab.json("report", "out.capture", "--metric=live")["mappings"]
    assert figures(mappings, "allocated") == (6, (10 + 1 + 20 + 100 + 2 + 3) * UNIT)
    assert [(row["name"], row["bytes"] / UNIT) for row in mappings["rows"]] == [
        ("reserve_then_commit", 98), ("map_then_grow", 20), ("map_then_trim", 7), ("reserve_then_commit", 2)]
    assert mappings["total"]["bytes_ci"] == [127 * UNIT] * 2
    report = lab.json("report", "out.capture")
    assert 30 * MIB <= report["total"]["bytes"] < 35 * MIB and report["memory"]["last"]["mapped"] == 29 * UNIT
    assert recording.timeline.places(10 * UNIT) == {"main > mappings > map_then_trim": 1}
    assert not recording.timeline.sized(9 * UNIT)
    assert [event["args"]["bytes"] for event in recording.chrome["traceEvents"]
            if event["name"] == "anonymous mappings"][-1] == 127 * UNIT


def check_fragments(lab, recording, is_jemalloc):
    memory = lab.json("report", "out.capture")["memory"]
    last, kept = memory["last"], 2098 * 1000
    assert 32 * MIB < memory["top"]["rss"] < 64 * MIB and kept <= last["requested"] < kept + 100000
    assert any(reading["rss"] < 16 * MIB for reading in memory["readings"])
    times = [reading["time_ns"] for reading in memory["readings"]]
    assert times == sorted(times) and len(times) < 10 + 2 * times[-1] / 2e6
    counters = {event["name"] for event in recording.chrome["traceEvents"] if event["ph"] == "C"}
    text = lab.ok(COMMAND, "report", "out.capture").stdout
    assert re.search(r"top RSS, at .* MiB: .* requested", text)
    if is_jemalloc:
        assert kept < last["allocated"] < 2 * kept and 3 * kept < last["active"] <= last["resident"] and "retained" in last
        assert last["overhead"] == last["resident"] - last["requested"] and "jemalloc" in text
        assert counters >= {"RSS", "jemalloc allocated", "jemalloc active", "jemalloc resident", "jemalloc retained"}
    else:
        assert last["rss"] > 10 * kept and last["overhead"] == 2098 * 8 and "allocated" not in last
        assert counters - {"RSS unknown"} == {"RSS", "live heap"}


@pytest.mark.parametrize("flags", [[], ["--allocator=jemalloc"]], ids=["glibc", "jemalloc"])
def test_where_the_rest_of_the_memory_is(lab, flags):
    check_fragments(lab, lab.record(lab.build("footprint.c"), "fragments", flags=[*flags, "--no-export"]), bool(flags))


def test_rss_is_read_before_a_block_shrinks(lab):
    lab.record(lab.build("footprint.c"), "shrinks")
    top = lab.json("report", "out.capture")["memory"]["top"]
    assert top["rss"] > 40 * MIB == top["requested"]


def test_gauges_can_be_turned_off(lab):
    lab.record(lab.build("known.c"), env={"SPALL_ALLOC_GAUGES": 0})
    assert "memory" not in lab.json("report", "out.capture")


def static_jemalloc_flags(lab):
    archive = lab.ok("gcc", "-print-file-name=libjemalloc_pic.a").stdout.strip()
    lab.ok("objcopy", f"--redefine-syms={ROOT}/alloc/static-allocator.symbols", archive, "behind.a")
    return *LINK, "-Wl,-u,spall_next_malloc", lab.folder / "behind.a", "-lm"


@pytest.mark.parametrize("linking", ["shared", "statically_linked_jemalloc"])
def test_no_reading_while_jemalloc_holds_its_lock(lab, linking):
    flags = (*LINK, "-ljemalloc") if linking == "shared" else static_jemalloc_flags(lab)
    assert lab.record_linked(lab.build("background_thread.c", *flags)).process.stdout == "done\n"


def test_a_statically_linked_jemalloc(lab):
    flags = static_jemalloc_flags(lab)

    def sizes(*link):
        recording = lab.record_linked(lab.build("known.c", "-DWITH_JEMALLOC", *link))
        assert recording.process.returncode == 7 and recording.info["complete"], recording.warnings
        rows = lab.json("report", "out.capture", "--by=size")["rows"]
        return {row["size"]: row["count"] for row in rows if 1000 < row["size"] < 10000}
    assert sizes(*flags) == sizes(*LINK, "-ljemalloc") != {}

    program = lab.build("footprint.c", *flags)
    assert "jemalloc" not in lab.ok("ldd", program).stdout
    check_fragments(lab, lab.record_linked(program, "fragments", env={"SPALL_ALLOC_EXPORT": 0}), True)
    assert "mappings" not in lab.json("report", "out.capture")
