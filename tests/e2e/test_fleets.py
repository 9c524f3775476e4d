"""Windows for a continuous profiler, and one capture for each rank of a job."""
import csv
import gzip
import io
import subprocess
import time
from collections import Counter

import pytest
from harness import COMMAND, wait_until


def varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        value, shift = value | (byte & 0x7f) << shift, shift + 7
    return value | byte << shift


def message(data):
    """The fields of a protocol buffer, by number."""
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        key, value = varint(stream), varint(stream)
        assert key & 7 in (0, 2)
        fields.setdefault(key >> 3, []).append(stream.read(value) if key & 7 else value)
    return fields


def packed(data):
    stream = io.BytesIO(data)
    return [varint(stream) for _ in range(sum(byte < 0x80 for byte in data))]


class Profile:
    """A pprof export: its time, and blocks and bytes by the function that allocated."""

    def __init__(self, lab, *words):
        self.errors = lab.ok(COMMAND, "export", *words, "-o", "window.pb.gz").stderr
        top = message(gzip.decompress((lab.folder / "window.pb.gz").read_bytes()))
        self.start_ns, self.duration_ns = top[9][0], top.get(10, [0])[0]
        names = {function[1][0]: top[6][function[2][0]].decode() for function in map(message, top.get(5, []))}
        sites = {location[1][0]: names[message(location[4][0])[1][0]] for location in map(message, top.get(4, []))}
        self.allocated, self.allocated_bytes, self.in_use, self.in_use_bytes = totals = [Counter() for _ in range(4)]
        for sample in map(message, top.get(2, [])):
            for total, value in zip(totals, packed(sample[2][0])):
                total += {sites[packed(sample[1][0])[0]]: value}


def window(lab, start, end):
    return Profile(lab, "out.capture", f"--from={start}ns", f"--to={end}ns")


def sample_times(lab):
    rows = csv.DictReader(io.StringIO(lab.ok(COMMAND, "export", "out.capture", "--format=csv", "-o", "-").stdout))
    return sorted(int(row["time_ns"]) for row in rows)


class Service:
    def __init__(self, lab):
        self.lab = lab
        self.process = lab.start(COMMAND, "run", "--rate=1", "--no-export", "-o", "out", "--", lab.build("service.c"),
                                 stdin=subprocess.PIPE)
        self.do(" ")
        self.origin_ns = lab.json("info", "out.capture")["origin_ns"]

    def do(self, commands):
        """Sends the commands, and returns a time that is after their work and before any later work."""
        self.process.stdin.write(commands)
        self.process.stdin.flush()
        assert self.process.stdout.read(len(commands)) == "\n" * len(commands)
        time.sleep(0.01)
        now = time.monotonic_ns()
        time.sleep(0.01)
        return now - getattr(self, "origin_ns", 0)

    def end(self):
        self.lab.finish(self.process)
        assert self.process.returncode == 0


@pytest.fixture
def service(lab):
    return Service(lab)


def test_windows_that_meet_at_a_sample_count_it_once(lab):
    recording = lab.record(lab.build("service.c"), input="shsls", flags=["--no-export"])
    times = sample_times(lab)
    edges = [0, times[100], times[299], times[-1], recording.info["duration_ns"]]
    windows = [window(lab, start, end) for start, end in zip(edges, edges[1:])]
    assert sum((each.allocated for each in windows), Counter()) == {"serve": 600, "hold": 200}
    assert [sum(each.allocated.values()) for each in windows] == [
        sum(start < moment <= end for moment in times) for start, end in zip(edges, edges[1:])]
    assert [each.start_ns - windows[0].start_ns for each in windows] == edges[:-1]
    assert [each.duration_ns for each in windows] == [end - start for start, end in zip(edges, edges[1:])]
    assert time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(windows[0].start_ns // 10**9)) == recording.info["started"]
    assert window(lab, times[-1], 10**15).duration_ns == windows[-1].duration_ns


def test_windows_of_a_running_program(lab, service):
    edges, windows = [0], []
    for commands in ("hs", "sc", " ", "ls"):
        edges.append(service.do(commands))
        windows.append(window(lab, *edges[-2:]))
    assert [each.allocated for each in windows] == [
        {"hold": 200, "serve": 200}, {"serve": 200, "leak_in_child": 1}, {}, {"serve": 200}]
    # Blocks stay in use through a window in which nothing happens, and a child's blocks end with the child.
    assert [each.in_use_bytes for each in windows] == [{"hold": 200_000}] * 3 + [{}]
    assert [each.duration_ns for each in windows] == [end - start for start, end in zip(edges, edges[1:])]
    service.end()
    for start, end, live in zip(edges, edges[1:], windows):
        assert vars(window(lab, start, end)) | {"errors": ""} == vars(live) | {"errors": ""}
    assert Profile(lab, "out.capture").in_use == {"leak_in_child": 1}


def test_settled_samples_keep_their_times(lab, service):
    for _ in range(3):
        service.do("s")
        time.sleep(0.4)  # longer than the interval between a process's clock calibrations
    early = sample_times(lab)
    time.sleep(1)
    wait_until(lambda: lab.json("info", "out.capture")["settled_ns"] > early[-1])
    assert lab.json("info", "out.capture")["settled_ns"] < service.do("s") - 10**9
    service.end()
    assert sample_times(lab)[:200] == early[:200]
    info = lab.json("info", "out.capture")
    assert info["settled_ns"] == info["duration_ns"]


def test_a_capture_for_each_rank(lab):
    program, words = lab.build("service.c"), [COMMAND, "run", "--rate=1", "--no-export", "-o", "rank-%q{RANK}", "--"]
    ranks = [lab.start(*words, program, env={"RANK": rank}, stdin=subprocess.PIPE) for rank in range(3)]
    for rank, process in enumerate(ranks):
        lab.finish(process, "h" + "s" * rank)
    captures = [f"rank-{rank}.capture" for rank in range(3)]
    assert sorted(path.name for path in lab.folder.iterdir()) == captures
    assert {row["name"]: row["count"] for row in lab.json("report", *captures)["rows"]} == {"hold": 600, "serve": 600}
    assert [row["count"] for row in lab.json("report", *captures, "--by=process")["rows"]] == [600, 400, 200]
    summed, each = Profile(lab, *captures), [Profile(lab, capture) for capture in captures]
    assert (summed.allocated_bytes, summed.in_use) == ({"hold": 600_000, "serve": 38_400}, {"hold": 600})
    assert summed.start_ns == min(one.start_ns for one in each) and summed.duration_ns == max(one.duration_ns for one in each)
    unset = lab.run(*words, program)
    assert unset.returncode == 125 and "RANK" in unset.stderr
