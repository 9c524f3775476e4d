"""`attach` with --trace and --leaks."""
import os
import re
import signal
import sys
from pathlib import Path

import pytest
from attaching import Target, needs_attach, sites
from harness import BUILD, ROOT, wait_until

pytestmark = needs_attach
PATCHED = "--trace patched"


def code(pid):
    """The bytes of the program's and libc's code."""
    ranges = re.findall(r"(?m)^(\w+)-(\w+) r.xp .*/(?:attached|libc\.so\.6)$", Path(f"/proc/{pid}/maps").read_text())
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return b"".join(os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16)) for start, end in ranges)


def calls(recording):
    return {row["name"]: row["calls"] for row in recording.lab.json("calls", recording.capture, "--top=0")["rows"]}


def test_calls_are_traced_and_the_code_is_put_back(lab):
    target = Target(lab)
    original = code(target.pid)
    assert "keep_block" in target.refusal("--trace=keep_blok")
    with target.attached("--trace=*,*@plugin*", allow=[PATCHED]) as first:
        assert code(target.pid) != original
        target.do("kkpp")
    assert code(target.pid) == original
    # The calls that were open have no beginning, and are left out.
    assert {"keep_block": 2, "use_plugin": 2, "plugin_allocate": 2}.items() <= calls(first).items()
    assert "main" not in calls(first) and sites(first)["keep_block"] == 2000 and first.info["complete"]
    target.do("kp")
    with target.attached("--trace=use_*", name="again", allow=[PATCHED]) as second:
        target.do("kps")
    assert calls(second) == {"use_plugin": 1, "use_saved_pointers": 1} and code(target.pid) == original
    target.finish()


def test_the_patches_of_a_killed_attach_are_removed_by_the_next(lab):
    target = Target(lab)
    original = code(target.pid)
    first = target.begin("--trace=*", "--no-export", name="first")
    os.kill(int(Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().split()[0]), signal.SIGKILL)
    first.wait()
    with target.attached("--trace=keep_block", allow=[PATCHED]) as second:
        target.do("ks")
    assert calls(second) == {"keep_block": 1} and code(target.pid) == original
    target.finish()


@pytest.mark.parametrize("flags", [(), ("--no-follow",)], ids=["followed", "not-followed"])
def test_a_forked_child_loses_its_patches_too(lab, flags):
    target = Target(lab)
    original = code(target.pid)
    children = Path(f"/proc/{target.pid}/task/{target.pid}/children")
    with target.attached("--trace=keep_block", *flags, allow=[PATCHED]) as recording:
        target.do("kck")
    wait_until(children.read_text)
    assert code(children.read_text().strip()) == original and calls(recording) == {"keep_block": 1 if flags else 2}
    target.finish()


def test_muting_ends_with_its_recording(lab):
    target = Target(lab)
    with target.attached("--trace=count_up", "--mute", expect=["muted"]):
        target.do("t")
    with target.attached("--trace=count_up", name="again") as second:
        target.do("t")
    assert calls(second) == {"count_up": 50000}
    target.finish()


def test_no_busy_program_is_harmed(lab):
    lab.ok(sys.executable, "-B", ROOT / "scripts/attach_stress.py", 1, "--flag=--trace=*", "--program=threads",
           "--program=handlers", env={"TEST_BUILD": BUILD})


@pytest.mark.parametrize("exits", [False, True], ids=["left", "exits"])
def test_lost_blocks_are_found(lab, exits):
    target = Target(lab)
    target.do("ko")
    with target.attached("--leaks", ends_by=None if exits else signal.SIGINT, allow=["lost", "lose_block"]) as recording:
        target.do("kooohk")
        if exits:
            target.finish()
    # A block that only an earlier block points to is not lost.
    assert sites(recording, "lost") == {"lose_block": 3 * 5000} and sites(recording, "live")["hold_block"] == 6000


def test_a_leak_from_before_the_attach_is_not_denied(lab):
    target = Target(lab)
    target.do("ko")
    with target.attached("--leaks", expect=["no block that was recorded since the attach was found lost"]):
        target.do("hk")
