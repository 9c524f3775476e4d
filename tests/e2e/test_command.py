"""Settings, output names, messages and limits."""
import os
import pty
import socket
import stat
import subprocess

import pytest
from harness import BUILD, COMMAND, LINK, TRACE, WORKLOADS, Recording
from messages import EMPTY, NO_TIMELINE


def one_line(result, status, *words):
    assert result.returncode == status and result.stderr.count("\n") == 1, result.stderr
    assert result.stderr.startswith("spall-alloc: ") and all(word in result.stderr for word in words), result.stderr


def files(lab):
    return sorted(path.name for path in lab.folder.iterdir())


@pytest.mark.parametrize("text, meaning", [("0,01", "0.01"), (" 1/100\r", "0.01"), ("2 MB", "2.00 MiB"),
                                           ("AUTO", "auto (512 KiB)")])
def test_rate_spellings_reach_the_recording(lab, text, meaning):
    recording = lab.record_linked(lab.build("nothing.c", *LINK), rate=text, env={"LC_ALL": "de_DE.UTF-8"}, expect=EMPTY)
    assert recording.info["processes"][0]["rate"] == meaning


@pytest.mark.parametrize("flag, variable, value, advice", [
    ("--rate", "SPALL_ALLOC_RATE", "100", ["1/100", "100B"]),
    ("--rate", "SPALL_ALLOC_RATE", "fast\nslow", ["512KiB"]),
    ("--max-size", "SPALL_ALLOC_MAX_SIZE", "10", ["32KiB"]),
    ("--seed", "SPALL_ALLOC_SEED", "x", ["whole number"]),
    ("--ring", "SPALL_ALLOC_RING", "16 laps", ["KiB"]),
    ("--keep-slow", "SPALL_ALLOC_KEEP_SLOW", "frame", ["frame:5ms"]),
])
def test_bad_settings(lab, flag, variable, value, advice):
    one_line(lab.run(COMMAND, "run", flag, value, "--", "touch", "ran"), 125, flag, *advice)
    one_line(lab.run(COMMAND, "run", "--", "touch", "ran", env={variable: value}), 125, variable, *advice)
    result = lab.run(lab.build("known.c", *LINK), env={"SPALL_ALLOC_RATE": 1, variable: value})
    one_line(result, 7, variable, "not recording", *advice)
    assert result.stdout == "done\n" and not files(lab)


def test_a_flag_beats_its_variable(lab):
    recording = lab.record("true", rate="1%", env={"SPALL_ALLOC_RATE": "nonsense", "SPALL_ALLOC_OUTPUT": "other"}, expect=EMPTY)
    assert recording.info["processes"][0]["rate"] == "0.01" and files(lab) == ["out.capture", "out.spall"]


@pytest.mark.parametrize("words, status, cause", [
    (["run"], 125, "needs a program"),
    (["run", "--rat3", "1", "true"], 125, "--rat3"),
    (["run", "--rate"], 125, "needs a value"),
    (["run", "--allocator=mine", "true"], 125, "jemalloc"),
    (["run", "--", "no-such-program"], 127, "no-such-program: No such file"),
    (["run", "--", "/etc/passwd"], 126, "Permission denied"),
    (["run", "--", "/tmp"], 126, "Is a directory"),
    (["run", "-o", "no/folder/x.spall", "true"], 125, "no/folder/x.spall: No such file"),
    (["run", "-o", "/proc/x.spall", "true"], 125, "cannot write /proc/x.spall"),
    (["run", "-o", "%z", "true"], 125, "%z"),
    (["run", "-o", "%q{UNSET_HERE}", "true"], 125, "UNSET_HERE is not set"),
    (["run", "-o", "folder/", "true"], 125, "names no file"),
    (["info"], 2, "needs one capture"),
    (["info", "absent.capture"], 2, "No such file"),
    (["info", "/etc/passwd"], 2, "not a capture"),
    (["info", "/etc"], 2, "not a capture"),
    (["export", "absent.capture"], 2, "-o FILE"),
    (["export", "x", "-o", "y", "--format", "svg"], 2, "svg"),
    (["report"], 2, "needs a capture"),
    (["report", "x", "--by", "colour"], 2, "site, stack, type"),
    (["report", "x", "--from", "soon"], 2, "16.6ms"),
    (["report", "x", "--from", "2s", "--to", "1s"], 2, "before it starts"),
    (["calls", "x", "--top", "-1"], 2, "negative"),
    (["diff", "x"], 2, "two captures"),
    (["check", "x"], 2, "at least one limit"),
    (["check", "x", "--max-growth", "5%"], 2, "go together"),
    (["check", "x", "--baseline", "y", "--max-growth", "5"], 2, "5%"),
    (["export", "x", "y", "-o", "z.spall"], 2, "takes one capture"),
    (["export", "x", "-o", "z.csv", "--merge", "y"], 2, "does not apply"),
    (["export", "/etc/passwd", "-o", "z.json"], 2, "not a spall file"),
    (["frobnicate"], 2, "frobnicate"),
])
def test_bad_usage(lab, words, status, cause):
    one_line(lab.run(COMMAND, *words), status, cause)
    assert not files(lab)


def test_a_missing_interpreter(lab):
    (lab.folder / "script").write_text("#!/no/such/shell\n")
    (lab.folder / "script").chmod(0o755)
    one_line(lab.run(COMMAND, "run", "--", "./script"), 127, "interpreter")
    assert files(lab) == ["script"]


@pytest.mark.parametrize("name", ["run", "info", "report", "calls", "diff", "check", "export"])
def test_help_has_an_example(lab, name):
    assert f"example: spall-alloc {name}" in lab.ok(COMMAND, name, "--help").stdout
    assert name in lab.ok(COMMAND, "--help").stdout


def test_input_output_and_status_are_the_programs(lab):
    result = lab.record("sh", "-c", "cat; echo own >&2; exit 9", input="text\n").process
    assert (result.returncode, result.stdout) == (9, "text\n")
    assert result.stderr.startswith("own\n") and result.stderr.endswith("spall-alloc report out.capture\n")


def test_output_patterns(lab):
    pid = lab.ok(COMMAND, "run", "-o", "%n-%p-%h-%q{RANK}-%%", "--", "sh", "-c", "echo $$", env={"RANK": 3}).stdout.strip()
    stem = f"sh-{pid}-{socket.gethostname()}-3-%"
    assert files(lab) == [f"{stem}.capture", f"{stem}.spall"]


def test_no_export_leaves_only_the_capture(lab):
    recording = lab.record(lab.build("known.c"), flags=["--no-export"])
    assert "spall-alloc export out.capture" in recording.process.stderr
    lab.record_linked(lab.build("known.c", *LINK), env={"SPALL_ALLOC_EXPORT": 0}, name="linked")
    assert files(lab) == ["linked.capture", "out.capture"]
    recording.export()
    assert len(recording.timeline.sized(4321)) == 3


def test_an_earlier_recording_moves_to_old(lab):
    for program in ("true", "false", "sync"):
        lab.record(program, allow=EMPTY)
    assert files(lab) == ["out.capture", "out.capture.old", "out.spall", "out.spall.old"]
    assert lab.json("info", "out.spall.old")["processes"][0]["name"] == "false"


@pytest.mark.parametrize("precious", ["out.spall", "out.capture/notes", "out.spall.old", "out.capture.old/notes"])
def test_nothing_but_a_recording_is_deleted(lab, precious):
    if ".old" in precious:
        lab.record("true", expect=EMPTY)
        lab.record("true", expect=EMPTY)
    (lab.folder / precious).parent.mkdir(exist_ok=True)
    (lab.folder / precious).write_text("my thesis")
    assert "recording to out-2.spall instead" in lab.record("true", expect=[EMPTY, "out-2.spall"]).process.stderr
    assert (lab.folder / precious).read_text() == "my thesis" and (lab.folder / "out-2.spall").exists()


@pytest.mark.parametrize("link", ["out.spall", "out.capture"])
def test_planted_symlinks_are_not_followed(lab, link):
    (lab.folder / "target").mkdir()
    (lab.folder / link).symlink_to("target/file" if link == "out.spall" else "target")
    lab.record("true", expect=[EMPTY, "out-2.spall"])
    lab.record_linked(lab.build("nothing.c", *LINK), expect=[EMPTY, "recording to out-"])
    assert lab.run(COMMAND, "export", "out-2.capture", "-o", link).returncode == 2
    assert not list((lab.folder / "target").iterdir())


def test_captures_are_private_and_hold_no_secrets(lab):
    recording = lab.record("sh", "-c", 'x="$TOKEN$1"; echo "$x"', "sh", "argument-secret", env={"TOKEN": "variable-secret"},
                           umask=0)
    assert stat.S_IMODE(recording.capture.stat().st_mode) == 0o700
    for path in [*recording.capture.iterdir(), recording.spall]:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and b"secret" not in path.read_bytes()


@pytest.mark.parametrize("source, rate, reason", [("nothing.c", "auto", "made no allocations"), ("known.c", 0, "rate is 0"),
                                                  ("known.c", "1TiB", "rate 1 takes")])
def test_an_empty_recording_is_valid_and_says_why(lab, source, rate, reason):
    recording = lab.record(lab.build(source), rate=rate, flags=["--seed=1"], expect=EMPTY)
    assert not recording.timeline.lanes and recording.info["complete"]
    assert recording.chrome["otherData"]["warnings"] == recording.info["warnings"]
    for text in (recording.process.stderr, recording.warnings, lab.ok(COMMAND, "info", "out.spall").stdout):
        assert "empty" in text and reason in text and "-finstrument-functions" in text


def test_a_large_timeline_drops_the_shortest_calls(lab):
    recording = lab.record(lab.build("allocator.c", TRACE), "keeps_errno", rate=0.01)
    whole = recording.timeline
    message = recording.export("--max-spall-size=300KiB").stderr
    part = recording.timeline
    assert 0.9 * 300 * 1024 < recording.spall.stat().st_size <= 300 * 1024
    assert [(span.args, span.parents) for span in part.allocations] == [(span.args, span.parents) for span in whole.allocations]
    left_out = len(whole.named("traced")) - len(part.named("traced"))
    assert left_out > 10000 and f"left out the {left_out:,} shortest" in message
    kept = {span.begin for span in part.named("traced")}
    longest_dropped = max(span.end - span.begin for span in whole.named("traced") if span.begin not in kept)
    assert longest_dropped <= 1.01 * min(span.end - span.begin for span in part.named("traced"))


@pytest.mark.parametrize("source, count, command", [
    ("calls.c", 100_000, ["export", "-o", "/dev/null"]), ("calls.c", 100_000, ["calls"]), ("churn.c", 30_000, ["report"])])
def test_memory_does_not_follow_the_capture(lab, source, count, command):
    def peak_kib(scale):
        lab.record(lab.build(WORKLOADS / source, TRACE), count * scale, flags=["--no-export"])
        result = lab.ok("time", "-f", "%M", COMMAND, *command, "out.capture",
                        env={"ASAN_OPTIONS": "quarantine_size_mb=0", "G_SLICE": "always-malloc"})
        return int(result.stderr.split()[-1])
    assert peak_kib(40) - peak_kib(1) < 4 * 1024


def test_progress_shows_only_on_a_terminal(lab):
    recording = lab.record(lab.build("known.c"))
    assert "%" not in recording.export().stderr
    controller, terminal = pty.openpty()
    lab.ok(COMMAND, "export", "out.capture", "-o", "again.spall", stderr=terminal)
    shown = os.read(controller, 4096)
    assert b"\rspall-alloc: exporting" in shown and b"%\r\033[K" in shown


def test_export_failures_leave_nothing_behind(lab):
    lab.record(lab.build("allocator.c"), "keeps_errno")
    one_line(lab.run(COMMAND, "export", "out.capture", "-o", "/dev/full"), 2, "No space left")
    one_line(lab.run(COMMAND, "export", "out.capture", "-o", "out.capture/manifest"), 2, "inside the capture")
    before = (lab.folder / "out.spall").read_bytes()
    one_line(lab.run("prlimit", "--fsize=100000", COMMAND, "export", "out.capture", "-o", "out.spall"), 2, "too large")
    assert files(lab) == ["out.capture", "out.spall"] and (lab.folder / "out.spall").read_bytes() == before


def test_a_library_without_its_command_prints_the_export_line(lab):
    subprocess.run(["cp", BUILD / "libspall-alloc.so.0", lab.folder], check=True)
    program = lab.build("known.c", f"-L{BUILD}", "-lspall-alloc")
    one_line(lab.record_linked(program, env={"LD_LIBRARY_PATH": lab.folder},
                               expect=NO_TIMELINE).process, 7, "spall-alloc export", "out.capture")
    assert Recording(lab, "out").info["complete"]


def test_a_failing_export_does_not_change_the_exit_status(lab):
    result = lab.run("prlimit", "--fsize=100000", COMMAND, "run", "--rate=1", "--", lab.build("shutdown.c"), "exit_at_once")
    assert result.returncode == 5 and "File too large" in result.stderr and "spall-alloc export" in result.stderr
