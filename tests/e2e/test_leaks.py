"""Leak scans of running programs, holders, and the commands that read a scan."""
import csv
import gzip
import io
import os
import signal
import subprocess
from collections import Counter

import pytest
from harness import COMMAND, LINK, Recording
from leak_scans import JEMALLOC, NEEDS_PTRACE, SUMMARY, command_for, lost_sizes, scan

pytestmark = NEEDS_PTRACE


class Server:
    def __init__(self, lab, *flags, rate=1):
        self.lab = lab
        self.process = lab.start(COMMAND, "run", f"--rate={rate}", "--seed=1", "--no-export", "-o", "out", *flags, "--",
                                 lab.build("leaks_server.c", *LINK), stdin=subprocess.PIPE)

    def do(self, *lines):
        for line in lines:
            self.process.stdin.write(line + "\n")
            self.process.stdin.flush()
            assert self.process.stdout.readline() == "ok\n"

    def scan(self):
        return self.lab.ok(COMMAND, "ctl", "out.capture", "leaks").stderr

    def end(self, allow=()):
        stderr = self.lab.finish(self.process, "", allow=[*SUMMARY, *allow])[1]
        assert self.process.returncode == 0, stderr
        return stderr


def rows(lab, *flags):
    return {row["name"]: row for row in lab.json("report", "out.capture", *flags)["rows"]}


def counts(lab, *flags):
    return {name: row["count"] for name, row in rows(lab, *flags).items()}


def test_holders_of_an_idle_server_that_was_not_started_with_leaks(lab):
    server = Server(lab)
    server.do("serve 40", "pool")
    said = server.scan()
    assert "lost: 4.88 KiB in 20 blocks" in said and "from make_body" in said and "paused the program for" in said
    server.do("serve 40")
    assert counts(lab, "--metric=lost") == {"make_reply": 10, "make_body": 10}
    server.end()

    held = rows(lab, "--by=holder")
    assert [(chain["chain"], chain["count"]) for chain in held["cache"]["chains"]] == [
        ("cache -> Entry -> char[]", 40), ("cache -> Entry", 40)]
    assert {name: held[name]["bytes"] for name in ("scratch", "stack of listener", "slots")} == {
        "scratch": 800, "stack of listener": 900, "slots": 256 + 700}
    assert held["(lost indirectly)"]["chains"][0]["chain"] == "(lost indirectly) -> Reply -> char[300]"
    assert "cache -> Entry -> char[]" in lab.ok(COMMAND, "report", "out.capture", "--by=holder").stdout
    pool, = lab.json("report", "out.capture", "--metric=lost", "--by=size")["pools"]
    assert [row["size"] for row in pool["rows"]] == [63]
    assert "blocks of the pool" in lab.ok(COMMAND, "check", "out.capture", "--max-lost=1MiB").stdout
    assert not any(b"a secret" in file.read_bytes() for file in (lab.folder / "out.capture").iterdir())


@pytest.mark.parametrize("flags", [(), JEMALLOC], ids=["glibc", "jemalloc"])
def test_sampling_finds_a_leak_among_growth(lab, flags):
    server = Server(lab, *flags, rate="16KiB")
    server.do("serve 20000")
    server.scan()
    report = lab.json("report", "out.capture", "--metric=lost")
    low, high = report["total"]["bytes_ci"]
    assert report["leak_scan"]["lower_bound"] == bool(flags)
    if flags:
        # An unsampled reply is not known to be a block, so the body that it points to does not look lost.
        assert {"make_reply"} <= {row["name"] for row in report["rows"]} <= {"make_reply", "make_body"}
        assert 5000 * 100 < low < 5000 * 500
    else:
        assert {row["name"] for row in report["rows"]} == {"make_reply", "make_body"} and low < 5000 * 500 < high
    server.do("serve 1")
    server.end()


@pytest.mark.parametrize("rate, flags", [(1, ("--ring=1MiB",)), (1, (*JEMALLOC, "--ring=1MiB")), ("50%", ("--ring=1MiB",))],
                         ids=["glibc", "jemalloc", "sampled"])
def test_busy_threads_lose_nothing(lab, rate, flags):
    server = Server(lab, *flags, rate=rate)
    server.do("serve 40", "threads")
    for _ in range(2):
        server.scan()
        lost = counts(lab, "--metric=lost")
        assert lost and set(lost) <= {"make_reply", "make_body"} and (rate != 1 or lost == {"make_reply": 10, "make_body": 10})
    server.end(allow=["the ring"])


def test_gates_and_exports(lab):
    scan(lab, "hello", name="clean")
    server = Server(lab, "--leaks")
    server.do("serve 40")
    assert "lost: 4.88 KiB in 20 blocks" in server.end()

    def check(*flags, name="out"):
        return lab.run(COMMAND, "check", f"{name}.capture", *flags).returncode

    assert (check("--max-lost=0", name="clean"), check("--max-lost=4999"), check("--max-lost=5000")) == (0, 1, 0)
    assert check("--metric=lost", "--baseline=clean.capture", "--max-growth=5%") == 1
    (lab.folder / "known").write_text("leak:make_reply\n")
    (lab.folder / "inner").write_text("leak:make_body\n")
    assert counts(lab, "--metric=lost", "--suppressions=inner") == {"make_reply": 10}
    assert check("--max-lost=0", "--suppressions=known") == 0
    assert lab.json("diff", "clean.capture", "out.capture", "--metric=lost")["total"]["bytes"] == 5000
    changes = lab.json("diff", "clean.capture", "out.capture", "--by=holder")["rows"]
    assert [row["count"] for row in changes if row["name"] == "cache"] == [80]

    def export(format):
        return lab.ok(COMMAND, "export", "out.capture", "--metric=lost", f"--format={format}", "-o", "-").stdout

    assert sum(int(line.split()[-1]) for line in export("folded").splitlines()) == 5000
    assert Counter((row["size"], row["lost"]) for row in csv.DictReader(io.StringIO(export("csv")))) == {
        ("200", "directly"): 10, ("300", "indirectly"): 10}
    lab.ok(COMMAND, "export", "out.capture", "--metric=lost", "-o", "lost.pb.gz")
    profile = gzip.decompress((lab.folder / "lost.pb.gz").read_bytes())
    assert b"make_body" in profile and b"remember" not in profile


def test_a_holder_has_the_name_that_the_source_gives_it(lab):
    scan(lab, "containers")
    assert counts(lab, "--by=holder")["shop::catalogue"] == 5


def test_what_an_ignored_block_holds_is_not_reported(lab):
    scan(lab, "chain")
    rows = lab.json("report", "out.capture", "--metric=lost", "--by=size", "--function=holding")["rows"]
    assert {row["size"] for row in rows} == {101, 102}
    assert lost_sizes(lab, "--ignore=holding") == ([], [])


def test_a_heap_large_enough_for_several_readers(lab):
    server = Server(lab, rate="4KiB")
    server.do("serve 140000")
    server.scan()
    report = lab.json("report", "out.capture", "--metric=lost")
    assert report["leak_scan"]["scanned_bytes"] > 64 << 20 and report["total"]["bytes"] == pytest.approx(35000 * 500, rel=0.1)
    assert {row["name"] for row in report["rows"]} == {"make_reply", "make_body"}
    server.end()


def test_closing_a_recording_scans_it(lab):
    lab.ok(lab.build("leaks.c", "-rdynamic", *LINK), "close", env={"SPALL_ALLOC_LEAKS": 1}, allow=SUMMARY)
    assert lost_sizes(lab) == ([101], [])


def test_each_process_is_scanned(lab):
    scan(lab, "children")
    assert lost_sizes(lab) == ([102, 104], [])


def test_a_daemon_can_lose_its_parents_blocks(lab):
    program = lab.build("leaks.c", "-rdynamic", *LINK)
    lab.record_linked(program, "daemon", env={"SPALL_ALLOC_LEAKS": 1, "SPALL_ALLOC_EXPORT": 0})
    assert lost_sizes(lab) == ([101, 103], [])


def test_no_scan_is_refused(lab):
    lab.record(*command_for(lab, "simple"), flags=["--no-export"])
    for words in (["report", "--metric=lost"], ["report", "--by=holder"], ["check", "--max-lost=0"], ["ctl", "leaks"],
                  ["export", "--metric=lost", "-o", "out.csv"], ["diff", "out.capture", "--metric=lost"]):
        result = lab.run(COMMAND, words[0], "out.capture", *words[1:])
        assert result.returncode == 2 and "--leaks" in result.stderr and not result.stdout


def test_a_killed_program_is_not_called_clean(lab):
    server = Server(lab, "--leaks")
    server.do("serve 4")
    os.kill(Recording(lab, "out").info["processes"][0]["pid"], signal.SIGKILL)
    lab.finish(server.process, expect="was not scanned for leaks: it was killed", allow="killed")
    assert lab.run(COMMAND, "check", "out.capture", "--max-lost=0", "--allow-incomplete").returncode == 2


def test_a_result_is_kept_by_a_snapshot_and_checked_for_damage(lab):
    scan(lab, "simple")
    lab.ok(COMMAND, "ctl", "out.capture", "snapshot", "--no-export", "-o", "copy")
    assert lab.json("report", "copy.capture", "--metric=lost")["total"]["bytes"] == 101
    file, = (lab.folder / "out.capture").glob("*.leaks")
    file.write_bytes(file.read_bytes()[:-1])
    result = lab.run(COMMAND, "check", "out.capture", "--max-lost=0")
    assert result.returncode == 2 and "damaged" in result.stderr
