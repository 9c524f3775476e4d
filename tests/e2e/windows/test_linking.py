"""The installed library: how programs get it, and what it gives and takes."""
import re
import shutil

import pytest
from harness import PROGRAMS, ROOT, TRACE
from wine import PREFIX, TRIPLET, compiler_command, live_sizes, windows_path

DLL = PREFIX / "bin/libspall-alloc-0.dll"


def test_linking_is_enough(lab, setup):
    recording = lab.record(lab.build("windows/host.c", *setup.libraries, compiler=setup.compiler))
    assert recording.timeline.only(3001).stack[0] == "main"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("static", [[], ["-static"]], ids=["shared", "static"])
def test_the_flags_of_pkg_config(lab, compiler, static):
    flags = lab.ok("pkg-config", "--libs", "spall-alloc", env={"PKG_CONFIG_PATH": PREFIX / "lib/pkgconfig"}).stdout.split()
    recording = lab.record(lab.build("windows/host.c", *static, *flags, compiler=compiler, linked=False))
    assert recording.timeline.only(3001).stack[0] == "main"


def test_without_settings_nothing_is_written_or_said(lab):
    assert lab.ok(lab.build("windows/host.c", TRACE)).stderr == "" and not list(lab.folder.iterdir())


@pytest.mark.parametrize("linked", [True, False])
def test_an_imported_dll_is_seen_from_its_start_or_there_is_a_note(lab, linked):
    shutil.copy(lab.build("windows/plugin.c", "-shared", name="a.dll", linked=linked), lab.folder)
    # The linker sorts the imports by the paths of their libraries, and the loader starts them in that order.
    shutil.copy(PREFIX / "lib/libspall-alloc.dll.a", lab.folder / "z.dll.a")
    lab.ok(f"{TRIPLET}-dlltool", "-D", "a.dll", "-l", "a.dll.a", "-d", "/dev/stdin", input="EXPORTS\nplugin_work\n")
    lab.ok(f"{TRIPLET}-gcc", "-g", "-DIMPORTS_PLUGIN", PROGRAMS / "windows/host.c", "a.dll.a", "z.dll.a", "-o", "host.exe")
    assert [name for name in re.findall(r"DLL Name: (\S+)", lab.ok(f"{TRIPLET}-objdump", "-p", "host.exe").stdout)
            if name in ("a.dll", DLL.name)] == ["a.dll", DLL.name]
    recording = lab.record("./host.exe", expect=() if linked else "started before")
    assert len(recording.timeline.sized(2001)) == linked and recording.timeline.only(2002)
    assert 2001 not in live_sizes(recording)


@pytest.mark.parametrize("attempt", range(4))
def test_a_plugin_is_recorded_from_its_start_in_a_busy_host(lab, attempt):
    plugin = lab.build("windows/plugin.c", "-shared", TRACE, name="plugin.dll")
    recording = lab.record(lab.build("windows/busy_host.c", linked=False), windows_path(plugin))
    assert recording.timeline.only(2001) and recording.timeline.places(2002) == {"plugin_work > first_work": 1}
    assert recording.info["complete"], recording.warnings


def test_a_program_with_its_own_malloc_is_warned_about(lab):
    recording = lab.record(lab.build("windows/host.c", PROGRAMS / "windows/bump_malloc.c", "-fno-builtin"), expect="malloc",
                           allow="empty")
    assert not recording.info["complete"]


def test_the_dll_exports_the_headers_and_needs_only_the_system(lab):
    listing = lab.ok(f"{TRIPLET}-objdump", "-p", DLL).stdout
    headers = lab.ok(f"{TRIPLET}-gcc", "-E", "-include", ROOT / "include/spall_alloc.h",
                     ROOT / "include/spall_native_auto.h").stdout
    assert set(re.findall(r"\] (spall_\w+)", listing)) == set(re.findall(r"\b(spall_\w+)\(", headers))
    assert set(re.findall(r"DLL Name: (\S+)", listing)) == {"KERNEL32.dll", "msvcrt.dll", "ntdll.dll",
                                                            "api-ms-win-core-synch-l1-2-0.dll"}
    assert not re.search(r"\b(_errno|getenv)\n", listing) and "emutls" not in lab.ok(f"{TRIPLET}-nm", DLL).stdout


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language", [["-std=c99"], ["-x", "c++", "-std=c++11"]], ids=["c99", "c++11"])
def test_headers_are_strictly_clean(lab, compiler, language):
    lab.ok(*compiler_command(compiler, "c++" in language), *language, "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror",
           TRACE, f"-I{ROOT}/include", PROGRAMS / "headers.c", f"-L{PREFIX}/lib", "-lspall-alloc", "-pthread",
           "-o", "headers.exe")
    assert lab.ok("./headers.exe").stdout == "1 1\n"


def test_cmake_finds_the_package(lab):
    lab.ok("cmake", "-S", ROOT / "examples/cmake", "-B", ".", "-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_C_COMPILER={TRIPLET}-gcc",
           f"-DCMAKE_PREFIX_PATH={PREFIX}")
    lab.ok("cmake", "--build", ".")
    assert len(lab.record("./game_loop.exe").timeline.named("frame")) == 120
