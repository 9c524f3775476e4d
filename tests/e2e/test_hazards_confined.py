"""Hazards of programs that another tool watches, or that confine themselves."""
import os
import re

import pytest
from harness import COMMAND, LINK, TRACE
from messages import program_lines

AS_ROOT = [] if os.geteuid() == 0 else ["--map-root-user"]
# The sanitizers of some compilers cannot cope with all the randomisation of recent kernels.
FIXED_LAYOUT = ("setarch", "-R")
BEFORE_LIBC = "before recording could start"


@pytest.mark.parametrize("flags", [[], ["--ring=1MiB"], ["--min-duration=1us"]], ids=" ".join)
def test_tsan_finds_no_race_of_ours(lab, flags):
    program = lab.build("confined.c", "-fsanitize=thread", TRACE)
    recording = lab.record(*FIXED_LAYOUT, program, "race_free", flags=["--no-export", *flags], allow=[BEFORE_LIBC, "left out"])
    assert recording.process.returncode == 0 and program_lines(recording.process.stderr) == []
    assert recording.info["total"]["frees"] >= 30000


def test_tsan_still_finds_the_programs_own_race(lab):
    program = lab.build("confined.c", "-fsanitize=thread", TRACE)
    process = lab.start(COMMAND, "run", "--rate=1", "--no-export", "--", *FIXED_LAYOUT, program, "racy")
    _, report = process.communicate()
    assert process.returncode == 66 and set(re.findall(r"SUMMARY: ThreadSanitizer: data race .* in (\w+)", report)) == {"race"}


def test_mlockall_under_the_usual_limit(lab):
    # Root ignores the limit, unless it gives up that capability.
    wrapper = ["prlimit", "--memlock=8388608", *(["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else [])]
    # glibc reserves 64 MiB for each further arena.
    settings = {"MALLOC_ARENA_MAX": 1}
    program = lab.build("confined.c", TRACE)
    plain_kib = int(lab.ok(*wrapper, program, "lock_memory", env=settings).stdout)
    recording = lab.record(*wrapper, program, "lock_memory", env=settings, flags=["--no-export"])
    assert recording.process.returncode == 0, recording.process.stdout
    assert int(recording.process.stdout) - plain_kib < 1536
    assert recording.info["complete"] and recording.info["total"]["frees"] > 80000


@pytest.mark.parametrize("fork", [[], ["--fork"]], ids=["exec", "fork"])
def test_the_programs_own_child_is_process_1_of_a_new_pid_namespace(lab, fork):
    command = ["unshare", *AS_ROOT, "--pid", *fork, "sh", "-c", "sh -c 'echo $$; /bin/echo hi'; exit 3"]
    plain = lab.run(*command)
    recording = lab.record(*command)
    assert (recording.process.returncode, recording.process.stdout) == (3, plain.stdout)
    assert plain.stdout == ("2\nhi\n" if fork else "1\nhi\n") and recording.info["complete"]


@pytest.mark.parametrize("scenario, settings", [
    (["confined.c", "race_free"], {"SPALL_ALLOC_RATE": 1, "SPALL_ALLOC_EXPORT": 0}), (["../../examples/arena.c"], {})],
    ids=["recording", "idle"])
def test_the_library_starts_no_process(lab, scenario, settings):
    source, *arguments = scenario
    lab.ok("strace", "-f", "-o", "calls", "-e", "trace=process", lab.build(source, *LINK), *arguments, env=settings)
    calls = (lab.folder / "calls").read_text().splitlines()
    assert any("exit_group" in call for call in calls)
    assert [call for call in calls if re.search(r"(clone3?|fork)\(", call) and "CLONE_THREAD" not in call] == []


def test_a_debugger_that_follows_children_reaches_main(lab):
    result = lab.run("gdb", "-nx", "-batch", "-ex", "set startup-with-shell off", "-ex", "set follow-fork-mode child",
                     "-ex", "set environment SPALL_ALLOC_RATE=1", "-ex", "break race_free", "-ex", "run", "-ex", "kill",
                     "--args", lab.build("confined.c", *LINK), "race_free")
    assert "Breakpoint 1, race_free" in result.stdout and "inferior 2" not in result.stdout, result.stdout
    assert len(list(lab.folder.glob("confined-*.capture"))) == 1
