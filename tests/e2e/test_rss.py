"""Readings of RSS while a program waits, and the gaps where there are none."""
import re
import time

import pytest
from harness import COMMAND, LINK, Recording, wait_until
from messages import RING

MIB = 1 << 20
HELD = 64 * MIB
LONGER_THAN_A_GAP = 0.6


class Idle:
    def __init__(self, lab, *flags, wrapper=(), linked=False):
        self.lab = lab
        if linked:
            self.process = lab.start(lab.build("idle.c", *LINK), stdin=-1, env={"SPALL_ALLOC_OUTPUT": "out"})
        else:
            self.process = lab.start(COMMAND, "run", "-o", "out", *flags, "--", *wrapper, lab.build("idle.c"), stdin=-1)
        assert self.process.stdout.readline() == "ok\n"

    def do(self, *commands):
        for command in commands:
            self.process.stdin.write(command + "\n")
            self.process.stdin.flush()
            assert self.process.stdout.readline() == "ok\n"

    def memory(self, *flags, capture="out.capture"):
        return self.lab.json("report", capture, *flags).get("memory")

    def wait_for_rss(self, condition):
        wait_until(lambda: time.sleep(0.1) or ((memory := self.memory()) and condition(memory["readings"][-1]["rss"])))

    def end(self, **messages):
        self.lab.finish(self.process, "", **messages)
        assert self.process.returncode == 0
        return Recording(self.lab, "out")


def test_run_reads_rss_while_the_program_waits(lab):
    program = Idle(lab)
    program.do("allocate", "touch")
    program.wait_for_rss(lambda rss: rss > HELD)
    with open(f"/proc/{program.memory()['pid']}/status") as status:
        kernel = int(re.search(r"VmRSS:\s*(\d+)", status.read())[1]) << 10
    assert program.memory()["top"]["rss"] == pytest.approx(kernel, rel=0.02)
    lab.ok(COMMAND, "ctl", "out.capture", "snapshot", "-o", "copy")
    program.do("free")
    recording = program.end()
    assert program.memory(capture="copy.capture")["last"]["rss"] > HELD
    memory = program.memory()
    assert memory["top"]["requested"] == HELD and memory["last"]["rss"] < HELD / 4 and recording.info["complete"]

    data = bytearray((recording.capture / "rss").read_bytes())
    data[-10] ^= 1
    (recording.capture / "rss").write_bytes(data)
    assert "readings of RSS are damaged" in Recording(lab, "out").warnings
    # A capture with that file is still known as one of ours, which a later recording may delete.
    for _ in range(2):
        lab.record(lab.build("known.c"))


@pytest.mark.parametrize("wrapper", [["sh", "-c", 'sleep 0.2; exec "$0"'], ["unshare", "-Urpf", "--mount-proc"]],
                         ids=["exec", "pid_namespace"])
def test_run_finds_the_right_process(lab, wrapper):
    if lab.run(*wrapper, "true").returncode != 0:
        pytest.skip("this machine allows no namespaces")
    program = Idle(lab, "--ring=1MiB", wrapper=wrapper)
    program.do("allocate", "touch")
    program.wait_for_rss(lambda rss: rss > HELD)
    events = program.end(allow=RING).chrome["traceEvents"]
    (large,) = {event["pid"] for event in events if event["name"] == "RSS" and event["args"]["bytes"] > HELD}
    assert [event["args"]["name"] for event in events if event["name"] == "process_name" and event["pid"] == large] == ["idle"]


@pytest.mark.parametrize("flags, wrapper", [(["--paused"], []), ([], ["env", "SPALL_ALLOC_GAUGES=0"])], ids=["paused", "off"])
def test_run_takes_no_readings_that_are_not_wanted(lab, flags, wrapper):
    program = Idle(lab, *flags, wrapper=wrapper)
    program.do("allocate", "touch")
    time.sleep(0.3)
    memory = program.memory()
    assert not memory or memory["top"]["rss"] < HELD


@pytest.mark.parametrize("take, release", [("allocate", "free"), ("allocate", "realloc"), ("map", "unmap")])
def test_without_run_rss_is_read_after_a_large_release(lab, take, release):
    program = Idle(lab, linked=True)
    program.do(take, "touch", release)
    memory = program.memory()
    assert memory["top"]["rss"] > HELD and memory["last"]["rss"] < HELD / 4


def test_without_run_a_long_wait_is_a_gap(lab):
    program = Idle(lab, linked=True)
    program.do("allocate", "touch")
    time.sleep(LONGER_THAN_A_GAP)
    program.do("free")
    events = program.end().chrome["traceEvents"]
    memory = program.memory()
    (gap,) = [gap for gap in memory["gaps"] if gap["to_ns"] == memory["top"]["time_ns"]]
    before = max(reading["time_ns"] for reading in memory["readings"] if reading["time_ns"] < gap["to_ns"])
    assert gap["from_ns"] == before + 250e6
    assert "RSS unknown for" in lab.ok(COMMAND, "report", "out.capture").stdout
    assert {event["name"]: event["args"] for event in events if abs(event["ts"] * 1000 - gap["from_ns"]) < 1} == {
        "RSS": {"bytes": 0}, "RSS unknown": {"unknown": 1}}
