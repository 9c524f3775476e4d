"""Whether a slow call computed, waited or took page faults. The witness is what the program itself asks the kernel."""
import platform
import re
import struct
from collections import namedtuple

import pytest
from harness import COMMAND, LINK, ROOT, TARGET, TRACE, WORKLOADS
from messages import FILTERED

MS = 1_000_000
PAGES = 3000
FIGURES = ("cpu_ns", "wait_ns", "page_faults")
Witness = namedtuple("Witness", "wall_ns cpu_ns faults")


def record(lab, *arguments, flags=(), **options):
    return lab.record(lab.build("waits.c", TRACE, *LINK), *arguments, flags=flags, allow=[FILTERED, "start of a fiber"],
                      **options)


def rows_and_witnesses(lab, recording):
    """For each slow frame, by name: its row, and what the program measured inside it."""
    calls = lab.json("calls", "out.capture", "--slowest=frame", "--top=0")["rows"]
    marks = sorted(span.begin for span in recording.timeline.sized(4000))
    lines = [line.split() for line in recording.process.stdout.splitlines()]
    assert len(marks) == len(lines) > 0
    return {name: (next(row for row in calls if row["start_ns"] <= mark <= row["start_ns"] + row["total_ns"]),
                   Witness(*map(int, figures))) for mark, (name, *figures) in zip(marks, lines)}


def check(row, witness):
    """The frame is a little longer than what the program measured inside it."""
    slack = row["total_ns"] - witness.wall_ns + row["profiler_ns"] + row["total_ns"] / 8 + MS / 2
    assert row["cpu_ns"] + row["wait_ns"] + row["profiler_ns"] == row["total_ns"]
    assert row["cpu_ns"] == pytest.approx(witness.cpu_ns, abs=slack)
    assert row["page_faults_low"] <= witness.faults + 100 and witness.faults <= row["page_faults_high"]
    if witness.faults >= PAGES:
        assert row["page_faults"] == pytest.approx(witness.faults, rel=0.2)
    else:
        assert (row["page_faults"] or 0) <= witness.faults + 100


@pytest.mark.parametrize("flags", [[], ["--keep-slow=frame:100us"], ["--min-duration=100us"], ["--ring=8MiB"],
                                   ["--keep-slow=frame:100us", "--min-duration=5us"], ["--only=frame"]], ids=" ".join)
def test_waits_and_faults_are_the_kernels(lab, flags):
    recording = record(lab, "kinds", flags=flags)
    frames = rows_and_witnesses(lab, recording)
    assert len(frames) == 8
    for row, witness in frames.values():
        check(row, witness)
    for name in ("sleeps", "after_gap_of_faults"):
        assert frames[name][0]["wait_ns"] > 19 * MS and frames[name][0]["wait_cause"].startswith("blocked")
    assert frames["after_sleep"][0]["cpu_ns"] > 9.5 * MS

    timeline = recording.timeline
    for sleep in timeline.named("sleeps"):
        (wait,) = (span for span in timeline.waits if span.parent is sleep)
        assert wait.name.startswith("[blocked") and wait.end - wait.begin > 19 * MS
    for before, after in zip(timeline.sized(4001), timeline.sized(4002), strict=True):
        assert any(before.end <= span.begin < span.end - 3.5 * MS < after.begin for span in timeline.waits)


def test_waits_in_words_and_in_chrome(lab):
    recording = record(lab, "kinds")
    assert re.search(r"waits +blocked.* [\d.]+ m?s", lab.ok(COMMAND, "calls", "out.capture", "--slowest=sleeps").stdout)
    assert re.search(r"computed [\d.]+ m?s.*, [23],\d{3} page faults",
                     lab.ok(COMMAND, "calls", "out.capture", "--slowest=touches").stdout)
    events = [event for event in recording.chrome["traceEvents"] if event.get("cat") == "wait" and event["ph"] == "B"]
    assert [(event["name"], round(event["ts"] * 1000)) for event in events] == [
        (span.name, span.begin) for span in recording.timeline.waits] != []


def test_waits_for_a_rival_are_pre_emption(lab):
    recording = record(lab, "pre_empted")
    check(*rows_and_witnesses(lab, recording)["competes"])
    (row,) = lab.json("calls", "out.capture", "--slowest=competes")["rows"]
    assert row["wait_cause"].endswith("pre-empted") and row["wait_ns"] > 0 and row["cpu_ns"] > 29 * MS


@pytest.mark.parametrize("scenario", ["forked", "fibers"])
def test_waits_after_a_fork_or_a_switch_of_fibers(lab, scenario):
    frames = rows_and_witnesses(lab, record(lab, scenario))
    assert len(frames) == 2 and frames["sleeps"][0]["wait_ns"] > 19 * MS
    for row, witness in frames.values():
        check(row, witness)


def test_waits_in_a_scope(lab):
    lab.record(lab.build("waits.c", *LINK), "scopes")
    (row,) = lab.json("calls", "out.capture", "--slowest=level")["rows"]
    assert row["wait_ns"] > 19 * MS


@pytest.mark.parametrize("way, settings", [("libc", {}), ("raw", {}), ("exec", {}), ("inherited", {"SPALL_ALLOC_WAITS": 0})])
def test_waits_are_unknown_under_seccomp_or_when_off(lab, way, settings):
    recording = record(lab, "confined", way, env=settings)
    assert recording.process.returncode == 0 and recording.info["complete"]
    (row,) = lab.json("calls", "out.capture", "--slowest=sleeps")["rows"]
    assert [row[key] for key in FIGURES] == [None] * 3
    assert "were not recorded" in lab.ok(COMMAND, "calls", "out.capture", "--slowest=sleeps").stdout


def test_version_1_has_no_figures_of_usage(lab):
    lab.ok("cp", "-r", ROOT / "tests/fixtures/version-1.capture", ".")
    rows = lab.json("calls", "version-1.capture", "--slowest=*")["rows"]
    assert rows and all(row[key] is None for row in rows for key in FIGURES)


def test_the_comparison_ranks_by_self_time(lab):
    lab.record(lab.build("waits.c", TRACE, *LINK), "wrapped")
    callees = lab.json("calls", "out.capture", "--slowest=frame")["callees"]
    excess = [callee["slowest"]["self_ns"] - callee["median"]["self_ns"] for callee in callees]
    assert callees[0]["name"] == "sleeps_long" and len(callees) >= 5 and excess == sorted(excess, reverse=True)
    assert lab.json("calls", "out.capture", "--slowest=frame", "--top=2")["callees"] == callees[:2]
    text = lab.ok(COMMAND, "calls", "out.capture", "--slowest=frame", "--top=1").stdout
    assert "sleeps_long" in text and "outer" not in text


def test_functions_sort_by_each_column(lab):
    lab.record(lab.build("waits.c", TRACE, *LINK), "kinds", flags=["--no-export"])
    by_total = lab.json("calls", "out.capture")["rows"]
    for order, key in {"total": "total_ns", "self": "self_ns", "max": "max_ns", "calls": "calls", "bytes": "bytes"}.items():
        assert lab.json("calls", "out.capture", f"--sort={order}")["rows"] == sorted(by_total, key=lambda row: -row[key])
    assert by_total[0]["name"] == "main"
    first_line = lab.ok(COMMAND, "calls", "out.capture", "--top=1").stdout.splitlines()[1]
    assert f" {max(by_total, key=lambda row: row['self_ns'])['name']}  waits.c" in first_line
    for flags in (["--sort=size"], ["--sort=self", "--slowest=frame"]):
        result = lab.run(COMMAND, "calls", "out.capture", *flags)
        assert result.returncode == 2 and "--sort" in result.stderr


def test_full_chunks_are_written_aligned(lab):
    recording = lab.record(lab.build(WORKLOADS / "calls.c", TRACE), 400_000, flags=["--no-export"],
                           env={"SPALL_ALLOC_GAUGES": 0})
    (data,) = (path.read_bytes() for path in recording.capture.glob("*.image"))
    header = re.escape(struct.pack("<III", 0xb10c5ba1, 2, 64 << 10))
    offsets = [match.start() for match in re.finditer(header, data)]
    assert sum(offset % (64 << 10) == 0 for offset in offsets) >= 25 and recording.info["total"]["calls"] == 400_002


@pytest.mark.skipif(platform.machine() != "x86_64" or bool(TARGET), reason="--trace is for x86-64")
@pytest.mark.parametrize("flags", [[], ["--keep-slow=frame:100us"]], ids=" ".join)
def test_waits_of_patched_calls(lab, flags):
    program = lab.build("waits.c", *LINK, "-fno-ipa-cp")
    recording = lab.record(program, "kinds", flags=["--trace=frame,outer,inner,touch", *flags], allow=[FILTERED])
    frames = rows_and_witnesses(lab, recording)
    assert len(frames) == 8 and frames["sleeps"][0]["wait_ns"] > 19 * MS
    for row, witness in frames.values():
        check(row, witness)
