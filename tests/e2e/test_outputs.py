"""What an output may replace, odd output names, and exports that are interrupted or whose capture is moved."""
import fcntl
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import COMMAND, LINK, Recording, wait_until
from messages import EMPTY

SOURCE = '#include "table.txt"\nint main(void) { return !made() + 6; }\n'
TABLE = "#include <stdlib.h>\nvoid *made(void) { return malloc(4321); }\n"
# Prints a line, waits for one, and then starts a forked child and another program.
WAITER = "echo ready; read line; (exit 0); /bin/true; exit 7"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def refusal(lab, *words, status=2):
    result = lab.run(COMMAND, *words)
    assert result.returncode == status and result.stderr.count("\n") == 1, result.stderr
    return result.stderr


@pytest.fixture
def game(lab):
    (lab.folder / "game.c").write_text(SOURCE)
    (lab.folder / "table.txt").write_text(TABLE)
    program = shutil.copy(lab.build(lab.folder / "game.c"), lab.folder)
    assert lab.record(program, name="game").process.returncode == 6


def test_only_outputs_are_replaced(lab, game):
    folder = lab.folder
    for name, text in [("build.json", "#!/bin/sh\n"), ("build", "make all\n"), ("libgame.a", "!<arch>\n"),
                       ("APP.PY", "print(1)\n"), ("app.pl", "print 1\n"),
                       ("CMakeLists.txt", "project(game)\n"), ("tool.out", "ls\n")]:
        (folder / name).write_text(text)
    (folder / "tool.out").chmod(0o755)
    (folder / "alias").symlink_to(".")
    (folder / "into").symlink_to("game.capture")
    shutil.copytree(folder / "game.capture", folder / "other.capture")
    for name, original in [("hard.spall", "game"), ("hard.csv", "game.c"), ("hard.html", "other.capture/manifest")]:
        os.link(folder / original, folder / name)
    cases = {"game": "executable", "alias/../" + folder.name + "/game": "executable", "hard.spall": "executable",
             "libgame.a": "library", "build.json": "script", "tool.out": "executable", "build": "not an earlier output",
             "APP.PY": "not an earlier output", "app.pl": "not an earlier output",
             "CMakeLists.txt": "not an earlier output", "game.c": "source file of",
             "table.txt": "source file of", "hard.csv": "source file of", "hard.html": "file of a capture",
             "into/new": "inside the capture", "other.capture/names": "inside the capture", ".": "directory",
             "missing/": "directory"}
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for name, cause in cases.items():
        assert cause in refusal(lab, "export", "game.capture", "--format=spall", "-o", name), name
    assert "executable" in refusal(lab, "export", "game.capture", "-o", "game")
    assert "another name" in refusal(lab, "view", "game.capture", "-o", "game")
    assert "to be copied" in refusal(lab, "ctl", "game.capture", "snapshot", "-o", "alias/game")
    os.link(folder / "game.spall", folder / "both.spall")
    assert "the input" in refusal(lab, "export", "game.capture", "--merge", "game.spall", "-o", "both.spall")
    (folder / "both.spall").unlink()
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_earlier_output_is_replaced(lab, game):
    output = lab.folder / "result"
    output.touch()
    seen = set()
    for words in [*(["export", f"--format={name}"] for name in ("spall", "spall-native", "chrome", "pprof", "folded", "csv")),
                  ["view"], ["export", "--format=spall", "--to=0"]]:
        lab.ok(COMMAND, *words, "game.capture", "-o", output)
        seen.add(output.read_bytes())
    assert len(seen) == 8
    (lab.folder / "old.JSON").write_text("{}")
    lab.ok(COMMAND, "export", "game.capture", "--format=chrome", "-o", "old.JSON")
    with open(lab.folder / "redirected", "w") as file:
        lab.ok(COMMAND, "export", "game.capture", "--format=chrome", "-o", "/dev/stdout", stdout=file)
    assert (lab.folder / "redirected").read_text() == (lab.folder / "old.JSON").read_text() != "{}"


def test_a_snapshot_does_not_delete_its_original(lab, game):
    lab.record(lab.folder / "game", name="game")
    lab.ok(COMMAND, "ctl", "game.capture.old", "snapshot", "-o", "game")
    assert lab.json("info", "game.capture.old")["complete"] and Recording(lab, "game-2").timeline.sized(4321)


def test_a_recording_cannot_go_to_a_stream(lab):
    os.mkfifo(lab.folder / "pipe")
    for name in ("-", "/dev/null", "/dev/stdout", "/dev/fd/1", "pipe"):
        assert "give a file name" in refusal(lab, "run", "-o", name, "--", "touch", "ran", status=125)
        result = lab.run_checked(lab.build("known.c", *LINK), env={"SPALL_ALLOC_OUTPUT": name}, expect="give a file name")
        assert result.returncode == 7
    assert names(lab.folder) == ["pipe"]


@pytest.mark.parametrize("name", [".", "runs", "runs/", "runs/.."])
def test_a_directory_gets_the_default_name(lab, name):
    (lab.folder / "runs").mkdir()
    lab.run_checked(COMMAND, "run", "-o", name, "--", lab.build("known.c"))
    (timeline,) = (lab.folder / name).glob("known-*.spall")
    assert {path.name for path in lab.folder.rglob("*") if path.suffix in (".spall", ".capture")} == {
        timeline.name, timeline.stem + ".capture"}


def test_odd_names_for_spall_auto_init(lab):
    program = lab.build("auto_init.c", *LINK)
    for name, status in [("/dev/null", 0), ("-", 1), ("/dev/stdout", 1)]:
        assert lab.run_checked(program, name, expect="give a file name").returncode == status
    assert names(lab.folder) == []
    lab.ok(program, ".", expect=EMPTY)
    assert [path.suffix for path in sorted(lab.folder.glob("auto_init-*"))] == [".capture", ".spall"]


def start_waiter(lab, way_in, *flags):
    def default_signals():
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
    options = {"stdin": -1, "preexec_fn": default_signals}
    if way_in == "run":
        process = lab.start(COMMAND, "run", "-o", "out", *flags, "--", "sh", "-c", WAITER, **options)
    else:
        process = lab.start(lab.build("auto_init.c", *LINK), env={"SPALL_ALLOC_OUTPUT": "out"}, **options)
    assert process.stdout.readline() == "ready\n"
    return process


@pytest.mark.parametrize("way_in", ["run", "linked"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT], ids=lambda n: n.name)
def test_an_interrupted_export_keeps_the_status(lab, way_in, number):
    process = start_waiter(lab, way_in)
    # Exports take turns by this lock, so holding it keeps this one from finishing.
    with open(lab.folder / "out.capture/manifest") as manifest:
        fcntl.flock(manifest, fcntl.LOCK_EX)
        process.stdin.write("\n")
        process.stdin.flush()
        inode = f":{os.fstat(manifest.fileno()).st_ino} "
        wait_until(lambda: any("->" in line and inode in line for line in Path("/proc/locks").read_text().splitlines()))
        (os.kill if number == signal.SIGTERM else os.killpg)(process.pid, number)
        lab.finish(process, expect=f"stopped by {number.name}, and no timeline was written; to make it, run: "
                                   "spall-alloc export out.capture -o out.spall")
    assert process.returncode == 7 and names(lab.folder) == ["out.capture"]


def test_a_killed_export_leaves_nothing(lab, game):
    before = names(lab.folder), names(lab.folder / "game.capture")
    # The first write kills it.
    result = lab.run(lab.build("kills_at_write.c"), COMMAND, "export", "game.capture", "-o", "new.spall")
    assert result.returncode == -signal.SIGSYS and before == (names(lab.folder), names(lab.folder / "game.capture"))


@pytest.mark.parametrize("way_in", ["run", "linked"])
def test_a_capture_that_is_moved(lab, way_in):
    process = start_waiter(lab, way_in, "--ring=1MiB")
    (lab.folder / "kept").mkdir()
    (lab.folder / "out.capture").rename(lab.folder / "kept/new.capture")
    assert "open kept/new.spall" in lab.finish(process, "\n")[1] and process.returncode == 7
    info = Recording(lab, "kept/new").info
    assert info["complete"] and len(info["processes"]) == (3 if way_in == "run" else 2)
    assert names(lab.folder) == ["kept"] and names(lab.folder / "kept") == ["new.capture", "new.spall"]


@pytest.mark.parametrize("way_in", ["run", "linked"])
def test_a_capture_that_is_deleted(lab, way_in):
    process = start_waiter(lab, way_in)
    shutil.rmtree(lab.folder / "out.capture")
    lab.finish(process, "\n", expect="it was deleted during the recording", allow="not recording")
    assert process.returncode == 7 and names(lab.folder) == []
