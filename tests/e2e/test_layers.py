"""The order of the folders, and what the library takes from the program's process. docs/architecture.md has the reasons."""
import graphlib
import re
from pathlib import PurePosixPath

import pytest
from harness import LIBRARY, ROOT

# Each folder may include only itself and those before it.
IN_PROGRAM = ["include", "os", "format", "settings", "backtrace",
              "runtime/output", "runtime/trace", "runtime/patch", "runtime/lifecycle", "runtime/hooks", "alloc"]
AFTERWARDS = ["os", "format", "settings", "backtrace", "tool/process",
              "tool/symbols", "tool/types", "tool/patch", "tool/capture", "tool/replay", "tool/leaks", "tool/report",
              "tool/export", "tool/viewer", "tool/attach", "tool/cli"]
NOT_THE_PRODUCT = ("tests", "bench", "examples", "build", "node_modules", ".", "obj-", "debian")


def read_includes():
    """For each source file, the files of this project that it includes, however the path is spelled."""
    includes = {}
    for top in ROOT.iterdir():
        for path in top.rglob("*.[ch]") if not top.name.startswith(NOT_THE_PRODUCT) else ():
            names = re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', path.read_text(), re.MULTILINE)
            found = [(base / name).resolve() for name in names for base in (path.parent, ROOT, ROOT / "include")]
            includes[path.relative_to(ROOT).as_posix()] = {
                header.relative_to(ROOT).as_posix() for header in found if header.is_file()}
    return includes


def folder_of(file):
    return next((folder for folder in IN_PROGRAM + AFTERWARDS if file.startswith(folder + "/")), None)


def violations(includes):
    found = []
    for file, headers in sorted(includes.items()):
        folder = folder_of(file)
        if not folder:
            found.append(f"{file} is in no known folder")
            continue
        order = IN_PROGRAM if folder in IN_PROGRAM else AFTERWARDS
        allowed = order[:order.index(folder) + 1]
        found += [f"{file} includes {header}" for header in sorted(headers) if folder_of(header) not in allowed]
    return found


def module_of(file):
    """A header, its source, and their versions for each system and processor are one module."""
    return re.sub(r"/(linux|windows|arch)/", "/", re.sub(r"_(x86_64|aarch64)$", "", str(PurePosixPath(file).with_suffix(""))))


def sort_library_modules(includes):
    graph = {}
    for file, headers in includes.items():
        if folder_of(file) in IN_PROGRAM:
            graph.setdefault(module_of(file), set()).update({module_of(header) for header in headers} - {module_of(file)})
    return list(graphlib.TopologicalSorter(graph).static_order())


def test_each_folder_includes_only_those_before_it():
    includes = read_includes()
    assert {folder_of(file) for file in includes} >= set(IN_PROGRAM + AFTERWARDS)
    assert violations(includes) == []


@pytest.mark.parametrize("file, header", [
    ("format/checksum.c", "settings/settings.h"), ("runtime/output/ring.c", "runtime/trace/thread.h"),
    ("alloc/linux/malloc.c", "tool/symbols/binary.h"), ("tool/cli/recording/run.c", "runtime/output/ring.h"),
    ("tool/viewer/data/page.c", "tool/cli/cli.h")])
def test_an_include_against_the_order_is_found(file, header):
    assert violations({file: {header}}) == [f"{file} includes {header}"]


def test_the_modules_of_the_library_have_no_cycle():
    includes = read_includes()
    order = sort_library_modules(includes)
    assert order.index("os/lock") < order.index("runtime/trace/guard") < order.index("alloc/malloc")
    includes["runtime/trace/stream.c"].add("runtime/trace/open_spans.h")
    with pytest.raises(graphlib.CycleError):
        sort_library_modules(includes)


def test_the_library_imports_only_what_is_listed(lab):
    assert [name for name in re.findall(r"NEEDED +(\S+)", lab.ok("objdump", "-p", LIBRARY).stdout)
            if not name.startswith("ld-linux")] == ["libc.so.6"]
    # Hardening flags, large files and newer C standards each give a function another name.
    imported = {re.sub(r"^__(\w+)_(chk|2)$|^__isoc\d+_(\w+)", r"\1\3", name).removesuffix("64")
                for name in re.findall(r"^ +[Uw] (\w+)", lab.ok("nm", "-D", "-u", LIBRARY).stdout, re.MULTILINE)}
    listed = set(re.sub("#.*", "", (ROOT / "tests/e2e/library_imports.txt").read_text()).split())
    assert "dlsym" in imported and sorted(imported - listed) == []
