"""`run` names addresses while the program runs. Whatever happens to that work, the timeline is that of `export`."""
import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import COMMAND, TARGET, Recording, wait_until

pytestmark = pytest.mark.skipif(bool(TARGET), reason="the emulator has threads and a /proc of its own")
# The exporter waits for a free processor, and for the tests there must always be one.
SEEMS_IDLE = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"]), "sh", "-c",
              'mount --bind loadavg /proc/loadavg && mount -t tmpfs none /sys/fs/cgroup && exec "$@"', "sh"]


def is_gone(pid):
    return not Path(f"/proc/{pid}").exists()


class Run:
    def __init__(self, lab, runnable=1, arguments=()):
        (lab.folder / "loadavg").write_text(f"0.00 0.00 0.00 {runnable}/100 1\n")
        if len(os.sched_getaffinity(0)) < 2 or lab.run(*SEEMS_IDLE, "true").returncode:
            pytest.skip("needs two processors and a mount namespace")
        self.lab, self.program = lab, Path(shutil.copy(lab.build("pausing.c"), lab.folder))
        self.process = lab.start(*SEEMS_IDLE, COMMAND, "run", "--rate=1", "-o", "out", self.program, *arguments,
                                 stdin=subprocess.PIPE)
        self.pid = int(self.process.stdout.readline())
        wait_until(self.others)
        (self.exporter,) = self.others()

    def others(self):
        found = []
        for status in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{self.process.pid}\n".encode() in status.read_bytes():
                    found.append(int(status.parent.name))
        return [pid for pid in found if pid != self.pid]

    def has_read_program(self):
        return str(self.program) in Path(f"/proc/{self.exporter}/maps").read_text()

    def hurry(self):
        """On a busy machine an idle thread hardly runs. Returns whether one was found."""
        for thread in map(int, os.listdir(f"/proc/{self.exporter}/task")):
            with contextlib.suppress(ProcessLookupError):
                if os.sched_getscheduler(thread) == os.SCHED_IDLE:
                    try:
                        os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))
                    except PermissionError:
                        pytest.skip("needs the privilege to raise a priority")
                    return True
        return False

    def wait_for_naming(self):
        # Each thread lives only briefly, so look often.
        wait_until(lambda: any(self.hurry() for _ in range(1000)))
        wait_until(lambda: self.hurry() is not None and self.has_read_program())

    def unnamed_bytes(self):
        sizes = [0]
        for descriptor in Path(f"/proc/{self.exporter}/fd").iterdir():
            with contextlib.suppress(OSError):
                if os.readlink(descriptor).startswith(f"{self.lab.folder}/#"):
                    sizes.append(descriptor.stat().st_size)
        return max(sizes)

    def end(self, **messages):
        return self.end_as_a_later_export(**messages).timeline

    def end_as_a_later_export(self, **messages):
        self.lab.finish(self.process, "\n", **messages)
        assert self.process.returncode == 7 and is_gone(self.exporter)
        recording = Recording(self.lab, "out")
        written = recording.spall.read_bytes()
        (recording.capture / "names").unlink()
        recording.export()
        assert recording.spall.read_bytes() == written
        return recording


# A sanitizer would report the crash.
@pytest.mark.parametrize("trouble", ["none", "killed", "stopped", "signals for the program"]
                         + ["crashed"] * ("asan" not in str(COMMAND)))
def test_the_timeline_is_that_of_a_later_export(lab, trouble):
    run = Run(lab)
    run.wait_for_naming()
    numbers = {"killed": [signal.SIGKILL], "crashed": [signal.SIGSEGV], "stopped": [signal.SIGSTOP],
               "signals for the program": [signal.SIGTERM, signal.SIGINT]}
    for number in numbers.get(trouble, []):
        os.kill(run.exporter, number)
    timeline = run.end()
    assert timeline.only(16).name == "alloc pair" and timeline.only(1002).stack[:2] == ["after", "main"]


def test_a_binary_that_changes_meanwhile_is_read_again(lab):
    run = Run(lab)
    run.wait_for_naming()
    # The new file has the same build id, and other names.
    lab.ok("objcopy", "--strip-debug", "--redefine-sym=before=renamed", run.program, "other")
    # With a name left, the old file is not copied into the capture.
    os.link(run.program, lab.folder / "kept")
    os.rename(lab.folder / "other", run.program)
    assert run.end().only(16).stack[0] == "renamed"


def test_a_busy_machine_gets_no_early_work(lab):
    run = Run(lab, runnable=100000)
    status = Path(f"/proc/{run.exporter}/status")
    wait_until(lambda: int(status.read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0]) > 10)
    assert not run.has_read_program()
    assert run.end().only(16).name == "alloc pair"


def test_the_exporter_ends_with_run(lab):
    run = Run(lab, runnable=100000)
    run.process.kill()
    # This returns when every process that has the pipes has ended. The program ends with its input.
    assert run.process.communicate("\n", timeout=60) == ("", "")


def test_a_large_timeline_gets_its_pages_early_and_under_no_name(lab):
    if shutil.disk_usage(lab.folder).free < 4 << 30:
        pytest.skip("the exporter leaves a small disk to the program")
    run = Run(lab, arguments=[500000])
    wait_until(lambda: any(run.hurry() for _ in range(100)) is not None and run.unnamed_bytes() > 0)
    assert not list(lab.folder.glob("out.spall*"))
    assert run.end_as_a_later_export().info["total"]["samples"] > 500000
