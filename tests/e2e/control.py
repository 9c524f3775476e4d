"""Runs tests/programs/server.c, a stand-in for a long-running server, and sends it commands."""
import os
import signal
import subprocess

from harness import COMMAND, LINK, TRACE, Recording, wait_until

OUTER_CALLS = "main > serve > serving > manual"


class Server:
    def __init__(self, lab, *flags, rate=1, env=None):
        self.lab = lab
        self.process = lab.start(COMMAND, "run", f"--rate={rate}", "--seed=1", "-o", "out", *flags, "--",
                                 lab.build("server.c", TRACE, *LINK), stdin=subprocess.PIPE, env=env)
        self.do("nothing")

    def do(self, *lines, answer="ok\n"):
        for line in lines:
            self.process.stdin.write(line + "\n")
            self.process.stdin.flush()
            assert self.process.stdout.readline() == answer

    def ctl(self, *words):
        return self.lab.ok(COMMAND, "ctl", "out.capture", *words).stderr

    def end(self, expect=(), allow=()):
        self.stderr = self.lab.finish(self.process, "", expect, allow)[1]
        assert self.process.returncode == 0, self.stderr
        return Recording(self.lab, "out")

    def kill(self, expect=(), allow=()):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.lab.finish(self.process, expect=expect, allow=allow)
        wait_until(lambda: self.lab.json("info", "out.capture")["processes"][-1]["ending"] != "running")
        return Recording(self.lab, "out")


def counts(lab, metric="allocated", name="out", *flags):
    report = lab.json("report", f"{name}.capture", "--by=size", f"--metric={metric}", *flags)
    assert "damaged" not in str(report["warnings"]) and "truncated" not in str(report["warnings"])
    return {row["size"]: row["count"] for row in report["rows"] if row["size"] in range(1000, 1010) or row["size"] == 333}
