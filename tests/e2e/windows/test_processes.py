"""Threads, children, the ways to end, and the files of a capture."""
import re
import shutil
import subprocess

import pytest
from harness import COMMAND, TRACE, Recording
from messages import RING
from wine import EXPORT_LINE, SETTINGS, windows_path


def program(lab):
    return lab.build("windows/process.c", TRACE)


@pytest.mark.parametrize("scenario", ["terminated", "crashes"])
def test_the_capture_survives(lab, scenario):
    assert lab.record(program(lab), scenario).process.returncode not in (0, 99)
    timeline = lab.read().timeline
    assert len(timeline.sized(77)) == 10000 and timeline.places(6001) == {f"main > {scenario}": 1}


@pytest.mark.parametrize("attempt", range(8))
def test_exit_among_busy_threads(lab, attempt):
    recording = lab.record(program(lab), "exits_among_threads", flags=["--no-export"])
    assert recording.process.returncode == 0x45 and recording.info["total"]["samples"] > 20000
    assert recording.info["processes"][0]["status"] == 0x12345 and recording.info["complete"], recording.warnings


def test_threads_that_outlast_the_recording_do_not_damage_it(lab):
    lab.ok(program(lab), "quits_among_threads", env={"SPALL_ALLOC_RATE": 1, "SPALL_ALLOC_EXPORT": 0})
    recording = Recording(lab, "out")
    assert recording.info["total"]["samples"] >= 20000 and recording.info["complete"], recording.warnings


def test_an_exit_by_the_last_thread(lab):
    recording = lab.record(program(lab), "last_thread_ends")
    assert recording.process.returncode == 4 and recording.timeline.only(6001)


def test_short_threads_share_buffers_and_keep_their_names(lab):
    recording = lab.record(program(lab), "many_threads")
    assert recording.timeline.places(6003) == {"brief": 500} and len(recording.info["processes"][0]["threads"]) == 501
    assert "größe" in lab.ok(COMMAND, "report", recording.capture, "--by=thread", "--top=600").stdout
    assert sum(path.stat().st_size for path in recording.capture.iterdir()) < 1 << 20


@pytest.mark.parametrize("flags, children", [([], 3), (["--no-follow"], 0)])
def test_children_join_the_capture(lab, flags, children):
    recording = lab.record(program(lab), "parent", flags=flags)
    assert len({span.pid for span in recording.timeline.sized(6004)}) == children
    assert sorted(path.name for path in lab.folder.iterdir()) == ["out.capture", "out.spall"]


def test_a_ring_keeps_the_end_and_the_live_blocks(lab):
    recording = lab.record(program(lab), "long_run", flags=["--ring", "256KiB"], expect=RING)
    assert recording.timeline.places(6001) == {"main > long_run": 1}
    assert lab.json("report", recording.capture, "--metric", "live")["total"]["bytes"] >= 6005
    assert sum(path.stat().st_size for path in recording.capture.iterdir()) < 600 << 10


def test_the_size_limit_stops_the_recording_and_keeps_what_it_has(lab):
    recording = lab.record(program(lab), "long_run", flags=["--max-size", "256KiB"], expect=["size limit", "was full"])
    assert recording.process.returncode == 0 and len(recording.timeline.sized(77)) > 5000
    assert len(recording.info["warnings"]) == 1


def test_paths_outside_ascii(lab):
    folder = lab.folder / "größe 游戏 d'été"
    folder.mkdir()
    copy = shutil.copy(program(lab), folder / "spiel-ü.exe")
    lab.record(copy, "child", env={"SPALL_ALLOC_OUTPUT": windows_path(folder / "%n")})
    assert Recording(lab, f"{folder.name}/spiel-ü").timeline.places(6004) == {"main > child": 1}


def test_a_path_longer_than_260_characters(lab):
    name = "/".join(["a" * 100] * 3)
    (lab.folder / name).mkdir(parents=True)
    assert lab.record(program(lab), "child", name=f"{name}/out").timeline.only(6004)


def test_an_earlier_recording_becomes_old_and_a_running_one_is_left_alone(lab):
    lab.record(program(lab), "child")
    running = lab.start(program(lab), "waits_for_input", env={"SPALL_ALLOC_OUTPUT": "out"}, stdin=subprocess.PIPE)
    assert running.stdout.readline() == "ready\n"
    lab.record(program(lab), "child", expect="is still being written")
    running.communicate("\n")
    assert sorted(path.name for path in lab.folder.iterdir()) == [
        "out-2.capture", "out-2.spall", "out.capture", "out.capture.old", "out.spall.old"]


@pytest.mark.parametrize("name, cause", [("missing\\out", "No such file"), ("a?b", "does not allow"), ("NUL", "a device"),
                                         ("at-12:30", "does not allow")])
def test_a_bad_output_is_explained_and_the_program_runs(lab, name, cause):
    lab.ok(program(lab), "child", env={"SPALL_ALLOC_OUTPUT": name}, expect=cause)
    assert not list(lab.folder.iterdir())


def test_native_auto_renames_the_capture_that_is_being_written(lab):
    lab.ok(lab.build("native_auto.c", TRACE), "first.spall", "second.spall", env={"SPALL_ALLOC_RATE": 1})
    assert sorted(path.name for path in lab.folder.iterdir()) == [
        "first.capture", "first.spall", "second.capture", "second.spall"]
    for number, name in enumerate(["first", "second"], 1):
        timeline = Recording(lab, name).timeline
        assert {span.tid for span in timeline.named("traced")} == {0, 4000 + number}
        assert timeline.places(53) == {"worker > zone": 1} and timeline.places(52) == {"worker > manual": 1, "": 1}


def test_the_command_at_exit_has_the_timelines_limit(lab):
    result = lab.run(program(lab), "child", env={"SPALL_ALLOC_OUTPUT": "out", "SPALL_ALLOC_MAX_SPALL_SIZE": "1MiB"})
    assert re.fullmatch(EXPORT_LINE, result.stderr)[1] == (
        f"export '{lab.folder}/out.capture' -o '{lab.folder}/out.spall' --max-spall-size 1048576")


@pytest.mark.parametrize("setting", [setting for setting in SETTINGS if setting.needs != "NOTHING"], ids=lambda s: s.variable)
def test_a_setting_that_windows_lacks_gets_one_line(lab, setting):
    value = {"keep-slow": "frame:1ms"}.get(setting.flag, "child" if setting.kind.value_name else 1)
    result = lab.run(program(lab), "parent", env={"SPALL_ALLOC_OUTPUT": "out", "SPALL_ALLOC_EXPORT": 0, setting.variable: value})
    (line,) = result.stderr.splitlines()
    assert setting.variable in line and "Windows" in line
    assert len(lab.read().timeline.sized(6004)) == 3


def test_keep_slow_works_on_a_scope(lab):
    recording = lab.record(lab.build("api.c", TRACE), "annotations", flags=["--keep-slow", "physics:1ns"],
                           expect="matches scopes", allow="left out")
    assert [span.parents for span in recording.timeline.named("make_node")] == [["physics"]] * 3
