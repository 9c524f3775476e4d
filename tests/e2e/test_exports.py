"""The exports, through independent readers, and other tools' traces."""
import csv
import io
import json
import re
import struct

import pytest
from harness import COMMAND, LINK, ROOT, TRACE
from messages import EMPTY
from timeline import Timeline


def export(lab, *words):
    return lab.ok(COMMAND, "export", *words, "-o", "-").stdout


@pytest.fixture
def phases(lab):
    return lab.record(lab.build("phases.c", TRACE, *LINK))


def test_pprof(lab, phases, cache):
    def pprof(*flags):
        return lab.ok("go", "tool", "pprof", *flags, "both.pb.gz", env={"GOCACHE": cache / "go", "GOFLAGS": ""}).stdout

    def flat(kind, name, *flags):
        table = pprof("-top", "-nodefraction=0", f"-sample_index={kind}", "-unit=B" if "space" in kind else "-unit=", *flags)
        return int(re.search(rf"^ *(\d+)B? .* {name}$", table, re.MULTILINE)[1])
    lab.record(lab.build("phases.c", *LINK), name="second")
    lab.ok(COMMAND, "export", "out.capture", "second.capture", "-o", "both.pb.gz")
    assert (lab.folder / "both.pb.gz").read_bytes()[:2] == b"\x1f\x8b"
    assert [flat("alloc_space", "spike"), flat("alloc_objects", "try_malloc")] == [2 * 10**6, 2000]
    assert [flat("inuse_space", "leak_nodes"), flat("inuse_objects", "leak_nodes", "-tagfocus=type=Node")] == [3840, 60]
    raw = pprof("-raw")
    assert "PeriodType: space bytes" in raw and "thread:[=loader]" in raw and "bytes:[10000 bytes]" in raw
    assert re.search(r"spike \S*phases.c:\d+", raw)


def test_chrome_devtools_reads_the_json(lab):
    recording = lab.record(lab.build("frames.c", TRACE))
    # DevTools knows instants only by the letter that the format has deprecated.
    (lab.folder / "out.json").write_text(export(lab, "out.capture", "--format=chrome").replace('"ph":"i"', '"ph":"I"'))
    script = f"""
        const {{analyzeTrace}} = await import('{ROOT}/tests/readers/node_modules/@paulirish/trace_engine/analyze-trace.mjs');
        const {{Renderer}} = (await analyzeTrace('out.json')).parsedTrace.data;
        console.log(JSON.stringify([...Renderer.entryToNode].map(
            ([event, node]) => [event.name, node.parent?.entry.name, event.dur, event.args?.size])));"""
    events = json.loads(lab.ok("node", "--input-type=module", "-e", script).stdout)
    assert sum(event[:2] == ["frame", "main"] for event in events) == 200
    assert [event[:2] for event in events if event[3] == 50000] == [["alloc in load", "load"]]
    (load,) = recording.timeline.named("load")
    assert [event[2] for event in events if event[0] == "load"] == [pytest.approx((load.end - load.begin) / 1000)]


def test_folded(lab, phases):
    lines = dict(line.rsplit(" ", 1) for line in export(lab, "out.spall", "--format=folded").splitlines())
    assert sum(map(int, lines.values())) == phases.info["total"]["bytes"]
    assert [size for stack, size in lines.items() if stack.endswith(";main;leak_nodes")] == ["1920"]
    assert "spike" not in export(lab, "out.spall", "--format=folded", "--metric=live")


def test_csv(lab, phases):
    table = list(csv.DictReader(io.StringIO(export(lab, "out.spall", "--format=csv"))))
    assert sorted((int(row["time_ns"]), int(row["size"])) for row in table) == sorted(
        (span.begin, span.size) for span in phases.timeline.allocations)
    assert not any(cell[:1] in tuple("=+-@") for row in table for cell in row.values())
    by_size = {row["size"]: row for row in table}
    assert (by_size["256"]["type"], by_size["256"]["kind"], by_size["256"]["lifetime_ns"]) == ("'+Pooled \"cell\"", "custom", "")
    spike = by_size["10000"]
    assert (spike["thread"], spike["function"], spike["freed_by_tid"]) == ("'=loader", "spike", spike["tid"])
    assert int(spike["lifetime_ns"]) >= 5_000_000


def read_native(data):
    magic, version, unit, _, length = struct.unpack_from("<QQdQH", data)
    assert (magic, version, unit) == (0xABADF00D, 3, 1.0)
    at, spans, stacks = 34 + length, [], {}
    while at < len(data):
        size, tid, time, max_depth = struct.unpack_from("<IIQI", data, at)
        stack, stop, at = stacks.setdefault(tid, []), at + 20 + size, at + 20
        while at < stop:
            assert len(stack) <= max_depth
            is_end = data[at] >> 6 == 1
            assert is_end or data[at] & 0xf3 == 0x90
            width = 1 << (data[at] >> (4 if is_end else 2) & 3)
            time += int.from_bytes(data[at + 1:at + 1 + width], "little")
            at += 1 + width
            if is_end:
                spans.append((tid, *stack.pop(), time))
            else:
                stack.append((data[at + 2:at + 2 + data[at]].decode(), time))
                at += 2 + data[at] + data[at + 1]
    return data[34:34 + length].decode(), spans


def test_native_format(lab):
    program = lab.build("allocator.c", TRACE)
    timeline = lab.record(program, "cross_thread", rate=0.1).timeline
    lab.ok(COMMAND, "export", "out.spall", "--format=spall-native", "-o", "native.spall")
    path, spans = read_native((lab.folder / "native.spall").read_bytes())
    assert path == str(program) and timeline.spans and timeline.allocations
    assert sorted(spans) == sorted((span.tid, span.name, span.begin, span.end)
                                   for span in timeline.spans + timeline.allocations + timeline.waits)


def test_a_window_of_the_timeline(lab, phases):
    (second,), start = phases.timeline.named("second"), phases.timeline.sized(10000)[50].begin
    window = f"--from={start}ns", f"--to={second.end}ns"
    phases.export(*window)
    part = phases.timeline
    assert len(part.allocations) == 50 and not part.named("first") and not part.named("third")
    assert {(span.begin, span.end) for span in part.named("main") + part.named("second")} == {(start, second.end)}
    events = json.loads(export(lab, "out.spall", "--format=chrome", *window))["traceEvents"]
    assert next(event for event in events if event["ph"] == "C")["args"]["bytes"] > 51 * 10000
    assert "after the recording's end" in phases.export("--from=1h").stderr and not phases.timeline.lanes


def test_spans_are_inferred_without_instrumentation(lab):
    recording = lab.record(lab.build("frames.c", "-O0"))
    timeline = recording.timeline
    assert all(span.name[0] in "~[" for span in timeline.spans)
    load = timeline.only(50000)
    is_close = load.begin - timeline.allocations[timeline.allocations.index(load) - 1].begin < 0.99e6
    assert load.parents[-2:] == ["~main", "~frame"] or not is_close
    (main,) = timeline.named("~main")
    assert (main.begin, main.end) == (timeline.allocations[0].begin, timeline.allocations[-1].begin)
    # Only the slow frame parts them, unless the program was kept waiting for a processor.
    marks = timeline.allocations
    pauses = sum(later.begin - earlier.begin > 0.99e6 for earlier, later in zip(marks, marks[1:]))
    assert 2 <= len([span for span in timeline.named("~countdown") if span.parent.name == "~frame"]) <= 1 + pauses
    recording.export("--no-infer")
    assert not recording.timeline.only(50000).parents


def record_other(lab, *arguments):
    recording = lab.record(lab.build("other_tracer.c"), *arguments)
    assert recording.process.returncode == 0
    return recording


@pytest.mark.parametrize("kind, clock, ids", [
    ("manual", "counter", "kernel"), ("manual", "monotonic", "pthread"), ("manual", "raw", "kernel"),
    ("old", "monotonic", "kernel"), ("old", "raw", "pthread"), ("native", "counter", "pthread"),
    ("manual", "wall", "kernel"), ("old", "wall", "pthread")])
def test_merge(lab, kind, clock, ids):
    record_other(lab, kind, clock, ids)
    lab.ok(COMMAND, "export", "out.capture", "--merge", "theirs.spall", "-o", "merged.spall")
    merged = Timeline(lab.folder / "merged.spall")
    for size in (500, 600):
        assert [merged.only(size + i).parents for i in range(3)] == [["parse"], ["parse", "render"], []]
    assert len(merged.lanes) == 2
    events = json.loads(export(lab, "out.capture", "--merge=theirs.spall", "--format=chrome"))["traceEvents"]
    assert {"B", "E", "i", "C"} <= {event["ph"] for event in events}


def test_merge_says_which_threads_it_could_not_match(lab):
    record_other(lab, "manual", "counter", "own")
    result = lab.ok(COMMAND, "export", "out.capture", "--merge=theirs.spall", "-o", "m.spall")
    assert "1 thread could not be matched" in result.stderr
    merged = Timeline(lab.folder / "m.spall")
    assert merged.only(500).parents == ["parse"] and merged.only(600).parents == [] and len(merged.lanes) == 3


@pytest.mark.parametrize("clock, is_other_run", [("own", False), ("wall", True), ("counter", True)])
def test_merge_refuses_times_that_do_not_fit(lab, clock, is_other_run):
    record_other(lab, "manual", clock, "kernel")
    if is_other_run:
        lab.record("true", expect=EMPTY)
    result = lab.run(COMMAND, "export", "out.capture", "--merge=theirs.spall", "-o", "m.spall")
    assert result.returncode == 2 and "another run" in result.stderr and not (lab.folder / "m.spall").exists()


@pytest.mark.parametrize("kind", ["manual", "old", "native"])
def test_a_plain_spall_becomes_chrome_json(lab, kind):
    lab.ok(lab.build("other_tracer.c"), kind, "monotonic", "own")
    events = [event for event in json.loads(export(lab, "theirs.spall", "--format=chrome"))["traceEvents"] if event["ph"] != "M"]
    assert [(event["tid"], event["ph"], event["name"]) for event in events] == [
        (tid, *step) for tid in (0, 1) for step in [("B", "parse"), ("B", "render"), ("E", "render"), ("E", "parse")]]
    assert events[0]["ts"] == 0 and events[3]["ts"] >= 1800
    data = (lab.folder / "theirs.spall").read_bytes()
    (lab.folder / "theirs.spall").write_bytes(data[:-5])
    assert "cut short" in lab.ok(COMMAND, "export", "theirs.spall", "-o", "cut.json").stderr
    assert lab.run(COMMAND, "export", "theirs.spall", "-o", "theirs.spall").returncode == 2
