"""Symbol names. A function gets its correct name or a module and offset, never a wrong name."""
import re
import shutil
import socket

import pytest
from harness import COMMAND, LINK, PROGRAMS, TRACE

BY_OFFSET = re.compile(r"names\+0x[0-9a-f]+")


def line_of(text):
    return next(number for number, line in enumerate((PROGRAMS / "names.c").read_text().splitlines(), 1) if text in line)


def assert_named(timeline):
    span = timeline.only(10003)
    assert span.fields["site"] == f"inlined_helper (names.c:{line_of('10003')})"
    assert span.stack[:3] == ["inlined_helper", "static_host", "main"]
    assert span.parents == ["main", "static_host", "inlined_helper"]


def assert_unnamed(timeline):
    span = timeline.only(10003)
    assert all(BY_OFFSET.fullmatch(name) for name in [span.stack[0], *span.parents])


def local_copy(lab, *flags):
    return shutil.copy(lab.build("names.c", TRACE, *flags), lab.folder)


@pytest.mark.parametrize("flags", [(), ("-O0",), ("-no-pie", "-fno-pie"), ("-fuse-ld=lld",), ("-Wl,--build-id=none",),
                                   ("-gdwarf-4", "-gz"), ("-Wl,-z,max-page-size=0x200000",),
                                   ("-ffunction-sections", "-Wl,--gc-sections")], ids=str)
def test_static_and_inlined_functions(lab, setup, flags):
    assert_named(lab.compare(setup, "names.c", flags=flags).timeline)


def test_symbols_without_debug_information(lab):
    assert lab.record(lab.build("names.c", "-g0")).timeline.only(10003).fields["site"] == "static_host"


def test_a_stripped_program_gets_no_neighbours_name(lab):
    lab.ok("strip", local_copy(lab, "-rdynamic"))
    timeline = lab.record("./names").timeline
    assert timeline.only(10001).name == "alloc in odd_name"
    assert BY_OFFSET.fullmatch(timeline.only(10003).stack[0]) and BY_OFFSET.fullmatch(timeline.only(10002).parent.name)


@pytest.mark.parametrize("is_stale", [False, True])
def test_separate_debug_file(lab, is_stale):
    program = local_copy(lab)
    lab.ok("objcopy", "--only-keep-debug", lab.build("names.c", "-O0") if is_stale else program, "names.debug")
    lab.ok("objcopy", "--strip-all", "--add-gnu-debuglink=names.debug", program)
    (assert_unnamed if is_stale else assert_named)(
        lab.record("./names", expect=["names.debug is from another build"] * is_stale).timeline)


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=str)
def test_a_rebuilt_program_is_never_used(lab, flags):
    local_copy(lab, *flags)
    recording = lab.record("./names", flags=["--no-export"])
    local_copy(lab, "-DLONG_NAME=renamed", "-O1", *flags)
    assert "names has changed since it was recorded" in recording.export().stderr
    assert_unnamed(recording.timeline)


def test_names_outlive_the_binary(lab):
    local_copy(lab)
    recording = lab.record("./names")
    first = recording.spall.read_bytes()
    local_copy(lab, "-DLONG_NAME=renamed", "-O1")
    assert recording.export().stderr == "" and recording.spall.read_bytes() == first
    (lab.folder / "names").unlink()
    shutil.copytree(recording.capture, lab.folder / "elsewhere/copy.capture")
    assert lab.ok(COMMAND, "export", "elsewhere/copy.capture", "-o", "copy.spall").stderr == ""
    assert (lab.folder / "copy.spall").read_bytes() == first


def test_long_and_unruly_names(lab):
    long_name = "a" + "é" * 9999
    local_copy(lab, f"-DLONG_NAME={long_name}", "-g0")
    lab.ok("objcopy", "--redefine-sym", 'odd_name=say"hi"\\\x1b[31m\udcff', "names")
    recording = lab.record("./names")
    shown = 'say"hi"\\\\x1b[31m\\xff'
    assert recording.timeline.only(10001).parent.name == shown
    assert recording.timeline.only(10002).parent.name == long_name[:128]
    assert {shown, long_name} <= {event["name"] for event in recording.chrome["traceEvents"]}


@pytest.mark.parametrize("symbol, name", [
    ("_ZN8geometry10build_mesh17h0123456789abcdefE", "geometry::build_mesh"),
    ("_RNvNtCs1234_6shapes8geometry10build_mesh", "shapes::geometry::build_mesh"),
    ("_ZN3Box4growIiEEvT_.constprop.0", "Box::grow<int>(int)"),
])
def test_demangling(lab, symbol, name):
    lab.ok("objcopy", "--redefine-sym", f"odd_name={symbol}", local_copy(lab, "-g0"))
    assert lab.record("./names").timeline.only(10001).name == f"alloc in {name}"


def test_rust_program(lab):
    lab.ok("rustc", "-O", "-Cstrip=debuginfo", PROGRAMS / "shapes.rs", "-o", "shapes")
    assert "shapes::geometry::build_mesh < shapes::main" in lab.record("./shapes").timeline.only(12345).args


def test_no_server_is_asked_unless_one_is_configured(lab):
    lab.ok("strip", local_copy(lab))
    lab.record("./names", flags=["--no-export"])
    lab.ok("strace", "-f", "-o", "log", "-e", "trace=network", COMMAND, "export", "out.capture", "-o", "x.spall",
           env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "connect(" not in (lab.folder / "log").read_text()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        lab.start(COMMAND, "export", "out.capture", "-o", "x.spall",
                  env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "no_proxy": "*",
                       "DEBUGINFOD_CACHE_PATH": lab.folder / "cache"})
        assert server.accept()[0].recv(100).startswith(b"GET /buildid/")


def test_functions_that_the_compiler_merged_get_both_names(lab):
    timeline = lab.record(lab.build("phases.c", "-DEQUAL_FUNCTIONS", *LINK)).timeline
    assert timeline.only(7000).name == "alloc in obtain or xmalloc"
