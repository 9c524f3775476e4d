"""Backtraces from the unwind tables, and calls that do not simply return."""
from collections import Counter

import pytest
from harness import ROOT, TRACE
from messages import FILTERED, MUTING, UNMAPPED


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_backtraces_are_the_systems(lab, setup, level):
    depths = lab.ok(lab.program(setup, "windows/flow.c", level), "frames").stdout.split()
    assert len(depths) >= 18 and min(map(int, depths)) >= 7


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_longjmp(lab, setup, level):
    timeline = lab.record(lab.program(setup, "windows/flow.c", level), "long_jump").timeline
    assert timeline.places(5001) == {"main > long_jump > after_jump": 200}
    assert timeline.places(5002) == {"main > long_jump": 100} and timeline.places(1234) == {"main": 1}


def test_fibers_that_move_between_threads(lab, setup):
    recording = lab.record(lab.program(setup, "windows/flow.c"), "move_fibers")
    timeline, fiber = recording.timeline, "schedule > fiber_main > fiber_step"
    assert timeline.places(5003) == {f"main > move_fibers > {fiber}": 24, fiber: 16}
    assert timeline.places(5004) == {"main > move_fibers > schedule": 24, "schedule": 24}
    assert timeline.places(1234) == {"main": 1} and recording.info["complete"]


def test_the_game_loop(lab, setup):
    recording = lab.record(lab.program(setup, ROOT / "examples/game_loop.c"))
    timeline = recording.timeline
    assert [len(timeline.sized(size)) for size in (40, 128)] == [4800, 120]
    assert timeline.places(4096)["main > frame > load_level > decode_tile"] == 600
    frames = timeline.named("frame")
    assert len(frames) == 120 and timeline.named("load_level")[0].parent is frames[70]
    assert frames[70].end - frames[70].begin > 5 * sorted(frame.end - frame.begin for frame in frames)[60]
    assert recording.info["complete"]


def test_mute(lab, setup):
    program = lab.program(setup, ROOT / "bench/workloads/calls.c")
    recording = lab.record(program, 2000000, flags=["--mute"], expect=MUTING)
    assert recording.process.stdout == lab.ok(program, 2000000).stdout
    assert {"mix", "fold"} <= set(recording.info["muted"]) and recording.info["total"]["calls"] < 1000000


def test_max_depth(lab):
    recording = lab.record(lab.build(ROOT / "bench/workloads/calls.c", TRACE), 400, flags=["--max-depth=3"], expect=FILTERED)
    assert [len(recording.timeline.named(name)) for name in ("turn", "step", "mix")] == [100, 100, 0]


@pytest.mark.parametrize("setting", ["SPALL_ALLOC_MAP", "SPALL_ALLOC_COUNTER", "SPALL_ALLOC_GAUGES"])
def test_every_call_of_every_thread_with_a_switch_off(lab, setting):
    recording = lab.record(lab.build(ROOT / "bench/workloads/calls.c", TRACE), 40000, 3, env={setting: 0}, allow=UNMAPPED)
    assert Counter(" > ".join(span.parents) for span in recording.timeline.named("mix")) == {"work > turn > step": 30000}
