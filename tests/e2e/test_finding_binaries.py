"""Binaries and debug files that are not where they ran, and debug information that cannot be read."""
import csv
import io
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest
from harness import COMMAND, PROGRAMS, TRACE, wait_until
from messages import FILTERED
from stand_in import serve

NO_ID = "-Wl,--build-id=none"


def site(lab, size, *flags, capture="out.capture", **options):
    """The function that allocated the block of this size, its file, and the warnings."""
    result = lab.ok(COMMAND, "export", capture, "--format=csv", "-o", "-", *flags, **options)
    row = next(row for row in csv.DictReader(io.StringIO(result.stdout)) if row["size"] == str(size))
    return row["function"], Path(row["file"]).name, "\n".join(re.findall("warning: .*", result.stderr))


NAMED = ("inlined_helper", "names.c", "")


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy2(source, target))


def record_and_remove(lab, *flags, strip=False):
    """Records bin/names, removes it, and returns the unstripped build."""
    built = lab.build("names.c", *flags)
    program = put(built, lab.folder / "bin/names")
    if strip:
        lab.ok("strip", program)
    lab.record(program, flags=["--no-export"])
    program.unlink()
    return built


def copies(lab, name="out"):
    return list((lab.folder / f"{name}.capture").glob("*.binary*"))


def plugin_host(lab, *flags):
    for name, function in (("loaded.so", "first_build"), ("other.so", "other_build")):
        put(lab.build("vanishing.c", f"-DPLUGIN={function}", "-shared", "-fPIC", *flags), lab.folder / name)
    return lab.build("vanishing.c")


@pytest.mark.parametrize("how, flags", [
    ("descriptor", ()), ("memfd", ()), ("unlinked", ()), ("replaced", ()), ("before_exit", ()), ("before_dlclose", ()),
    ("memfd", (NO_ID,)), ("replaced", (NO_ID,)), ("before_exit", (NO_ID,)), ("unlinked", ("-Wl,-z,noseparate-code",))],
    ids=str)
def test_a_vanished_plugin(lab, how, flags):
    host = plugin_host(lab, *flags)
    time.sleep(0.02)  # a plugin as new as the recording is copied as a precaution, which would hide the other ways
    assert lab.record(host, how, flags=["--no-export"]).process.returncode == 0
    assert len(copies(lab)) == (how != "descriptor")
    assert site(lab, 5001) == ("first_build", "vanishing.c", "")


def test_a_temporary_plugin_of_a_killed_process(lab):
    host = plugin_host(lab)
    script = f"mv other.so loaded.so; {host} killed; {host} killed; rm loaded.so"
    lab.record("sh", "-c", script, flags=["--no-export"], allow=["cut off", "killed"])
    assert [path.stat().st_size for path in copies(lab)] == [
        lab.build("vanishing.c", "-DPLUGIN=other_build", "-shared", "-fPIC").stat().st_size]
    lab.ok(COMMAND, "ctl", "out.capture", "snapshot", "--no-export", "-o", "snapshot")
    for _ in range(2):  # the second time, the capture with the copy has to be removed
        lab.record(lab.build("names.c"), flags=["--no-export"])
    assert copies(lab) == [] and not (lab.folder / "out-2.capture").exists()
    assert site(lab, 5001, capture="snapshot.capture")[0] == "other_build"


@pytest.mark.parametrize("is_idle, flags", [(False, ()), (True, ()), (True, (NO_ID,))], ids=str)
def test_a_program_that_is_rebuilt_and_then_killed(lab, is_idle, flags):
    """An idle program is copied by `run`. The busy one is the child of a shell, so it has to copy itself."""
    program = put(lab.build("service.c", *flags), lab.folder / "service")
    command = [program] if is_idle else ["sh", "-c", f"{program}; true"]
    process = lab.start(COMMAND, "run", "--rate=1", "--no-export", "-o", "out", "--", *command, stdin=subprocess.PIPE)

    def work():
        process.stdin.write("s")
        process.stdin.flush()
        process.stdout.readline()
        time.sleep(0.05)
    work()
    put(lab.build("names.c"), lab.folder / "new").rename(program)
    wait_until(lambda: (not is_idle and work()) or list((lab.folder / "out.capture").glob("*.binary")))
    os.killpg(process.pid, signal.SIGKILL)
    assert site(lab, 64)[:2] == ("serve", "service.c")


def test_filters_match_names_in_a_vanished_plugin(lab):
    recording = lab.record(plugin_host(lab, TRACE), "memfd", flags=["--skip=first_build"], expect=FILTERED)
    assert recording.timeline.only(5001).parents == ["plugin_work"]


def test_a_copy_never_takes_the_space_of_the_events(lab):
    host = plugin_host(lab)
    os.truncate(lab.folder / "loaded.so", 300_000)
    recording = lab.record(host, "unlinked", flags=["--max-size=1MiB"], expect="loaded.so is missing")
    assert copies(lab) == [] and recording.info["complete"]
    assert re.fullmatch(r"loaded.so\+0x\w+", recording.timeline.only(5001).stack[0])


@pytest.mark.parametrize("flags", [(), (NO_ID,)], ids=str)
def test_a_program_in_a_container(lab, flags):
    if lab.run("unshare", "-Urm", "true").returncode:
        pytest.skip("this system allows no user namespace")
    put(lab.build("names.c", *flags), lab.folder / "image/names")
    put(lab.build("names.c", "-O1", *flags), lab.folder / "app/names")
    lab.record("unshare", "-Urm", "sh", "-c", "mount --bind image app && app/names", flags=["--no-export"])
    shutil.rmtree(lab.folder / "image")
    assert site(lab, 10003) == NAMED


@pytest.mark.parametrize("flags", [(), (NO_ID,)], ids=str)
def test_sysroot(lab, flags):
    built = record_and_remove(lab, *flags)
    root = lab.folder / "root"
    inside = root / lab.folder.relative_to("/")
    inside.mkdir(parents=True)
    (inside / "bin").symlink_to("/opt/../release")
    put(lab.build("names.c", "-O1", *flags), root / "release/names")
    function, _, warning = site(lab, 10003, "--sysroot=root")
    assert function.startswith("names+0x") and "bin/names is missing" in warning and "--sysroot" in warning
    put(built, root / "release/names")
    assert site(lab, 10003, "--sysroot=root") == NAMED


@pytest.mark.parametrize("command", [("report",), ("report", "--by=stack"), ("diff", "--all", "empty.capture"),
                                     ("check", "--max-bytes=1")], ids=" ".join)
def test_symbols_are_matched_by_build_id(lab, command):
    put(record_and_remove(lab), lab.folder / "store/deep/renamed")
    put(lab.build("names.c", "-O1", "-DLONG_NAME=wrong"), lab.folder / "store/names")
    os.mkfifo(lab.folder / "store/pipe")
    (lab.folder / "store/loop").symlink_to(".")
    lab.record("true", name="empty", flags=["--no-export"], allow="is empty")
    result = lab.run(COMMAND, *command, "out.capture", "--symbols", "store")
    assert "inlined_helper" in result.stdout and "wrong" not in result.stdout
    assert "is missing" not in result.stdout + result.stderr


@pytest.mark.parametrize("command", ["info", "report", "calls", "diff", "check", "export", "view"])
@pytest.mark.parametrize("flag", ["--sysroot", "--symbols"])
def test_a_folder_that_is_not_there(lab, command, flag):
    result = lab.run(COMMAND, command, "out.capture", flag, "typo")
    assert result.returncode == 2 and f"bad {flag} 'typo': No such file" in result.stderr


def test_debug_files_improve_names_that_were_saved(lab):
    lab.ok("strip", put(lab.build("names.c"), lab.folder / "names"))
    lab.record("./names")
    assert site(lab, 10003)[0].startswith("names+0x")
    (lab.folder / "store").mkdir()
    lab.ok("objcopy", "--only-keep-debug", lab.build("names.c"), "store/x.dbg")
    assert site(lab, 10003, "--symbols=store") == NAMED
    assert site(lab, 10003) == NAMED


def test_a_binary_that_moved_with_its_capture(lab):
    put(record_and_remove(lab), lab.folder / "elsewhere/names")
    (lab.folder / "out.capture").rename(lab.folder / "elsewhere/out.capture")
    assert site(lab, 10003, capture="elsewhere/out.capture") == NAMED


@pytest.mark.parametrize("kinds", [("executable", "debuginfo"), ("debuginfo",), ()], ids=str)
def test_debuginfod_when_the_file_is_gone(lab, kinds):
    built = record_and_remove(lab, strip=True)
    lab.ok("objcopy", "--only-keep-debug", built, "debuginfo")
    lab.ok("strip", built, "-o", "executable")
    other = lab.build("names.c", "-O1")

    def answer(path, _):
        kind = path.rsplit("/", 1)[1]
        return (200, (lab.folder / kind).read_bytes()) if kind in kinds else (404, b"") if kinds else (200, other.read_bytes())
    with serve(answer) as url:
        found = site(lab, 10003, env={"DEBUGINFOD_URLS": url, "no_proxy": "*", "DEBUGINFOD_CACHE_PATH": lab.folder / "cache"})
    assert found == NAMED if kinds else found[0].startswith("names+0x")


@pytest.mark.parametrize("is_separate", [False, True])
def test_zstd_sections_are_read(lab, is_separate):
    lab.ok("objcopy", "--compress-debug-sections=zstd", lab.build("names.c"), "names")
    if is_separate:
        lab.ok("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", "names", "names.debug")
        lab.ok("objcopy", "--strip-all", "--add-gnu-debuglink=names.debug", "names")
    lab.record("./names", flags=["--no-export"])
    assert site(lab, 10003) == NAMED


def build_split(lab, compiler, *flags):
    lab.ok(compiler, "-O2", "-g", "-D_GNU_SOURCE", *flags, "-c", PROGRAMS / "names.c")
    lab.ok(compiler, "names.o", "-o", "names")


def test_a_missing_dwo_is_named_and_can_be_put_back(lab):
    build_split(lab, "gcc", "-gsplit-dwarf")
    (lab.folder / "names.dwo").rename(lab.folder / "kept")
    lab.record("./names", expect=f"is missing, such as {lab.folder}/names.dwo")
    assert "names.dwo" in lab.ok(COMMAND, "report", "out.capture").stdout
    (lab.folder / "kept").rename(lab.folder / "names.dwo")
    assert site(lab, 10003) == NAMED


@pytest.mark.parametrize("compiler, flags, steps, cause", [
    ("gcc", "-gdwarf-4 -gsplit-dwarf", "dwp -e names -o names.dwp && rm names.dwo", "names.dwp"),
    ("clang", "-gsplit-dwarf=single", "true", "-gsplit-dwarf=split"),
    ("gcc", "", "cp names twin && dwz -5 -m common names twin", "dwz -5"),
    ("gcc", "", "cp names twin && dwz -m common names twin && rm common", "common, which dwz made"),
    ("gcc", "", "objcopy --only-keep-debug names whole && head -c 3000 whole >names.debug && "
                "objcopy -g --add-gnu-debuglink=names.debug names", "names.debug is damaged"),
], ids=["dwp", "single", "dwz-5", "dwz", "cut short"])
def test_debug_information_is_read_or_the_cause_is_named(lab, compiler, flags, steps, cause):
    build_split(lab, compiler, *flags.split())
    lab.ok("sh", "-c", steps)
    lab.record("./names", flags=["--no-export"])
    found = site(lab, 10003)
    assert found == NAMED or cause in found[2]


def test_the_shared_file_of_dwz_is_found_by_build_id(lab):
    put(lab.build("names.c"), lab.folder / "names")
    lab.ok("sh", "-c", "cp names twin && mkdir store && dwz -m store/shared -M /nowhere/common names twin")
    lab.record("./names", flags=["--no-export"])
    assert site(lab, 10003, "--symbols=store") == NAMED


def test_the_native_export_names_the_program_with_an_unlimited_stack(lab):
    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the stack has a hard limit")
    host = plugin_host(lab)
    lab.record(host, "memfd", flags=["--no-export"],
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (resource.RLIM_INFINITY,) * 2))
    lab.ok(COMMAND, "export", "out.capture", "--format=spall-native", "-o", "native")
    data = (lab.folder / "native").read_bytes()
    assert data[34:34 + struct.unpack_from("<H", data, 32)[0]].decode() == str(host)
