"""Hazards of programs with very many threads or processes. bench/run measures what they cost."""
import pytest


def blocks_of_requests(lab):
    return lab.json("report", "out.capture", "--function=serve")["total"]


def test_thousands_of_threads_that_start_together(lab):
    threads, program = 4000, lab.build("scale.c")
    plain_mappings = int(lab.ok(program, "threads_at_once", threads, 10).stdout)
    recording = lab.record(program, "threads_at_once", threads, 10, flags=["--no-export"])
    # The kernel allows a process 65,530 mappings, and each thread's stack takes two.
    assert int(recording.process.stdout) - plain_mappings < threads / 4
    assert recording.info["complete"] and len(recording.info["processes"][0]["threads"]) == threads + 1
    assert blocks_of_requests(lab)["count"] == threads * 10


@pytest.mark.parametrize("scenario, requests, blocks_each, most_samples", [
    ("thread_per_request", 4000, 120, 48000), ("thread_per_request", 4000, 20, 24000),
    ("process_per_request", 200, 10000, 600000)])
def test_auto_thins_however_the_work_is_divided(lab, scenario, requests, blocks_each, most_samples):
    recording = lab.record(lab.build("scale.c"), scenario, requests, blocks_each, rate="auto", flags=["--no-export", "--seed=1"])
    assert 12000 <= recording.info["total"]["samples"] < most_samples
    assert blocks_of_requests(lab)["count"] == pytest.approx(requests * blocks_each, rel=0.15)
