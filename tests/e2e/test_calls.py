"""calls, checked against the spans of the timeline."""
import pytest
from harness import COMMAND, LINK, TRACE, WORKLOADS


def length(span):
    return span.end - span.begin


def by_name(lab, *flags):
    return {row["name"]: row for row in lab.json("calls", "out.spall", *flags)["rows"]}


def test_figures_per_function(lab):
    timeline = lab.record(lab.build("frames.c", TRACE)).timeline
    found = by_name(lab)
    assert {name: (row["calls"], row["bytes"], row["count"]) for name, row in found.items()} == {
        "main": (1, 56000, 601), "frame": (200, 56000, 601), "countdown": (600, 6000, 600), "load": (1, 50000, 1)}
    for name, row in found.items():
        spans = timeline.named(name)
        lengths = sorted(map(length, spans))
        assert row["total_ns"] == sum(length(span) for span in spans if name not in span.parents)
        assert row["self_ns"] == sum(lengths) - sum(length(span) for span in timeline.spans if span.parents[-1:] == [name])
        assert [row["median_ns"], row["p99_ns"], row["max_ns"]] == [
            lengths[-(-len(lengths) * percent // 100) - 1] for percent in (50, 99, 100)]
    frames = timeline.named("frame")
    assert by_name(lab, f"--from={frames[10].begin}ns", f"--to={frames[19].end - 1}ns")["frame"]["calls"] == 10
    assert "frame  frames.c:" in lab.ok(COMMAND, "calls", "out.spall").stdout


def test_the_slowest_call_and_what_sets_it_apart(lab):
    frames = lab.record(lab.build("frames.c", TRACE)).timeline.named("frame")
    document = lab.json("calls", "out.spall", "--slowest=frame", "--top=0")
    assert [(row["start_ns"], row["total_ns"]) for row in document["rows"]] == [
        (span.begin, length(span)) for span in sorted(frames, key=length, reverse=True)]
    assert all(frames[row["index"]].begin == row["start_ns"] for row in [*document["rows"], document["median"]])
    worst = document["rows"][0]
    assert (worst["name"], worst["index"], worst["bytes"], worst["count"]) == ("frame", 123, 50030, 4)
    callee, site = document["callees"][0], document["allocations"][0]
    assert (callee["name"], callee["slowest"]["calls"], callee["median"]["calls"]) == ("load", 1, 0)
    assert (site["name"], site["slowest"]["bytes"], site["median"]["bytes"]) == ("load", 50000, 0)
    assert lab.json("calls", "out.spall", "--slowest=frame", "--top=3")["rows"] == document["rows"][:3]
    assert "Call 123 against the median one" in lab.ok(COMMAND, "calls", "out.spall", "--slowest", "frame").stdout


def test_indexes_run_across_threads(lab):
    timeline = lab.record(lab.build(WORKLOADS / "calls.c", TRACE), 20000, 3).timeline
    starts = sorted(span.begin for span in timeline.named("turn"))
    document = lab.json("calls", "out.spall", "--slowest=turn")
    assert document["calls"] == 15000 and document["rows"]
    assert all(starts[row["index"]] == row["start_ns"] for row in document["rows"])
    row = by_name(lab)["turn"]
    assert not row["percentiles_exact"]
    assert row["median_ns"] == pytest.approx(sorted(map(length, timeline.named("turn")))[7499], rel=0.004)


def test_a_span_that_is_drawn_in_pieces_counts_once(lab):
    pieces = lab.record(lab.build("native_auto.c", TRACE, *LINK), "own.spall", expect="takes the place of").timeline.named("zone")
    zone = by_name(lab)["zone"]
    assert len(pieces) > 1 and (zone["calls"], zone["bytes"]) == (1, 53)
    assert zone["total_ns"] == zone["max_ns"] == pieces[-1].end - pieces[0].begin


def test_an_unknown_function(lab):
    lab.record(lab.build("known.c"))
    result = lab.run(COMMAND, "calls", "out.spall", "--slowest=frame")
    assert result.returncode == 2 and "-finstrument-functions" in result.stderr
    assert "no calls were traced" in lab.json("calls", "out.spall")["warnings"][0]
