"""A child that carries on after its parent has ended takes over the parent's blocks."""
import csv
import io
import subprocess

import pytest
from harness import COMMAND, LINK, TIME_LIMIT
from messages import RING, RUNNING

MIB = 1 << 20
KILLED = "ended in an unknown way"


def record(lab, scenario, flags=(), allow=(), **options):
    """Returns when the daemon has ended too, since that holds the output pipes."""
    return lab.record(lab.build("daemon.c", *LINK), scenario, flags=["--no-export", *flags],
                      allow=[RUNNING, "only just started", *allow], **options)


def peak_and_live(lab, capture="out.capture"):
    """In whole MiB, which leaves out libc's own blocks."""
    totals = lab.json("report", capture)["totals"]
    return totals["peak"]["bytes"] // MIB, totals["live"]["bytes"] // MIB


def rows(lab):
    return list(csv.DictReader(io.StringIO(lab.ok(COMMAND, "export", "out.capture", "--format=csv", "-o", "-").stdout)))


def unfreed(lab):
    """The sizes in MiB of the large blocks of every kind that were never freed."""
    return sorted(int(row["size"]) // MIB for row in rows(lab) if int(row["size"]) >= MIB and not row["lifetime_ns"])


@pytest.mark.parametrize("scenario", ["plain", "raw_fork", "libc_daemon", "double_fork", "parent_frees", "child_frees_first",
                                      "reallocs", "several", "execs", "killed"])
def test_a_daemon_takes_over_the_blocks(lab, scenario):
    record(lab, scenario, allow=[KILLED] * (scenario == "killed"))
    assert peak_and_live(lab) == (80, 0)
    assert unfreed(lab) == []


def test_a_daemon_leaks_what_only_its_parent_freed(lab):
    record(lab, "leaks")
    assert peak_and_live(lab) == (80, 50)
    assert unfreed(lab) == [4, 8, 50]


def test_a_child_that_only_execs_leaks_nothing(lab):
    record(lab, "only_execs")
    assert peak_and_live(lab) == (50, 0)


@pytest.mark.parametrize("scenario", ["stays", "stays_until_killed"])
def test_a_parent_that_stays_keeps_its_blocks(lab, scenario):
    record(lab, scenario, allow=[KILLED] * (scenario != "stays"))
    assert peak_and_live(lab) == (80, 50)
    assert unfreed(lab) == [4, 8, 50]
    assert [row["size"] for row in rows(lab) if row["type"] == "[mmap]"] == [str(8 * MIB)]


def test_each_process_has_its_own_curve(lab):
    recording = record(lab, "plain")
    parent, child = recording.info["processes"]
    assert child["parent_pid"] == parent["pid"]
    curves = {parent["pid"]: [], child["pid"]: []}
    for event in recording.chrome["traceEvents"]:
        if event["name"] == "live heap":
            curves[event["pid"]].append(event["args"]["bytes"] // MIB)
    assert list(curves.values()) == [[50, 0], [50, 80, 50, 0]]
    lab.ok(COMMAND, "check", "out.capture", "--max-peak=81MiB", "--max-live=1MiB")


def test_run_says_that_a_daemon_is_still_running(lab):
    process = lab.start(COMMAND, "run", "--rate=1", "-o", "out", lab.build("daemon.c", *LINK), "lingers", stdin=subprocess.PIPE)
    assert process.wait(TIME_LIMIT) == 0
    lab.finish(process, expect=["still running in the background", "only the recording so far"])


def test_sampled_blocks_are_taken_over(lab):
    record(lab, "small_blocks", rate="64KiB", env={"SPALL_ALLOC_SEED": 1})
    totals = lab.json("report", "out.capture")["totals"]
    assert totals["live"]["samples"] == 0
    assert totals["peak"]["bytes"] == pytest.approx(80 * MIB + 20000 * 1000, rel=0.05)


def test_a_snapshot_of_a_daemon(lab):
    record(lab, "snapshots")
    assert peak_and_live(lab, "copy.capture") == (80, 0)


@pytest.mark.parametrize("ring", ["128KiB", "400KiB"])
def test_a_ring_keeps_a_daemons_inherited_blocks(lab, ring):
    recording = record(lab, "long_running", [f"--ring={ring}"], allow=[RING])
    assert "has dropped the events" in recording.warnings
    assert peak_and_live(lab) == (80, 0)
    assert unfreed(lab) == []


def test_a_ring_does_not_count_a_workers_copy(lab):
    recording = record(lab, "long_workers", ["--ring=400KiB"], allow=[RING])
    assert "has dropped the events" in recording.warnings
    assert peak_and_live(lab) == (50, 50)
