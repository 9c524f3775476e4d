"""A .spall stays within --max-spall-size, and what it keeps stands for the rest."""
import re
import statistics

import pytest

from harness import COMMAND, TRACE

LIMITED = "--max-spall-size"


def weight_of(marks):
    return sum(float(mark.fields["weight"]) for mark in marks)


def marks_of(timeline):
    """Everything about each mark but its weight, by thread and time."""
    return {(mark.tid, mark.begin): (mark.name, re.sub(r"weight=[^;]*", "", mark.args)[:230], mark.parents)
            for mark in timeline.allocations}


def test_thinned_marks_keep_their_stacks_and_calls(lab):
    recording = lab.record(lab.build("crowded.c", TRACE), "mixed", flags=["--seed=1", f"{LIMITED}=100KiB"], expect=LIMITED)
    part, written_by_run = recording.timeline, recording.spall.read_bytes()
    assert 0.8 * 100 * 1024 < len(written_by_run) <= 100 * 1024
    assert "allocations thinned" in part.process_names[part.allocations[0].pid]
    assert part.only(50000000).fields["weight"] == "1"
    assert part.named("rest") and len(part.named("no_allocation")) < 3000, "the longest calls stay"
    assert recording.info["complete"]
    recording.export(f"{LIMITED}=100KiB")
    assert recording.spall.read_bytes() == written_by_run

    kept, total, enough = re.search(r"a random ([\d,]+) of ([\d,]+),.* a limit of (\d+MiB)", recording.process.stderr).groups()
    assert "thinned" not in recording.export(f"{LIMITED}={enough}").stderr
    whole = recording.timeline
    assert (kept, total) == (f"{len(part.allocations):,}", f"{len(whole.allocations):,}")
    assert len(whole.sized(16)) == weight_of(whole.sized(16)) == 3000
    assert marks_of(part).items() < marks_of(whole).items()


@pytest.mark.parametrize("rate", [1, "256B"])
def test_thinned_weights_are_unbiased(lab, rate):
    program, truth, estimates = lab.build("crowded.c"), {16: 3000, 3000: 300}, {16: [], 3000: []}
    for seed in range(1, 9):
        timeline = lab.record(program, "mixed", rate=rate, flags=[f"--seed={seed}", f"{LIMITED}=32KiB"],
                              expect=["thinned", "inferred spans"]).timeline
        for size in truth:
            estimates[size].append(weight_of(timeline.sized(size)))
    for size, count in truth.items():
        # One estimate is off by about 12%, so this is about five standard errors.
        assert statistics.mean(estimates[size]) == pytest.approx(count, rel=0.2) and len(set(estimates[size])) > 4


@pytest.mark.parametrize("scenario, flags", [("mixed", []), ("mixed", [TRACE]), ("threads", [TRACE])])
def test_a_timeline_fits_any_limit(lab, scenario, flags):
    recording = lab.record(lab.build("crowded.c", *flags), scenario, flags=["--seed=2"])
    whole_size = recording.spall.stat().st_size
    for limit in (1024, 5000, whole_size // 3, whole_size - 1):
        assert LIMITED in recording.export(f"{LIMITED}={limit}B").stderr
        assert recording.spall.stat().st_size <= limit and (recording.timeline.allocations or limit < 5000)
    for others in (["--format=spall-native"], ["--from=1ns"]):
        recording.export(f"{LIMITED}=4000B", *others)
        assert 1000 < recording.spall.stat().st_size <= 4000
    assert LIMITED not in recording.export(f"{LIMITED}={whole_size * 101 // 100 + 200}B").stderr
    assert recording.spall.stat().st_size == whole_size


def test_a_large_timeline_is_written_whole_or_fails(lab):
    """A second thread writes it. Its capture is large for the limit, so its spans are inferred in a pass of their own."""
    recording = lab.record(lab.build("crowded.c"), "long_run", flags=["--seed=3"])
    whole = recording.spall.read_bytes()
    assert len(whole) > 4 << 20 and len(recording.timeline.sized(16)) == 40000 and recording.timeline.named("~work")
    recording.export(f"{LIMITED}={len(whole) * 101 // 100}B")
    assert recording.spall.read_bytes() == whole
    lab.ok("sh", "-c", '"$0" export out.capture --format=spall -o - | cmp - out.spall', COMMAND)
    failed = lab.run(COMMAND, "export", recording.capture, "--format=spall", "-o", "/dev/full")
    assert failed.returncode == 2 and "No space left" in failed.stderr


def test_a_timeline_that_is_smaller_than_expected_has_no_padding(lab):
    """The writing thread prepares as much of the file as the limit allows, and thinning leaves a little of that."""
    recording = lab.record(lab.build("crowded.c", TRACE), "long_run", flags=["--no-export", "--seed=4"])
    assert 5 * recording.info["size"] > 4 << 20
    recording.export(f"{LIMITED}=4MiB")
    assert recording.spall.stat().st_size < 4 << 20 and weight_of(recording.timeline.sized(16)) == pytest.approx(40000, 0.05)
