"""The .spall export has a fast path for runs of complete calls. The Chrome export does not, so it is the reference."""
from collections import Counter

from harness import TRACE, WORKLOADS


def spans_of(timeline):
    return Counter((span.tid, span.name, span.begin, span.end) for span in timeline.spans + timeline.waits)


def test_runs_of_calls_give_the_same_timeline(lab):
    recording = lab.record(lab.build(WORKLOADS / "calls.c", TRACE), 4000, 2, rate=0)
    expected, stacks = Counter(), {}
    for event in recording.chrome["traceEvents"]:
        if event["ph"] == "B":
            stacks.setdefault(event["tid"], []).append((event["name"], round(event["ts"] * 1000)))
        elif event["ph"] == "E":
            expected[(event["tid"], *stacks[event["tid"]].pop(), round(event["ts"] * 1000))] += 1
    assert spans_of(recording.timeline) == expected
    assert sum(count for span, count in expected.items() if span[1][0] != "[") == recording.info["total"]["calls"] == 8003

    begins = sorted(span[2] for span in expected)
    start, end = begins[1111] + 1, begins[-2222] + 1
    recording.export(f"--from={start}ns", f"--to={end}ns")
    assert spans_of(recording.timeline) == Counter((tid, name, max(first, start), min(last, end))
                                                   for tid, name, first, last in expected.elements()
                                                   if last >= start and first <= end)

    message = recording.export("--max-spall-size=100KiB").stderr
    kept = spans_of(recording.timeline)
    left_out = [span for span in (expected - kept).elements() if span[1][0] != "["]
    assert not kept - expected and f"left out the {len(left_out):,} shortest" in message
    assert 0.95 * 100 * 1024 < recording.spall.stat().st_size <= 100 * 1024
    assert max(span[3] - span[2] for span in left_out) <= 1.01 * min(span[3] - span[2] for span in kept)


def test_runs_of_calls_give_the_same_figures(lab):
    """A window, even one that holds everything, turns the fast path of `calls` off."""
    lab.record(lab.build("lookalikes.c", TRACE), rate=0.01, flags=["--no-export"])
    rows = lab.json("calls", "out.capture")["rows"]
    assert len(rows) == 6 and rows == lab.json("calls", "out.capture", "--to=1h")["rows"]
