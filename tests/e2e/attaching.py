"""Starts tests/programs/attached.c, and attaches to it."""
import platform
import signal
import subprocess
from contextlib import contextmanager

import pytest
from harness import COMMAND, TARGET, TIME_LIMIT, Recording, check_recording_messages

CAN_ATTACH = not TARGET and platform.machine() == "x86_64"
needs_attach = pytest.mark.skipif(not CAN_ATTACH, reason="attach works only on x86-64")
JEMALLOC = ("-Wl,--no-as-needed", "-ljemalloc")
EARLIER_BLOCKS = "blocks from before the attach are not seen"


class Target:
    def __init__(self, lab, scenario="epoll", *flags, source="attached.c", wrapper=(), **options):
        self.lab = lab
        plugin = lab.build("attached_plugin.c", "-shared", "-fPIC", name="plugin.so")
        self.process = lab.start(*wrapper, lab.build(source, *flags), scenario, plugin, stdin=subprocess.PIPE, **options)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "ready\n"

    def do(self, commands):
        """Returns the last answer."""
        self.process.stdin.write(commands)
        self.process.stdin.flush()
        return [self.process.stdout.readline() for _ in commands][-1].strip()

    def finish(self):
        assert self.process.communicate(timeout=TIME_LIMIT) == ("ok\n", "") and self.process.returncode == 0

    def begin(self, *flags, name="out"):
        command = self.lab.start(COMMAND, "attach", self.pid, "--rate=1", "--timeout=100s", "-o", name, *flags)
        line = command.stderr.readline()
        assert f"attached to {self.pid};" in line, line
        return command

    @contextmanager
    def attached(self, *flags, name="out", ends_by=signal.SIGINT, expect=(), allow=()):
        command = self.begin(*flags, name=name)
        yield Recording(self.lab, name, command)
        if ends_by:
            command.send_signal(ends_by)
        command.summary = command.stderr.read()
        check_recording_messages(command.summary, [EARLIER_BLOCKS, *expect], allow)
        assert command.wait(TIME_LIMIT) == 0

    def refusal(self, *flags, command=(COMMAND,), **options):
        """The one line with which attach refuses."""
        result = self.lab.run(*command, "attach", self.pid, *flags, **options)
        assert result.returncode == 2 and len(result.stderr.splitlines()) == 1, result.stderr
        return result.stderr


def sites(recording, metric="allocated"):
    """Bytes by function."""
    rows = recording.lab.json("report", recording.capture, "--metric", metric, "--top=0")["rows"]
    return {name: sum(row["bytes"] for row in rows if row["name"] == name) for name in {row["name"] for row in rows}}
