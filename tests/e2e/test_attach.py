"""`attach`: what it records, what it leaves behind, and what it refuses."""
import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from attaching import CAN_ATTACH, JEMALLOC, Target, needs_attach, sites
from harness import BUILD, COMMAND, LIBRARY, LINK, ROOT, TIME_LIMIT, TRACE, Recording, wait_until

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
NOBODY = 65534


def footprint(pid):
    """What attach must leave as it was, apart from the library's own mappings."""
    status = Path(f"/proc/{pid}/status").read_text()
    maps = re.findall(r"(?m)^(\w+)-(\w+) (\S+) .*/(?:attached|libc\.so\.6)$", Path(f"/proc/{pid}/maps").read_text())
    access = {page: kind for start, end, kind in maps for page in range(int(start, 16), int(end, 16), 4096)}
    return sorted(os.listdir(f"/proc/{pid}/fd")), re.findall(r"(?m)^(?:Sig(?:Blk|Ign|Cgt)|Threads):.*", status), access


@needs_attach
@pytest.mark.parametrize("wait, flags, allocator", [
    ("epoll", ("-Wl,-z,lazy",), "libc.so"), ("deep", ("-Wl,-z,now,-z,relro", "-fno-plt", *JEMALLOC), "libjemalloc"),
    ("poll", ("-no-pie", "-fno-pie"), "attached")], ids=["lazy", "relro-jemalloc", "no-pie"])
def test_an_idle_process_is_recorded_exactly_and_left_as_it_was(lab, wait, flags, allocator):
    target = Target(lab, wait, *flags)
    target.do("kk")
    before = footprint(target.pid)
    with target.attached() as first:
        target.do("fkkkfslp")
    assert footprint(target.pid) == before and allocator in target.do("w")
    expected = {"keep_block": 3000, "use_saved_pointers": 2000, "use_lazy_reference": 3000, "plugin_allocate": 4000}
    assert expected.items() <= sites(first).items() and sites(first, "live")["keep_block"] == 2000
    assert first.info["complete"] and first.info["processes"][0]["ending"] == "closed" and first.spall.exists()
    # These blocks come back at the addresses of some that were freed unseen.
    target.do("fff")
    with target.attached(name="again", ends_by=signal.SIGTERM) as second:
        target.do("kkkfp")
    assert sites(second, "live")["keep_block"] == 2000 and sites(second)["plugin_allocate"] == 4000
    assert second.info["complete"]
    target.finish()


@needs_attach
@pytest.mark.parametrize("flags", [(), JEMALLOC], ids=["glibc", "jemalloc"])
def test_operator_new_is_counted_once(lab, flags):
    target = Target(lab, "", *flags, source="attached_new.cpp")
    with target.attached() as recording:
        target.do("nnn")
    target.do("n")
    target.finish()
    assert [sites(recording, metric)["make_widget()"] for metric in ("allocated", "live")] == [3 * 777, 777]


@needs_attach
def test_no_busy_program_is_harmed(lab):
    lab.ok(sys.executable, "-B", ROOT / "scripts/attach_stress.py", 1, env={"TEST_BUILD": BUILD})


@needs_attach
@pytest.mark.parametrize("scenario", ["state", "poll"])
def test_the_thread_restores_itself_if_its_tracer_dies_at_any_step(lab, scenario):
    target = Target(lab, scenario)
    killer = lab.build("kills_at_ptrace.c", "-shared", "-fPIC")
    for step in range(2, 100):
        result = lab.run(COMMAND, "attach", target.pid, "--no-export", "--for=1ms", "--timeout=100s", "-o", step,
                         env={"LD_PRELOAD": killer, "KILL_AT": step, "ASAN_OPTIONS": "verify_asan_link_order=0"})
        assert "was killed" in result.stderr and target.process.poll() is None, result.stderr
        if "attached to" in result.stderr:
            break
    assert 10 < step < 99
    target.finish()


@needs_attach
def test_a_sleep_is_interrupted_only_by_a_real_signal(lab):
    target = Target(lab, "sleeper")
    with target.attached(allow=["is empty"]):
        pass
    target.process.send_signal(signal.SIGUSR1)
    target.finish()


@needs_attach
def test_a_process_whose_main_thread_has_ended(lab):
    target = Target(lab, "leaderless")
    wait_until(lambda: "zombie" in Path(f"/proc/{target.pid}/status").read_text())
    with target.attached("--for=20ms", "--rate=auto", "--ring=1MiB", ends_by=None, allow=["is empty", "the ring"]) as recording:
        pass
    target.finish()
    assert recording.info["processes"][0]["ending"] == "closed"


@needs_attach
def test_compiled_in_hooks_are_traced_with_the_filters_of_run(lab):
    target = Target(lab, "epoll", TRACE)
    with target.attached("--only=keep_block", expect=["calls were left out"]) as recording:
        target.do("ksk")
    target.finish()
    assert [(row["name"], row["calls"]) for row in lab.json("calls", recording.capture)["rows"]] == [("keep_block", 2)]


@needs_attach
def test_a_forked_child_is_recorded_and_left_too(lab):
    target = Target(lab)
    with target.attached() as recording:
        target.do("kckk")
    assert "libc.so" in target.do("w")
    target.finish()
    assert [process["ending"] for process in recording.info["processes"]] == ["closed", "closed"]
    assert sites(recording)["keep_block"] == 3000 and recording.info["complete"]


@needs_attach
@pytest.mark.parametrize("command, end, status, expect", [
    ("e", "exit", 7, []), ("x", "exec", 0, ["started but not recorded"]), ("", "unknown", -9, ["killed or crashed"])])
def test_it_ends_with_the_program(lab, command, end, status, expect):
    target = Target(lab)
    with target.attached(ends_by=None, expect=expect) as recording:
        target.do("k")
        target.process.stdin.write(command)
        target.process.stdin.flush() if command else target.process.kill()
    target.process.communicate(timeout=TIME_LIMIT)
    assert (recording.info["processes"][0]["ending"], target.process.returncode) == (end, status)
    assert sites(recording)["keep_block"] == 1000


@needs_attach
def test_killing_the_command_ends_the_recording(lab):
    target = Target(lab)
    command = target.begin()
    target.do("k")
    os.killpg(command.pid, signal.SIGKILL)
    command.stderr.read()
    assert "libc.so" in target.do("w") and Recording(lab, "out").info["processes"][0]["ending"] == "closed"
    target.finish()


@needs_attach
def test_a_second_attach_is_refused_unless_the_first_is_dead(lab):
    target = Target(lab)
    first = target.begin(name="first")
    assert "being recorded already" in target.refusal("-o", "second") and not (lab.folder / "second.capture").exists()
    os.kill(int(Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().split()[0]), signal.SIGKILL)
    assert "only paused" in first.stderr.read() and first.wait() == 2
    with target.attached(name="second") as second:
        target.do("k")
    assert sites(second) == {"keep_block": 1000} and "libc.so" in target.do("w")
    assert Recording(lab, "first").info["processes"][0]["ending"] == "closed"
    target.finish()


@needs_attach
def test_a_process_that_has_the_library_already(lab):
    target = Target(lab, "epoll", *LINK)
    target.do("k")
    with target.attached() as recording:
        target.do("fkk")
    target.finish()
    assert sites(recording, "live") == {"keep_block": 2000}
    recorded = Target(lab, "epoll", *LINK, env={"SPALL_ALLOC_OUTPUT": "own"})
    assert re.search("being recorded already, to .*own.capture", recorded.refusal())


@needs_attach
def test_an_allocator_in_the_executable_is_named_as_unseen(lab):
    target = Target(lab, "epoll", "-Dkeep_block=je_malloc")
    with target.attached(expect=["such as jemalloc linked in"]):
        target.do("s")
    target.finish()


@needs_attach
def test_it_gives_up_where_no_thread_is_safe(lab):
    target = Target(lab, "never_safe")
    target.do("k")
    assert "no thread was found outside" in target.refusal("--timeout=100ms")
    target.finish()
    assert list(lab.folder.iterdir()) == []


@needs_attach
def test_processes_that_cannot_be_entered(lab):
    assert "statically linked" in Target(lab, "read", "-static").refusal()
    target = Target(lab, "threads")
    wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 1)
    target.process.send_signal(signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)
    assert "it is stopped" in target.refusal()
    target.pid = next(tid for tid in os.listdir(f"/proc/{target.pid}/task") if int(tid) != target.pid)
    assert f"a thread of process {target.process.pid}" in target.refusal()
    target.pid = 2**31 - 1
    assert "no such process" in target.refusal()
    assert list(lab.folder.iterdir()) == []


@needs_attach
def test_a_seccomp_filter_is_respected(lab):
    target = Target(lab)
    target.do("z")
    assert "--ignore-seccomp" in target.refusal()
    with target.attached("--ignore-seccomp"):
        target.do("k")
    target.finish()


@needs_attach
@needs_root
def test_a_process_of_another_user(lab):
    target = Target(lab)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        place = Path(name)
        shutil.copy(COMMAND, place)
        shutil.copy(LIBRARY, place / "libspall-alloc.so.0")
        command = (place / "spall-alloc",)
        target.do("u")
        assert re.search(r"uid 65534\) cannot use .*libspall-alloc", target.refusal(command=command))
        place.chmod(0o755)
        lab.folder.chmod(0o700)
        assert "give -o a folder" in target.refusal(command=command)
        assert "belongs to user" in target.refusal(command=command, user=NOBODY - 1)
        lab.ok(*command, "attach", target.pid, "--for=1ms", "-o", place / "out")
        assert lab.json("info", place / "out.capture")["complete"] and (place / "out.capture").stat().st_uid == 0
    target.finish()


@needs_attach
@needs_root
def test_a_process_in_another_mount_namespace(lab):
    if lab.run("unshare", "--mount", "true").returncode:
        pytest.skip("cannot make a mount namespace")
    (lab.folder / "private").mkdir()
    target = Target(lab, wrapper=("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none private && exec "$@"', "sh"))
    assert "another mount namespace" in target.refusal("-o", "private/out")
    with target.attached() as recording:
        target.do("k")
    target.finish()
    assert sites(recording) == {"keep_block": 1000}


@pytest.mark.parametrize("words, message", [
    ((), "needs the pid"), (("redis",), "bad pid 'redis'"), (("0",), "bad pid"), (("2147483647", "--for=0"), "bad --for"),
    (("2147483647", "--rate=x"), "bad --rate"), (("2147483647",), "no such process" if CAN_ATTACH else "only on x86-64")])
def test_bad_usage(lab, words, message):
    result = lab.run(COMMAND, "attach", *words)
    assert result.returncode == 2 and message in result.stderr
