"""spall_alloc.h and spall_native_auto.h."""
import re
import shutil

import pytest
from harness import BUILD, LINK, PROGRAMS, ROOT, TRACE, Recording, Setup


def api_program(lab, setup=Setup("gcc", "glibc", "linked")):
    return lab.build("api.c", TRACE, *LINK, *setup.libraries, "-lm", compiler=setup.compiler)


def test_samples_have_their_fields_and_need_no_file(lab, setup):
    result = lab.ok(api_program(lab, setup), "fields")
    assert result.stdout.splitlines() == [
        "node 48 task", "int 100 -", "Particle 33 -", "unknown 5 -",
        "inlined_maker api.c 1", "make_node api.c 0", "fields api.c 0", "main api.c 0", "done"]
    assert result.stderr == "" and not list(lab.folder.iterdir())


@pytest.mark.parametrize("scenario", ["cumulative", "threads", "limit", "float_state"])
def test_profile(lab, scenario):
    assert lab.ok(api_program(lab), scenario).stdout == "done\n"


def test_frames_are_named_by_offset_without_the_command(lab):
    shutil.copy(BUILD / "libspall-alloc.so.0", lab.folder)
    program = lab.build("api.c", f"-L{BUILD}", "-lspall-alloc", "-lm")
    result = lab.ok(program, "fields", env={"LD_LIBRARY_PATH": lab.folder}, expect="cannot run")
    assert re.fullmatch(r"api\+0x[0-9a-f]+ \? 0", result.stdout.splitlines()[4])
    assert result.stderr.count("\n") == 1 and "cannot run the spall-alloc command" in result.stderr


@pytest.mark.parametrize("rate", [0, 0.2, 1])
def test_profile_and_recording_keep_their_own_rates(lab, rate):
    recording = lab.record_linked(api_program(lab), "two_rates", rate=rate, env={"SPALL_ALLOC_SEED": 3},
                                  expect="the rate was 0" if rate == 0 else ())
    samples, estimate = map(int, recording.process.stdout.split()[:2])
    assert 850 < samples < 1080 and 9000 < estimate < 11000
    on_timeline = recording.timeline.sized(77)
    assert len(on_timeline) == {0: samples, 0.2: pytest.approx(2770, abs=150), 1: 10000}[rate]
    assert sum(float(span.fields["weight"]) for span in on_timeline) == pytest.approx(10000, rel=0.1)


@pytest.mark.parametrize("traced", [True, False])
def test_scopes_tasks_and_names(lab, traced):
    program = api_program(lab) if traced else lab.build("api.c", *LINK, "-lm")
    timeline = lab.record_linked(program, "annotations").timeline
    assert not any(span.name.startswith("~") for span in timeline.spans)
    outer = "main > annotations > " if traced else ""
    assert timeline.places(48) == {outer + "frame > physics" + (" > make_node > inlined_maker" if traced else ""): 3}
    assert timeline.places(32) == {outer + "frame": 2}
    assert timeline.places(33) == {outer[:-3]: 1}
    assert timeline.sized(48)[0].args.startswith("size=48; type=node; weight=1; task=0xabc; site=inlined_maker (api.c:")
    job = timeline.only(31)
    assert job.parent.name == "job" and timeline.thread_names[job.pid, job.tid] == 'worker "one" with a long name'
    assert list(timeline.process_names.values()) == ["the game"]


def test_steering_from_several_threads(lab, setup):
    recording = lab.record_linked(api_program(lab, setup), "contend")
    assert (recording.process.returncode, recording.process.stdout) == (0, "done\n")
    assert len(recording.timeline.sized(42)) == 900 and len(recording.timeline.sized(43)) == 1500
    assert recording.info["complete"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language", [["-std=c99"], ["-x", "c++", "-std=c++11"]], ids=["c99", "c++11"])
@pytest.mark.parametrize("disabled", [False, True])
def test_headers_are_strictly_clean(lab, compiler, language, disabled):
    if "c++" in language:
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    lab.ok(compiler, *language, "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", TRACE, f"-I{ROOT}/include",
           PROGRAMS / "headers.c", *(["-DSPALL_ALLOC_DISABLE"] if disabled else LINK), "-o", "headers")
    assert lab.ok("./headers").stdout == ("0 0\n" if disabled else "1 1\n")
    assert ("spall_" in lab.ok("nm", "headers").stdout) != disabled


def native_auto(lab, compiler="gcc"):
    return lab.build("native_auto.c", TRACE, *LINK, compiler=compiler)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_native_auto_program(lab, compiler):
    result = lab.ok(native_auto(lab, compiler), "first.spall", "second.spall", env={"SPALL_ALLOC_RATE": 1})
    assert result.stdout == "0\n0\n"
    assert sorted(path.name for path in lab.folder.iterdir()) == [
        "first.capture", "first.spall", "second.capture", "second.spall"]
    for number, name in enumerate(["first", "second"], 1):
        recording = Recording(lab, name)
        timeline = recording.timeline
        assert {span.tid for span in timeline.named("traced")} == {0, 4000 + number}
        assert not timeline.named("hidden") and timeline.named("manual")[0].args == "level=3"
        assert timeline.places(52) == {"worker > manual": 1, "": 1}
        assert timeline.places(53) == {"worker > zone": 1} and timeline.places(54) == {"worker": 1}
        assert recording.info["complete"]


def test_native_auto_needs_no_variable(lab):
    lab.ok(native_auto(lab), "profile.spall")
    assert len(Recording(lab, "profile").timeline.named("traced")) == 2


def test_native_auto_yields_to_run(lab):
    recording = lab.record(native_auto(lab), "own.spall", expect="takes the place of")
    assert "takes the place of own.spall" in recording.process.stderr
    assert len(recording.timeline.named("traced")) == 2


def test_native_auto_reports_an_unwritable_path(lab):
    result = lab.run(native_auto(lab), "missing/own.spall")
    assert result.returncode == 3
    assert result.stderr == "spall-alloc: cannot write missing/own.spall: No such file or directory; not recording\n"


def test_example_prints_a_named_sample(lab):
    lines = lab.ok(lab.build(ROOT / "examples/fetch_profile.c", *LINK), env={"SPALL_ALLOC_SEED": 1}).stdout.splitlines()
    assert int(lines[0].split()[-2]) == pytest.approx(4_800_000, rel=0.1)
    assert lines[1].startswith("  Node build_list (") and lines[2].startswith("  from main (")
