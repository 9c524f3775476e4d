"""A command that has had to name a capture saves the names, but never so as to harm the capture or a later result."""
import fcntl
import os
import shutil
import struct
import subprocess

import pytest
from control import Server
from harness import COMMAND, ROOT, TARGET, TRACE, wait_until

needs_types = pytest.mark.skipif(bool(TARGET), reason="types are inferred on x86-64, with the host's binutils")

SOURCE = """
#include <stdlib.h>
struct Node { long key, value; };
struct Leaf { double low, high, middle; };
struct Node *volatile node;
void *volatile last;
__attribute__((noinline)) void make_node(void) { node = malloc(sizeof *node); }
__attribute__((noinline)) void make_leaf(void) { last = malloc(sizeof(struct Leaf)); }
int main(void) { make_node(); make_leaf(); return 0; }
"""
WHOLE = {16: ("make_node", "Node"), 24: ("make_leaf", "Leaf")}
# The source alone shows the second type. clang records its checksum, so it may be moved away and back.
FLAGS = ("-O0", "-gdwarf-5", "-fno-eliminate-unused-debug-types", "-Wl,--build-id")


@pytest.fixture
def names(lab):
    """Records ./app, and returns where its names will be saved."""
    lab.record(shutil.copy(lab.build("names.c", TRACE), lab.folder / "app"), flags=["--no-export"])
    assert not (lab.folder / "out.capture/names").exists()
    return lab.folder / "out.capture/names"


def functions(lab, *flags):
    return {row["name"] for row in lab.json("report", "out.capture", *flags)["rows"]}


def files_of(folder):
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in folder.iterdir()}


@pytest.mark.parametrize("words", [("report",), ("calls",), ("diff", "out.capture"), ("check", "--max-live=1GiB"),
                                   ("info",), ("view", "-o", "page.html")], ids=lambda words: words[0])
def test_the_next_command_needs_no_binary(lab, names, words):
    first = lab.ok(COMMAND, *words, "out.capture")
    saved = files_of(names.parent)
    assert b"static_host" in saved["names"][1]
    assert lab.ok(COMMAND, *words, "out.capture").stdout == first.stdout
    assert words[0] == "view" or files_of(names.parent) == saved, "only an export writes names that have not changed"
    (lab.folder / "app").unlink()
    again = lab.ok(COMMAND, *words, "out.capture")
    assert (again.stdout, again.stderr) == (first.stdout, first.stderr)


@pytest.mark.parametrize("protected", ["out.capture", "out.capture/manifest"])
def test_a_read_only_capture_is_left_alone(lab, names, protected):
    lab.ok("chmod", "a-w", protected)
    result = lab.ok(COMMAND, "report", "out.capture")
    lab.ok("chmod", "u+w", protected)
    assert "static_host" in result.stdout and "saved" not in result.stdout + result.stderr and not names.exists()


@pytest.mark.skipif(os.geteuid() != 0 or bool(TARGET), reason="needs root")
def test_another_users_capture_is_left_alone(lab, names):
    lab.ok("chown", "-R", "65534", "out.capture")
    assert "static_host" in functions(lab) and not names.exists()


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_whoever_can_read_the_capture_can_read_the_names(lab, names, mode):
    (names.parent / "manifest").chmod(mode)
    functions(lab)
    assert names.stat().st_mode & 0o777 == mode


def test_a_failed_save_changes_nothing(lab, names):
    before = files_of(names.parent)
    assert "static_host" in lab.ok("prlimit", "--fsize=10", COMMAND, "report", "out.capture").stdout
    assert files_of(names.parent) == before


def test_a_damaged_file_is_kept(lab, names):
    names.write_bytes(b"damaged")
    assert "static_host" in functions(lab) and names.read_bytes() == b"damaged"


def test_a_file_that_is_being_replaced_is_left_to_its_writer(lab, names):
    lab.ok(COMMAND, "calls", "out.capture")
    before = names.read_bytes()
    with open(names) as old:
        fcntl.flock(old, fcntl.LOCK_EX)
        assert "static_host" in functions(lab) and names.read_bytes() == before
    assert "static_host" in functions(lab) and names.read_bytes() != before


@pytest.mark.skipif(bool(TARGET), reason="stdbuf preloads a library of the host's")
def test_a_slow_command_does_not_undo_an_export(lab, names):
    """The report's output is held up by a full pipe until the export has ended."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    report = subprocess.Popen(["stdbuf", "-o0", COMMAND, "report", "out.capture"], cwd=lab.folder, stdout=writer,
                              env=os.environ | {"ASAN_OPTIONS": "verify_asan_link_order=0"})
    os.close(writer)
    with open(reader, "rb") as output:
        wait_until(lambda: str(lab.folder / "app") in open(f"/proc/{report.pid}/maps").read())
        lab.ok(COMMAND, "export", "out.capture", "-o", "out.spall")
        exported = files_of(names.parent)
        assert b"static_host" in output.read()
    assert report.wait() == 0 and files_of(names.parent) == exported


def test_a_running_recording_goes_on_unharmed(lab):
    server = Server(lab)
    lab.json("report", "out.capture")
    assert (lab.folder / "out.capture/names").exists()
    server.do("nothing")
    recording = server.end()
    assert recording.info["complete"] and recording.info["warnings"] == []


@pytest.mark.parametrize("fixture", sorted((ROOT / "tests/fixtures").glob("version-1*.capture")), ids=lambda path: path.name)
def test_reading_an_old_exported_capture_changes_nothing(lab, fixture):
    before = files_of(shutil.copytree(fixture, lab.folder / "out.capture"))
    for command in ("report", "calls", "info"):
        lab.ok(COMMAND, command, "out.capture")
    assert files_of(lab.folder / "out.capture") == before


def test_the_names_of_an_old_capture_are_in_its_own_format(lab):
    shutil.copytree(ROOT / "tests/fixtures/version-1.capture", lab.folder / "out.capture")
    lab.ok(COMMAND, "export", "out.capture", "-o", "out.spall")
    assert struct.unpack_from("<I", (lab.folder / "out.capture/names").read_bytes(), 8) == (1,)


def record_app(lab):
    (lab.folder / "app.c").write_text(SOURCE)
    (lab.folder / "symbols").mkdir()
    lab.ok("clang", *FLAGS, "app.c", "-o", "app")
    lab.record("./app", flags=["--no-export"])


def sites(lab, *flags):
    return {row["bytes"]: (row["name"], row["type"]) for row in lab.json("report", "out.capture", *flags)["rows"]}


@needs_types
@pytest.mark.parametrize("damage", ["strip app", "strip --strip-debug app", "rm app", "objcopy --only-keep-debug app"])
def test_saved_results_improve_with_a_better_binary(lab, damage):
    record_app(lab)
    shutil.copy(lab.folder / "app", lab.folder / "symbols")
    lab.ok(*damage.split())
    assert sites(lab) == sites(lab) != WHOLE
    if "keep-debug" in damage:
        (lab.folder / "app").unlink()
    assert sites(lab, "--symbols=symbols") == WHOLE
    (lab.folder / "app").unlink(missing_ok=True)
    assert sites(lab) == WHOLE


@needs_types
def test_saved_types_improve_with_the_source(lab):
    record_app(lab)
    (lab.folder / "app.c").unlink()
    assert sites(lab) == {16: WHOLE[16], 24: ("make_leaf", "unknown")}
    (lab.folder / "app.c").write_text(SOURCE)
    assert sites(lab) == WHOLE
    (lab.folder / "app.c").unlink()
    assert sites(lab) == WHOLE


@needs_types
def test_saved_types_are_not_made_worse(lab):
    record_app(lab)
    (lab.folder / "app.c").unlink()
    before = sites(lab)
    (lab.folder / "app.c").write_text(SOURCE)
    lab.ok("strip", "app")
    assert sites(lab) == before and before[16] == WHOLE[16]


@needs_types
def test_many_stacks_that_differ_only_at_their_callers(lab):
    lab.record(shutil.copy(lab.build("types_many_stacks.c", "-O0"), lab.folder / "app"), flags=["--no-export"])
    for _ in ("inferred", "saved"):
        rows = lab.json("report", "out.capture", "--by=type")["rows"]
        assert {row["name"]: row["count"] for row in rows} == {"unknown": 32768, "Node": 512, "Leaf": 256}
        (lab.folder / "app").unlink(missing_ok=True)
