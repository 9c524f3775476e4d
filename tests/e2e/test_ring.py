"""--ring, for one process and for many."""
import json
import os
from contextlib import suppress

import pytest
from control import OUTER_CALLS, Server, counts
from harness import COMMAND, Recording, wait_until
from messages import EMPTY, RING, RUNNING, UNMAPPED

MIB = 1 << 20
# Without root, the server's "setuid" command makes the capture read-only instead, and the export cannot save names in it.
READ_ONLY = [] if os.geteuid() == 0 else ["Permission denied"]


def disk_use(lab):
    total = 0
    for path in (lab.folder / "out.capture").iterdir():
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


@pytest.mark.parametrize("size, ending, env", [(64 << 10, "end", {}), (1 << 20, "kill", {}),
                                               (1 << 20, "end", {"SPALL_ALLOC_MAP": 0})],
                         ids=["smallest", "killed", "unmapped"])
def test_ring(lab, size, ending, env):
    server = Server(lab, f"--ring={size}", env=env)
    server.do("keep 30 1001", "keep 20 1002", "others 0 65536")
    if size > 64 << 10:
        server.do("thread 0 1003", "keep 20 1002", "free 20")
    for _ in range(20):
        server.do("churn 10000 1004")
        assert disk_use(lab) <= 2 * size
    late = 10 if size > 64 << 10 else 0
    server.do(f"free {5 + late}", "churn 100 1005")
    server.ctl("snapshot", "-o", "copy")
    recording = server.kill() if ending == "kill" else server.end(expect=[RING, UNMAPPED] if env else RING)
    assert ("may not be in the snapshot" in Recording(lab, "copy").warnings) == bool(env)
    for name in ("out",) if env else ("out", "copy"):
        allocated = counts(lab, "allocated", name)
        assert set(allocated) == {1004, 1005} and allocated[1005] == 100 and 0.45 * size < 25 * allocated[1004] < 2.5 * size
        assert counts(lab, "live", name) == {1001: 30, 1002: 15}
        assert counts(lab, "peak", name) == {1001: 30, 1002: 20, 1004: 1} | ({1003: 10} if late else {})
    report = lab.json("report", "out.capture", "--metric=live")
    assert report["rows"][0]["name"] == "keep" and not report["complete"] and "ring" in str(report["warnings"])
    assert report["mappings"]["total"]["bytes"] == 2 * 65536 and report["pools"][0]["total"]["bytes"] == 55
    recording.export()
    assert set(recording.timeline.places(1004)) == {f"{OUTER_CALLS} > obey > churn > churn_once"}
    assert not recording.timeline.sized(1001)
    early = lab.run(COMMAND, "report", "out.capture", "--to", f"{recording.info['kept_from_ns'] - 1}ns")
    assert early.returncode == 2 and "has dropped" in early.stderr
    assert min(span.begin for span in recording.timeline.spans) == recording.info["kept_from_ns"] > 0


def test_a_ring_that_never_fills_is_complete(lab):
    server = Server(lab, "--ring=16MiB")
    server.do("churn 10000 1001")
    assert server.end().info["complete"] and counts(lab) == {1001: 10000}
    assert lab.record("true", expect=EMPTY).info["complete"] and lab.record("true", expect=EMPTY).info["complete"]
    assert not (lab.folder / "out-2.capture").exists()


def test_a_ring_with_frees_across_threads(lab):
    server = Server(lab, "--ring=512KiB")
    server.do("swap 100000")
    server.end(expect=RING)
    assert counts(lab, "live") == {333: 64, 1009: 3} and counts(lab, "peak")[333] <= 64 + 3


@pytest.mark.parametrize("action", ["setuid", "close", "fork"])
def test_a_ring_goes_on(lab, action):
    server = Server(lab, "--ring=128KiB", "--max-size=1MiB")
    server.do("churn 20000 1001", action, "keep 3 1002", "churn 50000 1003", "churn 5 1004")
    lab.finish(server.process, "", expect=RING, allow=READ_ONLY)
    (lab.folder / "out.capture").chmod(0o700)
    assert counts(lab)[1004] == 5 and counts(lab, "live") == {1002: 3}


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-100])],
                         ids=["missing", "cut"])
def test_a_damaged_ring(lab, damage):
    server = Server(lab, "--ring=128KiB")
    server.do("keep 3 1001", "churn 50000 1002")
    files = sorted(server.end(expect=RING).capture.glob("*.ring"))
    assert len(files) == 3
    for path in files:
        data = path.read_bytes()
        damage(path)
        assert "damaged" in str(lab.json("info", "out.capture")["warnings"])
        path.write_bytes(data)


def test_our_descriptors_stay_under_1024(lab):
    listed = lab.record("ls", "/proc/self/fd", flags=["--ring=1MiB"]).process.stdout
    ours = set(map(int, listed.split())) - set(map(int, lab.ok("ls", "/proc/self/fd").stdout.split()))
    assert len(ours) == 5 and 100 < min(ours) == max(ours) - 4 and max(ours) < 1024


def only_ring_warnings(info):
    return all("the ring" in warning or "still running" in warning or "likewise" in warning for warning in info["warnings"])


@pytest.mark.parametrize("env", [{}, {"SPALL_ALLOC_MAP": 0}], ids=["mapped", "unmapped"])
def test_ended_processes_leave_the_ring(lab, env):
    server = Server(lab, "--ring=1MiB", env=env)
    server.do("keep 30 1001", "requests 10 1002")
    lab.ok(COMMAND, "export", "out.capture", "-o", "early.spall")
    for _ in range(30):
        server.do("requests 10 1003")
        assert disk_use(lab) <= 2 * MIB
    server.do("requests 5 1004")
    server.ctl("snapshot", "-o", "copy")
    info = server.end(expect=[RING, UNMAPPED] if env else RING).info
    assert only_ring_warnings(info) and not info["complete"], info["warnings"]
    assert info["dropped_processes"] + len(info["processes"]) == 1 + 315 and disk_use(lab) > 0.9 * MIB
    # The requests come one after another, so the ring must keep the latest ones, whole.
    children = info["processes"][1:]
    assert [child["calls"] for child in children] == [children[0]["calls"]] * len(children)
    assert 0 < info["kept_from_ns"] < children[0]["start_ns"]
    for name in ("out",) if env else ("out", "copy"):
        assert counts(lab, "allocated", name) == {1001: 30, 1003: 20 * (len(children) - 5), 1004: 100}
        assert counts(lab, "live", name) == {1001: 30}
    assert "missing" not in Recording(lab, "copy").warnings
    early = lab.run(COMMAND, "report", "out.capture", "--to", f"{info['kept_from_ns'] - 1}ns")
    assert early.returncode == 2 and "has dropped" in early.stderr


def test_reading_while_processes_are_dropped(lab):
    server = Server(lab, "--ring=512KiB")
    server.do("keep 30 1001", "requests 0 1002")
    dropped = 0
    while dropped < 2000:
        info = lab.json("info", "out.capture")
        assert only_ring_warnings(info), info["warnings"]
        dropped = info["dropped_processes"]
    server.kill()
    assert counts(lab, "live")[1001] == 30


def test_a_script_can_start_programs_for_ever(lab):
    script = "i=0; while [ $i -lt 800 ]; do /bin/true; i=$((i + 1)); done"
    info = lab.record("sh", "-c", script, flags=["--ring=128KiB", "--max-size=600KiB", "--no-export"], expect=RING).info
    assert only_ring_warnings(info) and disk_use(lab) <= 256 << 10, info["warnings"]
    assert info["dropped_processes"] + len(info["processes"]) == 801 and info["processes"][-1]["name"] == "true"


@pytest.mark.parametrize("rounds", [["all 20000"] * 12, [f"one 100000 {turn % 4}" for turn in range(16)]],
                         ids=["together", "in turn"])
def test_workers_share_the_ring(lab, rounds):
    server = Server(lab, "--ring=2MiB", "--no-export")
    server.do(*["worker 0 1001"] * 4)
    for line in rounds:
        server.do(line)
        assert disk_use(lab) <= 4 * MIB
    assert counts(lab, "live") == {1001: 12}
    # Each worker keeps at least two of its three segments, each a thirteenth of the space, at about 25 bytes a sample.
    shares = [process["samples"] for process in lab.json("info", "out.capture")["processes"][1:]]
    assert len(shares) == 4 and min(shares) > 0.6 * 2 * 4 * MIB / 13 / 25
    server.kill()


def test_the_end_of_a_crashed_process_is_kept_longest(lab):
    server = Server(lab, "--ring=1MiB")
    server.do("crash 200000 1001", "churn 300000 1002")
    crashed = lab.json("info", "out.capture")["processes"][1]
    assert crashed["threads"][0]["open_calls"][0] == "in_child" and counts(lab)[1002] > 10000 and disk_use(lab) <= 2 * MIB
    server.do("requests 100 1003")
    assert 1001 not in counts(lab) and only_ring_warnings(server.end(expect=RING).info)


def test_a_crowd_of_children_does_not_stop_a_ring(lab):
    server = Server(lab, "--ring=128KiB", "--max-size=600KiB", "--no-export")
    for number in range(40):
        server.do("worker 0 1001", f"one 1 {number}")
    server.do("churn 30000 1003", "churn 5 1004")
    warnings = Recording(lab, "out").warnings
    assert "could not be recorded" in warnings and "nothing after" not in warnings and counts(lab)[1004] == 5
    server.kill(expect="not recording")


def test_children_that_cannot_record_take_no_room(lab):
    server = Server(lab, "--ring=128KiB", "--max-size=512KiB")
    server.do("setuid", "requests 200 1001", "churn 20000 1002", "churn 5 1003")
    lab.finish(server.process, "", expect=[RING, "not recording", "could not be recorded"], allow=READ_ONLY)
    (lab.folder / "out.capture").chmod(0o700)
    assert counts(lab)[1003] == 5 and counts(lab)[1002] > 2000


def test_a_window_that_one_process_has_dropped(lab):
    server = Server(lab, "--ring=256KiB")
    server.do("keep 1 1001", "fork", "churn 100000 1002")
    edge = server.end(expect=RING).info["kept_from_ns"]
    for command in (["report"], ["export", "-o", "window.pb.gz"]):
        refusal = lab.run(COMMAND, *command, "out.capture", f"--to={edge - 1}ns")
        assert refusal.returncode == 2 and "has dropped" in refusal.stderr
    for start, is_warned in ((edge // 2, True), (edge, False)):
        assert ("the window starts" in str(lab.json("report", "out.capture", f"--from={start}ns")["warnings"])) == is_warned


def test_run_frees_room_for_workers_that_have_given_up_their_rights(lab):
    server = Server(lab, "--ring=1MiB", "--no-export")
    server.do(*["worker 1 1001"] * 8, "all 30000")
    assert disk_use(lab) > 1.5 * MIB
    server.do("all 0")
    wait_until(lambda: disk_use(lab) < 1.5 * MIB)
    server.kill()


def test_reading_a_ring_whose_files_are_reused(lab):
    server = Server(lab, "--ring=256KiB")
    server.do("keep 30 1001", "setuid", "churn 20000 1002", "swap 0")
    for _ in range(20):
        assert counts(lab, "live")[1001] == 30
    (lab.folder / "out.capture").chmod(0o700)
    server.kill()


def test_reading_more_rings_than_there_are_descriptors(lab):
    server = Server(lab, "--ring=64MiB", "--no-export")
    server.do(*["crash 1500 1001"] * 100)
    limited = ("prlimit", "--nofile=64", COMMAND)
    report = json.loads(lab.ok(*limited, "report", "out.capture", "--by=size", "--json").stdout)
    assert (report["rows"][0]["size"], report["rows"][0]["count"]) == (1001, 150000)
    lab.ok(*limited, "ctl", "out.capture", "snapshot", "--no-export", "-o", "copy")
    assert counts(lab, "allocated", "copy") == {1001: 150000}
    server.kill()


def test_deaths_halfway_through_a_turn_leave_the_space_as_it_was(lab):
    server = Server(lab, "--ring=1MiB", "--no-export")
    server.do("die 30 1001", "churn 300000 1002", "keep 7 1003")
    assert 1.1 * MIB < disk_use(lab) <= 2 * MIB
    warnings = server.end(expect=RING, allow=["unknown way", "likewise"]).warnings
    assert counts(lab, "live")[1003] == 7 and "full" not in warnings


def test_the_file_of_a_process_that_was_killed_as_it_started_is_removed(lab):
    server = Server(lab, "--ring=1MiB", "--no-export")
    ended = lab.start("true")
    ended.wait()
    abandoned, starting = (lab.folder / f"out.capture/{pid}-0.image" for pid in (ended.pid, os.getpid()))
    abandoned.touch()
    starting.touch()
    server.do("requests 50 1001")
    assert not abandoned.exists() and starting.exists() and only_ring_warnings(server.end(allow=RING).info)


def work_until_a_new_segment(server, number, files):
    """An idle process keeps its newest segment, so where it stops decides how much room the others can get."""
    while any(path.stat().st_size > MIB / 4 for path in files) and all(path.stat().st_size > MIB / 8 for path in files):
        server.do(f"one 3000 {number}")


def test_idle_workers_make_room(lab):
    server = Server(lab, "--ring=4MiB", "--no-export")
    for number in range(12):
        earlier = set(lab.folder.glob("out.capture/*.ring"))
        server.do("worker 0 1001", f"one 400000 {number}")
        work_until_a_new_segment(server, number, set(lab.folder.glob("out.capture/*.ring")) - earlier)
        assert disk_use(lab) <= 8 * MIB
    info = lab.json("info", "out.capture")
    assert only_ring_warnings(info) and counts(lab, "live") == {1001: 36} and "over twice" not in str(info["notes"])
    # An equal share would be 25,000 allocations.
    assert info["processes"][-1]["samples"] > 5000
    server.do("one 100000 0", "all 20000", "all 0")
    assert only_ring_warnings(server.end(expect=RING, allow=[RUNNING, "likewise"]).info) and counts(lab, "live") == {1001: 36}


def test_a_ring_that_is_too_small_for_its_processes_says_so(lab):
    server = Server(lab, "--ring=128KiB", "--no-export")
    server.do(*["worker 0 1001"] * 12, "all 5000")
    assert "over twice its size of 128 KiB" in str(lab.json("info", "out.capture")["notes"])
    assert disk_use(lab) < 13 * (75 << 10) and counts(lab, "live") == {1001: 36}
    server.kill()


@pytest.mark.parametrize("meanwhile", [["launch 9000"], ["worker 0 1002", "all 300000"]], ids=["vfork_child", "worker"])
def test_a_slow_reader_keeps_its_segments(lab, meanwhile):
    server = Server(lab, "--ring=1MiB", "--no-export")
    server.do("churn 300000 1001")
    expected = counts(lab)[1001]
    reader = lab.start(COMMAND, "export", "out.capture", "--format=csv", "-o", "-")
    reader.stdout.readline()
    server.do(*meanwhile)
    assert reader.stdout.read().count(",1001,") >= expected and "damaged" not in reader.communicate()[1]
    server.do(*meanwhile)
    assert disk_use(lab) <= 2 * MIB and counts(lab).get(1001, 0) < expected
    server.kill()


def test_descriptors_that_a_forked_child_would_inherit(lab):
    server = Server(lab, "--ring=256KiB", "--no-export")
    server.do("forkers 300")
    assert only_ring_warnings(server.end(expect=RING, allow=RUNNING).info)
