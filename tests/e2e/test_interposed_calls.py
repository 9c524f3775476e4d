"""The calls that the library interposes are passed on as they were, and none of their effects is lost."""
import errno
import platform

import pytest
from harness import LIBRARY, ROOT, TARGET, TRACE
from messages import EMPTY, FILTERED, MUTING, NOT_RECORDED, RUNNING

KILLED = "was killed"
on_the_host = pytest.mark.skipif(bool(TARGET), reason="it needs the host's programs or system calls")


def tracer(lab):
    return lab.build("counting_tracer.c", TRACE, "-shared", "-fPIC", name="libtracer.so")


@pytest.mark.parametrize("flags, allow", [
    ([], []), (["--mute"], [MUTING]), (["--skip=tiny", "--mute"], [FILTERED, MUTING]), (["--only=many_calls"], [FILTERED]),
    (["--max-depth=1"], [FILTERED]), (["--min-duration=1s"], [FILTERED]), (["--paused"], ["paused", EMPTY]),
    (["--no-follow"], [])])
def test_a_tracer_in_a_library_gets_every_call(lab, flags, allow):
    program = lab.build("interposed.c", TRACE, tracer(lab))
    recording = lab.record(program, "traced", flags=flags, allow=allow)
    assert recording.process.stdout == lab.ok(program, "traced").stdout
    assert recording.process.stdout.count("10005 enters") == 2
    assert flags or len(recording.timeline.named("tiny")) == 15000


def test_a_preloaded_tracer_gets_every_call_while_nothing_is_recorded(lab):
    program = lab.build("interposed.c", TRACE)
    alone = lab.ok(program, "traced", env={"LD_PRELOAD": tracer(lab)}).stdout
    assert "10005 enters" in alone
    assert lab.ok(program, "traced", env={"LD_PRELOAD": f"{LIBRARY} {tracer(lab)}"}).stdout == alone


@on_the_host
def test_a_failed_daemon_call_does_not_end_the_recording(lab):
    recording = lab.record(lab.build("interposed.c"), "failed_daemon", expect=KILLED)
    assert len(recording.timeline.sized(1234)) == 1
    alone = lab.record_linked(lab.build("interposed.c"), "failed_daemon", env={"LD_PRELOAD": LIBRARY}, name="alone")
    assert alone.info["total"]["bytes"] >= 1234 and "unknown way" in alone.warnings


def test_daemons_parent_exits_whatever_a_fork_handler_leaves_in_errno(lab):
    recording = lab.record_linked(lab.build("interposed.c"), "daemon_beside_handler",
                                  env={"LD_PRELOAD": LIBRARY, "SPALL_ALLOC_EXPORT": 0}, allow=RUNNING)
    assert [process["status"] for process in recording.info["processes"]] == [0, 0]


def test_thread_names_survive_a_kill(lab):
    timeline = lab.record(lab.build("interposed.c"), "names", expect=KILLED).timeline
    marks = [timeline.only(size) for size in range(1000, 1004)]
    assert [timeline.thread_names[mark.pid, mark.tid] for mark in marks] == ["the process", "by itself", "by prctl", "by another"]


@on_the_host
@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 is older than glibc 2.15")
def test_each_version_of_posix_spawn_keeps_its_behaviour(lab):
    (lab.folder / "script").write_text("exit 0\n")
    (lab.folder / "script").chmod(0o755)
    program = lab.build("interposed.c")
    recording = lab.record(program, "spawn_versions")
    assert recording.process.stdout == lab.ok(program, "spawn_versions").stdout == f"0 0 {errno.ENOEXEC} {errno.ENOEXEC} "
    assert len(recording.info["processes"]) == 3


def test_pidfd_spawn_is_found_only_where_libc_has_it(lab):
    program = lab.build("interposed.c")
    assert lab.record(program, "look_for_pidfd").process.stdout == lab.ok(program, "look_for_pidfd").stdout


@on_the_host
def test_a_child_of_pidfd_spawn_is_not_lost_in_silence(lab):
    libraries = []
    if lab.ok(lab.build("interposed.c"), "look_for_pidfd").stdout == "0 0 0\n":
        versions = f"-Wl,--version-script={ROOT}/tests/programs/pidfd_spawn.map"
        libraries = ["-Wl,--no-as-needed",
                     lab.build("pidfd_spawn.c", "-shared", "-fPIC", "-Wl,-Bsymbolic", versions, name="libpidfd.so")]
    recording = lab.record(lab.build("interposed.c", *libraries), "spawn_with_pidfd", expect=NOT_RECORDED)
    assert "/bin/false" in recording.warnings and "true" not in recording.warnings
    assert [process["name"] for process in recording.info["processes"]] == ["interposed", "true"]


@on_the_host
@pytest.mark.parametrize("words, result, starts_shell", [
    ("$(echo a)", "a", True), ("\"'`echo b`\"", "'b", True), ("'$(c)'", "$(c)", False), ("$((1+2))", "3", False)])
def test_the_shell_of_wordexp_is_not_lost_in_silence(lab, words, result, starts_shell):
    recording = lab.record(lab.build("interposed.c"), "expand", words, expect=[NOT_RECORDED] * starts_shell)
    assert recording.process.stdout == result + "\n" and recording.info["complete"] != starts_shell


@on_the_host
def test_an_exception_under_llvms_unwinder_ends_inlined_calls(lab, libcxx_flags):
    program = lab.build("language.cpp", TRACE, *libcxx_flags, compiler="clang")
    timeline = lab.record(program, "inlined_exceptions", rate=0).timeline
    catcher = ["main", "inlined_exceptions()", "inlined_catcher(int)"]
    assert [span.parents for span in timeline.named("after_catch()")] == [catcher] * 200
