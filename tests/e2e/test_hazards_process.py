"""Hazards of descriptors, processes, shutdown and death."""
import os
import pty
import random
import shutil
import signal
import struct
import time

import pytest
from harness import BUILD, COMMAND, LIBRARY, LINK, TRACE, Recording, wait_until
from messages import NO_TIMELINE, NOT_RECORDED, RUNNING

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def export_as_another_user(setup):
    """The messages of a linked program that has changed its user: it exports by itself, and can no longer read the capture."""
    return ["Permission denied", NO_TIMELINE] if setup.way_in == "linked" else []


def endings(recording):
    return [process["ending"] for process in recording.info["processes"]]


@pytest.mark.parametrize("scenario", ["lowest_numbers", "closes_all", "replaces_ours", "reuses_standard_error"])
def test_descriptors(lab, setup, scenario):
    timeline = lab.compare(setup, "descriptors.c", scenario).timeline
    assert timeline.places(77) == {f"main > {scenario} > busy_work": 20000 if scenario == "closes_all" else 10000}
    assert timeline.sized(1234) and (lab.folder / "own.txt").read_bytes() == b""


@pytest.mark.parametrize("limit, number", [(1024, 1023), (1024, 1022), (256, 254)])
def test_a_script_may_redirect_a_number_of_ours(lab, limit, number):
    script = f"exec {number}>own.txt; echo hello >&{number}; /bin/true; echo again >&{number}"
    recording = lab.record("prlimit", f"--nofile={limit}", "bash", "-c", script)
    assert recording.process.returncode == 0 and recording.info["complete"]
    assert (lab.folder / "own.txt").read_text() == "hello\nagain\n"


@pytest.mark.parametrize("closed", [[2], [0, 2]], ids=str)
def test_closed_standard_descriptors(lab, setup, closed):
    recording = lab.compare(setup, "descriptors.c", "lowest_numbers", preexec_fn=lambda: list(map(os.close, closed)))
    assert len(recording.timeline.sized(77)) == 10000 and (lab.folder / "own.txt").read_bytes() == b""


def test_standard_error_is_a_broken_pipe(lab, setup):
    reader, writer = os.pipe()
    os.close(reader)
    recording = lab.compare(setup, "allocator.c", "heavy", stderr=writer, env={"SPALL_ALLOC_MAX_SIZE": "64KiB"},
                            complete=False)
    assert recording.timeline.sized(77)


def test_fork_while_threads_allocate(lab, setup):
    recording = lab.compare(setup, "process.c", "fork_with_threads")
    assert recording.timeline.places(2001) == {"main > fork_with_threads > in_child": 20}
    assert {tuple(span.stack[:2]) for span in recording.timeline.sized(2001)} == {("in_child", "fork_with_threads")}
    assert len(recording.timeline.sized(2000)) == 1 and len(recording.timeline.sized(50)) == 512
    assert [(child["status"], child["samples"], child["frees"]) for child in recording.info["processes"][1:]] == [(3, 1, 1)] * 20


@pytest.mark.parametrize("moment", ["inside", "after"])
def test_a_child_unwinds_whatever_other_threads_were_doing(lab, moment):
    """The program holds a thread inside the unwinder, and calls _Fork either then or after the thread has left."""
    recording = lab.record(lab.build("fork_in_unwinder.c", "-Wl,-z,separate-code"), moment)
    assert (recording.process.returncode, recording.process.stdout) == (0, "done\n")
    assert recording.info["complete"] and recording.timeline.only(2001).stack[:3] == ["in_child", "fork_without_handlers", "main"]
    assert recording.timeline.only(2003).stack[0] == "allocate_without_tables" and len(recording.timeline.only(2003).stack) > 1


@pytest.mark.parametrize("attempt", range(2))
def test_children_that_skip_the_fork_handlers_have_whole_backtraces(lab, attempt):
    """Here _Fork races with threads that allocate."""
    recording = lab.record(lab.build("process.c"), "fork_with_threads", "without handlers")
    assert [span.stack[:2] for span in recording.timeline.sized(2001)] == [["in_child", "fork_with_threads"]] * 20


@pytest.mark.parametrize("scenario, chain", [
    ("bare_fork", "main > bare_fork > in_child"), ("raw_clone", "cloned > in_child"),
    ("virtual_fork", "main > in_child"), ("spawn", "main > in_child"), ("shell", "main > in_child"),
    ("change_folder", "main > change_folder > bare_fork > in_child")])
def test_children_are_followed(lab, setup, scenario, chain):
    recording = lab.compare(setup, "process.c", scenario,
                            expect="/bin/sh" if (scenario, setup.way_in) == ("shell", "linked") else ())
    timeline, first = recording.timeline, recording.info["processes"][0]["pid"]
    assert timeline.places(2001) == {chain: 1} and timeline.only(2001).pid != first
    assert [span.parents for span in timeline.sized(1234) if span.pid == first] == [["main"]]


def test_exec_self(lab, setup):
    recording = lab.compare(setup, "process.c", "exec_self")
    assert endings(recording) == ["exec", "exit"]
    assert recording.timeline.only(2002).pid != recording.timeline.only(2001).pid


def test_exec_with_an_empty_environment(lab, setup):
    recording = lab.compare(setup, "process.c", "exec_bare", complete=False,
                            expect=NOT_RECORDED if setup.way_in == "preloaded" else ())
    assert "not recorded" in recording.warnings and endings(recording) == ["exec"]
    recording.export()
    assert recording.timeline.sized(2002) and not recording.timeline.sized(2001)


@pytest.fixture
def wrapped(lab, setup):
    (lab.folder / "wrapper").write_text('#!/bin/sh\nexport WRAPPED=1\nexec "$@"\n')
    (lab.folder / "wrapper").chmod(0o755)
    return lab.compare(setup, "process.c", "in_child", wrapper=["./wrapper"]).timeline


def test_wrapper_script(wrapped, setup):
    assert wrapped.process_names[wrapped.only(2001).pid] == "process"
    assert len(wrapped.process_names) == 1 + (setup.way_in == "preloaded")


def test_a_shell_is_named_after_its_script(wrapped, setup):
    assert ("wrapper" in wrapped.process_names.values()) == (setup.way_in == "preloaded")


def test_only_the_first_process(lab):
    recording = lab.record(lab.build("process.c"), "shell", flags=["--no-follow"])
    assert len(recording.info["processes"]) == 1 and recording.info["complete"]
    assert len(lab.record(lab.build("process.c"), "bare_fork", flags=["--no-follow"]).info["processes"]) == 1


def test_a_child_with_another_output_records_by_itself(lab):
    lab.record("env", "SPALL_ALLOC_OUTPUT=inner", lab.build("known.c"), expect=NOT_RECORDED)
    assert len(Recording(lab, "inner").timeline.sized(4321)) == 3


def test_daemon(lab, setup):
    record = lab.record_linked if setup.way_in == "linked" else lab.record
    try:
        recording = record(lab.program(setup, "process.c"), "daemonise", expect=RUNNING)
        assert recording.process.returncode == 0
        wait_until(lambda: endings(Recording(lab, "out"))[1:] == ["running"])
        daemon = recording.info["processes"][1]["pid"]
        assert f"process (pid {daemon}): still running" in recording.warnings
    finally:
        (lab.folder / "stop").touch()
    wait_until(lambda: endings(Recording(lab, "out")) == ["exit", "exit"])
    if setup.way_in == "linked":
        wait_until(lambda: b"in_child" in recording.spall.read_bytes())
    else:
        recording.export()
    assert recording.timeline.places(2001) == {"main > daemonise > in_child": 1}


def test_run_names_the_processes_still_running(lab):
    recording = lab.record("sh", "-c", "mkfifo ready hold; (exec 2>&-; exec tee hold <ready >/dev/null) & exec 3>ready; "
                           "until [ -e out.capture/$!-1.image ]; do :; done; echo $!", expect=RUNNING, allow="only just started")
    os.kill(int(recording.process.stdout), signal.SIGKILL)
    assert f"(pid {recording.process.stdout.strip()}): still running" in recording.process.stderr


@needs_root
def test_change_of_user(lab, setup):
    recording = lab.compare(setup, "process.c", "change_user", allow=export_as_another_user(setup))
    recording.export()
    assert len(recording.timeline.sized(77)) == 10000


@needs_root
def test_a_child_that_cannot_record_is_announced(lab, setup):
    recording = lab.compare(setup, "process.c", "change_user_and_fork", complete=False,
                            expect="not recording", allow=["could not be recorded", *export_as_another_user(setup)])
    assert "1 process could not be recorded" in recording.warnings


@pytest.mark.parametrize("scenario", ["new_namespace", "own_state"])
def test_no_thread_child_or_signal_of_ours_shows(lab, setup, scenario):
    recording = lab.compare(setup, "process.c", scenario)
    assert len(recording.timeline.sized(77)) == 10000


def test_destructors_allocate(lab, setup):
    library = lab.build("plugin.c", "-shared", "-fPIC", "-DALLOCATES_AT_LOAD", name="libearly.so")
    timeline = lab.compare(setup, "language.cpp", "destructors", flags=("-Wl,--no-as-needed", library)).timeline
    for size in (6004, 6005, 6006):
        assert timeline.only(size).parent.name == "allocates_at_end::~allocates_at_end()"
    assert "at_load" in timeline.only(3100).stack and "at_unload" in timeline.only(3101).stack


@pytest.mark.parametrize("scenario, status", [("detached_threads", 4), ("exit_at_once", 5), ("exit_quickly", 6)])
def test_sudden_exits(lab, setup, scenario, status):
    recording = lab.compare(setup, "shutdown.c", scenario)
    (process,) = recording.info["processes"]
    assert process["status"] == status and process["threads"][0]["open_calls"] == [scenario, "main"]
    assert recording.timeline.places(8001) == {f"main > {scenario} > last_words": 1}


@pytest.mark.parametrize("scenario, name", [("aborts", "SIGABRT"), ("faults", "SIGSEGV")])
def test_crashes(lab, setup, scenario, name):
    recording = lab.compare(setup, "shutdown.c", scenario, complete=False, expect=name if setup.way_in == "preloaded" else ())
    shown = lab.ok(COMMAND, "info", "out.capture").stdout
    assert f"open at the end: {scenario} < main" in shown
    if setup.way_in == "linked":
        assert "unknown way" in shown
        recording.export()
    else:
        assert name in shown and name in recording.process.stderr
    assert len(recording.timeline.sized(77)) == 10000 and recording.timeline.sized(8001)


@pytest.mark.parametrize("seed", range(3))
def test_sigkill_of_the_group_loses_nothing_committed(lab, setup, seed):
    counts = lab.folder / "counts.bin"
    counts.write_bytes(bytes(32))
    launcher = [] if setup.way_in == "linked" else [COMMAND, "run", "--"]
    process = lab.start(*launcher, lab.program(setup, "shutdown.c"), "counts",
                        env={"SPALL_ALLOC_RATE": 1, "SPALL_ALLOC_OUTPUT": "out"})
    wait_until(lambda: all(struct.unpack("4q", counts.read_bytes())))
    time.sleep(random.Random(seed).uniform(0, 0.03))
    os.killpg(process.pid, signal.SIGKILL)
    lab.finish(process)
    wait_until(lambda: "running" not in endings(Recording(lab, "out")))

    recording = Recording(lab, "out")
    assert endings(recording) == ["unknown", "unknown"] and not recording.info["complete"]
    assert "damaged" not in recording.warnings and "truncated" not in recording.warnings
    threads = [thread for process in recording.info["processes"] for thread in process["threads"]]
    assert len(threads) == 4
    for thread, counted in zip(threads, struct.unpack("4q", counts.read_bytes())):
        assert counted <= thread["frees"] <= counted + 1 and "count_for_ever" in thread["open_calls"]


def start_waiting(lab, **options):
    process = lab.start(COMMAND, "run", "--rate=1", "-o", "out", "--", lab.build("shutdown.c", TRACE), "waits", **options)
    assert process.stdout.readline() == "ready\n"
    return process


def test_run_passes_signals_on(lab):
    process = start_waiting(lab)
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "got 10\n"
    process.terminate()
    assert lab.finish(process)[0] == "got 15\n" and process.returncode == 40
    assert Recording(lab, "out").timeline.sized(8001)


def test_run_exports_after_control_c(lab):
    controller, terminal = pty.openpty()
    process = start_waiting(lab, preexec_fn=lambda: (os.open(os.ttyname(terminal), os.O_RDWR),
                                                     signal.signal(signal.SIGINT, signal.SIG_DFL)))
    os.write(controller, b"\x03")
    lab.finish(process, expect="SIGINT")
    assert process.returncode == -signal.SIGINT
    assert Recording(lab, "out").timeline.places(8001) == {"main > waits": 1}


def test_a_recording_in_progress_is_left_alone(lab, setup):
    first = lab.start(lab.build("shutdown.c"), "waits",
                      env={"LD_PRELOAD": LIBRARY, "SPALL_ALLOC_OUTPUT": "out", "SPALL_ALLOC_RATE": 1})
    assert first.stdout.readline() == "ready\n"
    second = lab.compare(setup, "known.c", complete=False, expect="out-2.spall")
    assert "out.spall is still being written; recording to out-2.spall instead" in second.process.stderr
    first.terminate()
    lab.finish(first)
    assert Recording(lab, "out").timeline.sized(8001) and Recording(lab, "out-2").timeline.sized(4321)


def test_a_timer_does_not_fire_during_the_export(lab):
    shutil.copy(BUILD / "libspall-alloc.so.0", lab.folder)
    (lab.folder / "spall-alloc").write_text("#!/bin/sh\nsleep 0.6\ntouch exported\n")
    (lab.folder / "spall-alloc").chmod(0o755)
    program = lab.build("shutdown.c", f"-L{BUILD}", "-Wl,--no-as-needed", "-lspall-alloc")
    result = lab.record_linked(program, "timer_still_armed", env={"LD_LIBRARY_PATH": lab.folder}).process
    assert (result.returncode, result.stdout) == (0, "done\n") and (lab.folder / "exported").exists()


def test_a_shell_without_our_environment_is_announced(lab):
    recording = lab.record(lab.build("process.c"), "bare_shell", expect=NOT_RECORDED)
    assert not recording.info["complete"] and recording.warnings.endswith(": /bin/sh")


def test_a_capture_that_is_gone_does_not_stop_a_new_recording(lab):
    recording = lab.record_linked(lab.build("known.c", *LINK), env={"SPALL_ALLOC_CAPTURE": lab.folder / "gone.capture"})
    assert len(recording.timeline.sized(4321)) == 3
