"""Reading and controlling a recording while it runs."""
import json

import pytest
from control import OUTER_CALLS, Server, counts
from harness import COMMAND, LINK, TRACE, WORKLOADS, Recording, wait_until
from messages import EMPTY, FILTERED


def test_every_reader_works_on_a_running_capture(lab):
    server = Server(lab)
    server.do("keep 30 1001", "churn 20000 1002")
    assert counts(lab) == {1001: 30, 1002: 20000} and counts(lab, "live") == {1001: 30}
    recording = Recording(lab, "out")
    assert recording.info["processes"][0]["ending"] == "running" and "still running" in recording.warnings
    lab.ok(COMMAND, "view", "out.capture", "-o", "now.html")
    recording.export()
    assert recording.timeline.places(1001) == {f"{OUTER_CALLS} > obey > keep": 30}
    server.do("free 10")
    assert server.end().info["complete"] and counts(lab, "live") == {1001: 20}


@pytest.mark.parametrize("flags", [["--max-size=40MiB"], ["--ring=256KiB"], ["--ring=256KiB", "--min-duration=1us"]],
                         ids=" ".join)
def test_reading_while_threads_write(lab, flags):
    server = Server(lab, *flags)
    server.do("keep 30 1001", "swap 0")
    for _ in range(5):
        assert counts(lab, "live")[1001] == 30
    # Without a ring, the threads may fill the capture before they are killed.
    server.kill(allow=() if "--ring" in flags[0] else "recording stopped")
    live = counts(lab, "live")
    assert live[1001] == 30 and ("--ring" not in flags[0] or live.get(333, 0) <= 64 + 6)


def test_an_idle_process_keeps_its_blocks(lab):
    server = Server(lab)
    server.do("keep 30 1001", "fork", "churn 100 1003", "keep 40 1002", "churn 100 1003")
    end = lab.json("info", "out.capture")["duration_ns"]
    assert counts(lab, "live", "out", f"--to={end - 1}ns")[1001] == 30 and counts(lab, "peak") == {1001: 30, 1002: 40, 1003: 1}
    server.end()


def test_watch(lab):
    server = Server(lab)
    server.do("keep 3 1001")
    watcher = lab.start(COMMAND, "report", "out.capture", "--watch", "--interval=20ms", "--function=keep", "--json")

    def next_count():
        report = json.loads("".join(iter(watcher.stdout.readline, "}\n")) + "}")
        assert report["metric"] == "live"
        return report["total"]["count"]
    assert next_count() == 3
    server.do("keep 4 1001")
    wait_until(lambda: next_count() == 7)
    server.end()
    assert watcher.communicate()[1] == "" and watcher.returncode == 0
    assert "live, by site" in lab.ok(COMMAND, "report", "out.capture", "--watch").stdout


def test_stop_start_and_rate(lab):
    server = Server(lab)
    server.do("keep 10 1001")
    assert "paused" in server.ctl("stop")
    assert lab.json("info", "out.capture")["now"] == {"paused": True, "rate": "1"}
    server.do("churn 100 1002", "free 4", "others 0 65536", "thread 0 1002")
    server.ctl("start")
    server.do("churn 100 1003")
    assert lab.json("report", "out.capture")["exact"]
    assert "recording at rate 0.1" in server.ctl("rate", "10%")
    server.do("churn 20000 1004")
    server.ctl("rate", "1")
    server.do("churn 7 1005")
    recording = server.end(expect="recording was paused")
    assert counts(lab) == {1001: 10, 1003: 100, 1004: pytest.approx(20000, rel=0.08), 1005: 7}
    assert counts(lab, "live") == {1001: 6} and len(recording.timeline.named("churn_once")) == 20107
    assert recording.timeline.places(1003) == {f"{OUTER_CALLS} > obey > churn > churn_once": 100}
    assert not recording.info["complete"] and "recording was paused from" in recording.warnings
    assert not recording.info["total"]["exact"] and "mappings" not in lab.json("report", "out.capture")
    assert [change["paused"] for change in recording.info["processes"][0]["changes"]] == [True, False, False, False]


@pytest.mark.parametrize("rates", [(0, 1), (1, 0)], ids=str)
def test_a_stretch_at_rate_zero_is_announced(lab, rates):
    server = Server(lab, rate=rates[0])
    server.do("churn 100 1001")
    server.ctl("rate", rates[1])
    server.do("churn 100 1001")
    server.end(expect="the rate was 0")
    report = lab.json("report", "out.capture")
    assert counts(lab) == {1001: 100} and not report["complete"] and "the rate was 0 from" in str(report["warnings"])


def test_starting_paused_reaches_children(lab):
    server = Server(lab, "--paused", rate="512KiB")
    server.do("churn 100 1001", "fork")
    assert "paused" in server.ctl("rate", "1")
    server.ctl("start")
    server.do("churn 100 1002")
    recording = server.end(expect="recording was paused")
    assert counts(lab) == {1002: 100} and recording.info["total"]["exact"]
    assert recording.timeline.places(1002) == {"obey > churn > churn_once": 100}


def test_snapshots(lab):
    server = Server(lab)
    server.do("keep 10 1001", "churn 5000 1002")
    assert "first.spall" in server.ctl("snapshot", "-o", "first.capture")
    server.do("keep 5 1001", "snapshot 0")
    server.do("snapshot 1", "snapshot 2", "snapshot 3", answer="no\n")
    server.do("keep 1 1001")
    recording = server.end(expect=["missing/own.spall", "needs a name", "inside a capture"])
    assert recording.info["complete"] and "cannot write missing/own.spall" in server.stderr
    assert "snapshot needs a name" in server.stderr and "it is inside a capture" in server.stderr
    assert [counts(lab, "live", name) for name in ("first", "own", "out")] == [{1001: 10}, {1001: 15}, {1001: 16}]
    first = Recording(lab, "first")
    assert first.info["complete"] and first.info["processes"][0]["ending"] == "snapshot"
    assert len(first.timeline.sized(1002)) == 5000
    assert lab.json("diff", "first.capture", "own.capture", "--metric=live")["rows"][0]["bytes"] == 5005
    assert {path.stat().st_mode & 0o077 for path in (first.capture, *first.capture.iterdir())} == {0}


def test_a_snapshot_needs_a_recording(lab):
    assert lab.ok(lab.build("server.c", TRACE, *LINK), input="snapshot 0\n").stdout == "no\n"
    assert not list(lab.folder.iterdir())


@pytest.mark.parametrize("words, cause", [
    (["out.capture"], "start, stop"), (["out.capture", "halt"], "'halt'"), (["out.capture", "rate"], "one value"),
    (["out.capture", "rate", "100"], "1/100"), (["out.capture", "snapshot"], "-o"), (["out.spall", "start"], "has ended"),
    (["other.capture", "stop"], "No such file"), (["out.capture", "stop", "-o", "x"], "for snapshot")], ids=str)
def test_ctl_names_the_cause(lab, words, cause):
    lab.record("true", expect=EMPTY)
    result = lab.run(COMMAND, "ctl", *words)
    assert result.returncode == 2 and cause in result.stderr and result.stderr.count("\n") == 1


def test_auto_takes_all_of_a_small_program(lab):
    server = Server(lab, rate="auto")
    server.do("churn 10000 1001")
    assert server.end().info["total"]["exact"] and counts(lab) == {1001: 10000}


def test_auto_thins_and_recovers_without_bias(lab):
    server = Server(lab, "--no-export", "--max-depth=1", rate="auto")
    for turn in range(2):
        server.do(f"churn 3000000 {1001 + turn}", "trickle 600 8", f"trickle 400 {1003 + turn}")
    server.end(expect=FILTERED)
    report = lab.json("report", "out.capture", "--by=size")
    rows = {row["size"]: row for row in report["rows"]}
    for size in (1001, 1002):
        # The rate is never coarser than 512KiB, which bounds the standard deviation. The limit is five of those.
        assert rows[size]["samples"] < 300000 and abs(rows[size]["count"] - 3e6) < 5 * (3e6 * 524288 / size) ** 0.5
    assert (rows[1003]["samples"], rows[1004]["samples"], rows[1004]["count"]) == (400, 400, 400) and not report["exact"]


def test_auto_thins_as_the_capture_fills(lab):
    program = lab.build(WORKLOADS / "churn.c")
    recording = lab.record("sh", "-c", f"{program} 3000000 & {program} 3000000; wait", rate="auto",
                           flags=["--max-size=400KiB", "--seed=1"], allow="to fit the capture")
    assert recording.info["complete"] and "to fit the capture in 400 KiB" in str(recording.info["notes"])
    # The interval is about four standard deviations wide, and the limit is five.
    exact = 6e6 * 268
    total = lab.json("report", "out.capture")["total"]
    low, high = total["bytes_ci"]
    assert abs(total["bytes"] - exact) < 5 * (high - low) / 4 < exact / 2


def test_a_count_allows_for_a_later_coarse_rate(lab):
    server = Server(lab)
    server.do("keep 1 1001")
    server.ctl("rate", "512MiB")
    server.do("keep 500 1001")
    server.end()
    (row,) = lab.json("report", "out.capture", "--function=keep")["rows"]
    assert row["samples"] == 1 and row["count_ci"][0] == 1 and row["count_ci"][1] > 501


def test_a_slow_call_that_is_stuck_shows(lab):
    server = Server(lab, "--keep-slow=serve:1min")
    server.do("churn 20000 1001")
    server.ctl("snapshot", "-o", "copy")
    for name in ("out", "copy"):
        recording = Recording(lab, name)
        assert recording.info["processes"][0]["threads"][0]["open_calls"] == ["manual", "serving", "serve"]
        assert "no call or scope had" not in recording.warnings and counts(lab, "allocated", name) == {1001: 20000}
        assert "only its last part is shown" in lab.ok(COMMAND, "calls", recording.capture).stdout
    server.end(expect=FILTERED)
