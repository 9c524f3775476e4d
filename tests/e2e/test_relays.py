"""Recordings whose work passes from one process to the next: reading them meanwhile, and who exports at the end."""
import os
import subprocess
import time

import pytest
from control import Server, counts
from harness import COMMAND, LIBRARY, Recording, wait_until
from messages import EMPTY, NOT_RECORDED, RING, RUNNING


def start_relay(lab, scenario):
    process = lab.start(COMMAND, "run", "--rate=1", "--ring=256KiB", "-o", "out", "--", lab.build("relay.c"), scenario)
    wait_until(lambda: (lab.folder / "out.capture/manifest").exists() and any(lab.folder.glob("out.capture/*.ring")))
    return process


def unexpected_warnings(info):
    return [warning for warning in info["warnings"]
            if not any(words in warning for words in ("the ring", "still running", "likewise", "is empty"))]


def test_an_export_does_not_seal_a_relay_of_forks(lab):
    try:
        process = start_relay(lab, "by_fork")
        process.wait()
        for _ in range(10):
            assert "still running" in lab.ok(COMMAND, "export", "out.capture", "-o", "early.spall").stderr
    finally:
        (lab.folder / "stop").touch()
    lab.finish(process, allow=[RUNNING, RING, EMPTY, "likewise"])
    assert not unexpected_warnings(Recording(lab, "out").info) and counts(lab)[1002] == 1


def test_a_program_that_is_starting_is_not_taken_for_unrecorded(lab):
    process = start_relay(lab, "by_exec")
    for _ in range(15):
        info = lab.json("info", "out.capture")
        assert not unexpected_warnings(info) and "still running" in str(info["warnings"])
        lab.ok(COMMAND, "ctl", "out.capture", "snapshot", "--no-export", "-o", "copy")
        assert all(warning.startswith("only just started") for warning in unexpected_warnings(Recording(lab, "copy").info))
    (lab.folder / "stop").touch()
    assert process.wait() == 0


@pytest.mark.parametrize("children", [0, 1, 8], ids=["during the first export", "parent not reaped", "together"])
def test_the_last_process_exports(lab, children):
    process = lab.start(lab.build("relay.c"), "leave_children", children, stdin=subprocess.PIPE,
                        env={"LD_PRELOAD": LIBRARY, "SPALL_ALLOC_RATE": 1, "SPALL_ALLOC_OUTPUT": "out"})
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    summaries = lab.finish(process, "", allow=[RUNNING, "likewise"])[1].count("allocation samples")
    assert len(Recording(lab, "out").timeline.sized(1003)) == max(children, 1) and summaries == 2


@pytest.mark.parametrize("way", ["record", "record_linked"])
def test_a_child_on_its_way_out_is_not_still_running(lab, way):
    recording = getattr(lab, way)(lab.build("relay.c"), "leave_a_large_child", env={"LD_PRELOAD": LIBRARY})
    assert "from 2 processes" in recording.process.stderr and "warning" not in recording.process.stderr


def test_a_snapshot_owns_up_to_a_program_that_was_just_missed(lab):
    server = Server(lab)
    server.do("unseen", "snapshot 0")
    assert "not recorded" in Recording(lab, "out").warnings
    copy = Recording(lab, "own")
    assert not copy.info["complete"] and "not recorded" in copy.warnings and "/bin/true" in copy.warnings
    server.end(expect=NOT_RECORDED)


@pytest.mark.parametrize("before", [(COMMAND, "run", "--"), ("env", f"LD_PRELOAD={LIBRARY}", "env")], ids=["first", "exec"])
def test_a_program_that_loads_slowly(lab, before):
    """A program gets one second to load the library. If the machine is too busy to check within that time, this tries again."""
    program = lab.build("relay.c", "-DLOADS_SLOWLY")

    def checked_in_time():
        (lab.folder / "stop").unlink(missing_ok=True)
        name, start = f"out{len(lab.started)}", time.monotonic()
        process = lab.start(*before, program, "by_exec", env={"SPALL_ALLOC_OUTPUT": name})
        if before[0] == COMMAND:
            wait_until(lambda: any(path.stat().st_size for path in lab.folder.glob(f"{name}.capture/manifest")))
        else:
            wait_until(lambda: os.path.realpath(f"/proc/{process.pid}/exe") == str(program))
        warnings = Recording(lab, name).warnings
        is_in_time = time.monotonic() - start < 1
        (lab.folder / "stop").touch()
        assert process.wait() == 0
        assert not is_in_time or ("still running" in warnings and "not recorded" not in warnings)
        return is_in_time
    wait_until(checked_in_time)
