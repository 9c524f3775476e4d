"""--mute, --keep-slow, --only, --skip, --min-duration and --max-depth."""
import shutil

import pytest
from harness import BUILD, COMMAND, LINK, TRACE, WORKLOADS
from messages import EMPTY, FILTERED, MUTING, NO_TIMELINE

MUTED = ["tiny", "tiny_caller", "tiny_inlined", "tiny_recursion"]
MUTE = {"SPALL_ALLOC_MUTE": 1}


def calls_of(lab):
    return {row["name"]: row["calls"] for row in lab.json("calls", "out.capture")["rows"]}


def check_muted(lab, recording):
    calls = calls_of(lab)
    assert recording.info["complete"] and recording.info["muted"] == MUTED
    assert all(1000 <= calls[name] < 100000 for name in MUTED) and (calls["steady"], calls["rare"]) == (4000, 8)
    assert {span.parent.name for span in recording.timeline.named("steady")} == {"hot_loop"}
    assert len(recording.timeline.sized(7001)) == 8
    assert all(span.parent.parent.name == "hot_loop" or span.parent.parent.name == "tiny_caller"
               for span in recording.timeline.sized(7001))
    assert all(span.stack[:3] == ["rare", "tiny_caller", "hot_loop"] for span in recording.timeline.sized(7001))
    assert recording.timeline.only(7002).parent.name == "hot"


def test_mute(lab, setup):
    recording = lab.compare(setup, "filtered.c", "hot", env=MUTE, expect=MUTING)
    check_muted(lab, recording)
    assert (lab.folder / "patched").exists()
    report = lab.json("report", "out.capture")
    assert report["complete"] and report["muted"] == MUTED and not lab.json("calls", "out.capture")["complete"]
    for text in (recording.process.stderr, *(lab.ok(COMMAND, word, "out.capture").stdout for word in ("report", "calls"))):
        assert "muted, and only the first calls were traced: " + ", ".join(MUTED) in text


@pytest.mark.parametrize("flags", [["-O0"], ["-fno-plt"], ["-no-pie", "-fno-pie"], ["-fcf-protection", "-Wl,-z,ibtplt"]],
                         ids=" ".join)
def test_mute_patches_each_kind_of_call(lab, flags):
    check_muted(lab, lab.record(lab.build("filtered.c", TRACE, *flags), "hot", flags=["--mute"], expect=MUTING))
    assert (lab.folder / "patched").exists()


def test_mute_where_code_cannot_be_changed(lab):
    recording = lab.record(lab.build("filtered.c", TRACE), "hot_without_writable_code", flags=["--mute"],
                           expect=[MUTING, "would not let its code be changed"])
    check_muted(lab, recording)
    assert (lab.folder / "unchanged").exists() and "would not let its code be changed" in recording.info["notes"][0]


def test_mute_leaves_writable_code_writable(lab):
    assert lab.record(lab.build("filtered.c", TRACE), "hot_with_writable_code", flags=["--mute"],
                      expect=MUTING).process.returncode == 0
    assert (lab.folder / "patched").exists()


def test_a_forked_child_inherits_what_is_muted(lab):
    recording = lab.record(lab.build("filtered.c", TRACE), "hot_then_forks", flags=["--mute"], expect=MUTING)
    assert recording.info["processes"][1]["calls"] == 1 + 2000 + 4
    (recording.capture / f"{recording.info['processes'][0]['pid']}-0.image").unlink()
    assert lab.json("info", "out.capture")["muted"] == MUTED[:3]


def test_mute_is_suggested_only_where_it_would_help(lab):
    program = lab.build(WORKLOADS / "calls.c", TRACE)
    assert "--mute" not in lab.record(program, 1000).process.stderr
    assert "--mute" not in lab.record(program, 2000000, flags=["--mute"], expect=MUTING).process.stderr
    # Whether it helps depends on how long the run took, so the rule is checked against that.
    recording = lab.record(program, 2000000, flags=["--max-spall-size=1MiB"], expect="--max-spall-size")
    assert ("--mute" in recording.process.stderr) == (recording.info["duration_ns"] < 2000002 * 30 / 0.2)


def frame_times(recording):
    return [int(line) for line in recording.process.stdout.split()]


def test_keep_slow(lab, setup):
    record = lab.record_linked if setup.way_in == "linked" else lab.record
    recording = record(lab.program(setup, "filtered.c"), "frames", env={"SPALL_ALLOC_KEEP_SLOW": " frame : 50 ms"},
                       expect=FILTERED)
    kept = recording.timeline.named("frame")
    assert recording.info["complete"] and all(span.end - span.begin > 49.9e6 for span in kept)
    assert 2 <= len(kept) <= sum(time > 49900 for time in frame_times(recording))
    slow = [span.parent.parent for span in recording.timeline.named("wait_for_disk")]
    assert [sum(span.parent.parent is frame for span in recording.timeline.named("tiny")) for frame in slow] == [20001, 11]
    assert recording.timeline.places(7004) == {"frame > work > wait_for_disk": 2}
    assert recording.timeline.places(7003) == {"": 200 - len(kept), "frame > work": len(kept)}
    assert recording.timeline.places(7005) == {"": 200}
    assert f"the {200 - len(kept)} of its 200 calls that took under 50.0 ms" in recording.warnings
    assert recording.info["size"] < 200000 + 125000 * len(kept)


def test_keep_slow_survives_a_kill(lab):
    recording = lab.record(lab.build("filtered.c", TRACE), "frames", "kill", flags=["--keep-slow=frame:50ms"],
                           expect=[FILTERED, "SIGKILL"], allow="only its last part")
    assert "damaged" not in recording.warnings
    assert recording.info["processes"][0]["threads"][0]["open_calls"][-2:] == ["work", "frame"]
    assert len(recording.timeline.sized(7003)) == 200
    assert recording.timeline.places(7004) == {"frame > work > wait_for_disk": 2}
    assert lab.json("report", "out.capture", "--metric=live", "--function=work")["total"]["count"] == 0


@pytest.mark.parametrize("name, place", [("tick", "tick > work"), ("tu?n", "turn > step > work")])
def test_keep_slow_by_a_scope_or_a_manual_span(lab, name, place):
    recording = lab.record(lab.build("filtered.c", TRACE, "-DWITH_API", *LINK), "named_spans",
                           flags=[f"--keep-slow={name}:50ms"], expect=FILTERED)
    assert recording.timeline.places(7004) == {"": 1, f"{place} > wait_for_disk": 1} and not recording.timeline.named("round")
    assert recording.timeline.places(7001).get("turn > rare", 0) >= (name != "tick")


def test_skip_keeps_manual_spans_paired(lab):
    recording = lab.record(lab.build("filtered.c", TRACE, "-DWITH_API", *LINK), "named_spans",
                           flags=["--skip=step, tiny*", "--skip", "begin_turn,tick"], expect=FILTERED)
    assert recording.timeline.places(7001) == {"main > named_spans > round > turn > rare": 3}
    assert set(calls_of(lab)) == {"main", "named_spans", "round", "turn", "work", "wait_for_disk", "rare"}


def test_only(lab):
    recording = lab.record(lab.build("filtered.c", TRACE), "hot", flags=["--only=rare,steady"], expect=FILTERED)
    assert calls_of(lab) == {"rare": 8, "steady": 4000} and recording.timeline.places(7001) == {"rare": 8}


def test_cpp_names(lab):
    (lab.folder / "game.cpp").write_text("""namespace game { struct World {
        __attribute__((noinline)) int step(int, char) { return 1; } }; }
        int main() { return game::World().step(1, 2) - 1; }""")
    program = lab.build(lab.folder / "game.cpp", TRACE)
    for pattern in ("step", "game::World::step", "*::step", "game::World::step(int, char)"):
        lab.record(program, flags=[f"--only={pattern}"], expect=FILTERED)
        assert calls_of(lab) == {"game::World::step(int, char)": 1}
    assert "a name that no call or scope had" in lab.record(program, flags=["--keep-slow=tep:1ms"],
                                                            expect=[FILTERED, EMPTY]).process.stderr


def test_min_duration(lab):
    recording = lab.record(lab.build("filtered.c", TRACE), "frames", flags=["--min-duration=50ms"], expect=FILTERED,
                           env={"SPALL_ALLOC_WAITS": 0})  # the size of the waits depends on the machine
    assert all(span.end - span.begin > 49.9e6 for span in recording.timeline.spans if span.name[0] != "[")
    assert recording.timeline.places(7004) == {"main > frames > frame > work > wait_for_disk": 2}
    assert len(recording.timeline.sized(7003)) == 200 and recording.info["size"] < 100000


def test_max_depth(lab):
    recording = lab.record(lab.build("filtered.c", TRACE), "frames", flags=["--max-depth=3"], expect=FILTERED)
    assert calls_of(lab) == {"main": 1, "frames": 1, "frame": 200}
    assert recording.timeline.places(7003) == {"main > frames > frame": 200}
    assert recording.timeline.places(7005) == {"main > frames": 200}


def test_max_depth_in_an_inlined_recursion(lab):
    recording = lab.record(lab.build("filtered.c", TRACE, "-O3"), "inlined_recursion", flags=["--max-depth=3", "--skip=absent"],
                           expect=FILTERED)
    assert recording.timeline.places(7006) == {"main > inlined_recursion > descend": 18}
    assert "those of absent, a name that no call or scope had" in recording.warnings


def test_names_need_the_command(lab):
    shutil.copy(BUILD / "libspall-alloc.so.0", lab.folder)
    program = lab.build("filtered.c", TRACE, f"-L{BUILD}", "-Wl,--no-as-needed", "-lspall-alloc")
    recording = lab.record_linked(program, "frames", env={"LD_LIBRARY_PATH": lab.folder, "SPALL_ALLOC_ONLY": "frame"},
                                  expect=["match no name", NO_TIMELINE])
    assert recording.process.returncode == 0 and recording.process.stderr.count("match no name") == 1
    assert not recording.info["complete"] and recording.info["total"]["samples"] > 400


@pytest.mark.parametrize("flags, cause", [
    (["--keep-slow=frame"], "FUNCTION:TIME"), (["--keep-slow=Game::frame"], "FUNCTION:TIME"),
    (["--keep-slow=frame:"], "FUNCTION:TIME"), (["--keep-slow=:5ms"], "names no function"),
    (["--keep-slow=frame:soon"], "16.6ms"), (["--skip=" + "x" * 2000], "1023 bytes"),
    (["--only=a", "--keep-slow=b:1ms"], "cannot be used together"), (["--max-depth=-1"], "--max-depth"),
    (["--keep-slow=frame:5ms, load:1s"], "one time for all"),
    (["--ring=1k"], "64KiB"), (["--ring=1M", "--max-size=1M"], "twice its size")], ids=lambda value: str(value)[:30])
def test_bad_settings(lab, flags, cause):
    result = lab.record("true", flags=flags, expect=cause).process
    assert result.returncode == 125 and cause in result.stderr and result.stderr.count("\n") == 1
