"""What the command makes of a capture from Windows. test_pe_files.py has the tests that need no recording."""
import re
import shutil

import pytest
from harness import COMMAND, PROGRAMS, TRACE
from test_types import classify_sites

SOURCE = PROGRAMS / "windows/reading_sites.cpp"
PDB = ("-gcodeview", "-Wl,--pdb=")
BUILDS = {"gcc": ("gcc", ()), "clang": ("clang", ()), "pdb": ("clang", PDB), "static": ("gcc", ("-static-libstdc++",))}
# Depends on which LLVM is installed.
OLD_LLVM = "misreads the lines"
LINUX_ADVICE = r"spall-alloc run|`run |--trace|--leaks|--ring|LD_PRELOAD|seccomp|-dbg|debuginfod"


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def record(lab, kind, *arguments, flags=(), **options):
    """Runs a copy in the folder bin, and saves no names."""
    compiler, own_flags = BUILDS[kind]
    built = lab.build(SOURCE, *own_flags, *flags, compiler=compiler, name="app")
    shutil.copytree(built.parent, lab.folder / "bin", dirs_exist_ok=True)
    return lab.record(lab.folder / "bin/app.exe", *arguments, exports=False, **options).capture


def read(lab, *words, **options):
    """Everything that a command prints, when it has no saved names to go by."""
    for names in lab.folder.glob("*.capture/names"):
        names.unlink()
    result = lab.run(COMMAND, *words, **options)
    return result.stdout + result.stderr


def stacks_of(lab, capture):
    """For each site in the program's source: its frames as they are shown, without parameters, and its type."""
    rows = lab.json("report", capture, "--by=stack", "--top=0")["rows"]
    text = lab.ok(COMMAND, "report", capture, "--by=stack", "--top=0").stdout
    entries = re.split(r"\n(?=.*% +\d+  )", text.partition("by stack\n")[2].partition("\nwarning")[0].strip())
    shown = [[re.search(r"(\w+)(?:\(.*?\))?  reading_sites.cpp:(\d+)|$", line).groups("0") for line in entry.split("\n")]
             for entry in entries]
    return {frames[0][0]: ([(name, int(line)) for name, line in frames], row["type"]) for frames, row in zip(shown, rows)}


@pytest.mark.parametrize("kind", BUILDS)
def test_sites_lie_outside_the_runtime_and_stacks_end_at_main(lab, kind):
    stacks = stacks_of(lab, record(lab, kind))
    for name, text in [("with_copy", "_strdup("), ("with_vector", "enemies(5)"), ("with_string", "text(100")]:
        assert stacks[name][0] == [(name, line_of(text)), ("main", line_of(f"    {name}();"))]
    assert stacks["spawn"][0][1:] == [("with_new", line_of("    spawn();")), ("main", line_of("    with_new();"))]
    assert stacks["in_fiber"][0] == [("in_fiber", line_of("1002"))]
    assert stacks["in_thread"][0] == [("in_thread", line_of("1001"))]
    assert [stacks[name][1] for name in ("with_copy", "spawn", "with_vector")] == (
        ["char[]", "unknown", "unknown"] if kind == "pdb" else ["char[]", "Enemy", "Enemy[5]"])


@pytest.mark.parametrize("kind", ["gcc", "clang", "pdb"])
def test_every_command_names_the_traced_calls(lab, kind):
    capture = record(lab, kind, flags=[TRACE])
    calls = {row["name"].partition("(")[0]: row["calls"] for row in lab.json("calls", capture, "--top=0")["rows"]}
    assert [calls[name] for name in ("main", "with_new", "spawn", "in_thread")] == [1, 1, 1, 1]
    assert [name for name in calls if "+0x" in name] == []
    assert [text for text in lab.json("info", capture)["warnings"] if OLD_LLVM not in text] == []
    assert "with_vector" in read(lab, "export", capture, "--format=folded", "-o", "-")
    assert "with_vector" in read(lab, "export", capture, "--format=chrome", "-o", "-")
    assert "never_called" in read(lab, "diff", capture, record(lab, kind, 0, "more", flags=[TRACE], name="more"))
    lab.ok(COMMAND, "view", capture, "-o", "page.html")
    # The names that were saved outlast the binaries.
    shutil.rmtree(lab.folder / "bin")
    assert "with_vector" in lab.ok(COMMAND, "report", capture, "--top=0").stdout


@pytest.mark.parametrize("kind", ["gcc", "pdb"])
def test_check_tells_a_function_that_allocated_nothing_from_a_typing_error(lab, kind):
    capture = record(lab, kind)
    results = {name: lab.run(COMMAND, "check", capture, "--max-count=0", f"--function={name}")
               for name in ("never_called", "spawn", "never_caled")}
    assert [result.returncode for result in results.values()] == [0, 1, 2]
    assert re.search("no binary of the capture has such a function.*never_called", results["never_caled"].stderr)


def test_check_notices_a_build_without_g_despite_the_dwarf_of_the_start_up_code(lab):
    capture = record(lab, "gcc", flags=["-g0"])
    assert "has no debug information" in read(lab, "check", capture, "--max-count=0", "--function=never_called")


def test_a_binary_is_found_where_it_was_moved_and_refused_once_it_has_changed(lab):
    capture = record(lab, "gcc")
    (lab.folder / "bin").rename(lab.folder / "moved")
    assert re.search(r"bin/app.exe is missing.*--symbols", read(lab, "report", capture))
    (lab.folder / "moved/app.exe").rename(program := lab.folder / "moved/renamed.bin")
    assert "with_vector" in read(lab, "report", capture, "--top=0", "--symbols=moved")
    shutil.copy(program, lab.folder / "APP.EXE")
    assert "with_vector" in read(lab, "report", capture, "--top=0")
    (lab.folder / "drives/z" / str(lab.folder / "bin")[1:]).mkdir(parents=True)
    (lab.folder / "APP.EXE").rename(lab.folder / "drives/z" / str(lab.folder / "bin/App.exe")[1:])
    assert "with_vector" in read(lab, "report", capture, "--top=0", "--sysroot=drives")

    (lab.folder / "bin").mkdir()
    whole = program.read_bytes()
    for contents, words in [(whole.replace(b"a name", b"a game"), "has changed"), (whole[:-5000], "is damaged or cut short"),
                            (b"MZ", "is damaged or cut short")]:
        (lab.folder / "bin/app.exe").write_bytes(contents)
        text = read(lab, "report", capture, "--top=0")
        assert f"bin/app.exe {words}" in text and "with_vector" not in text


def test_the_unstripped_build_is_found_by_its_id(lab):
    built = lab.build(SOURCE, "-Wl,--build-id", name="app")
    lab.ok("x86_64-w64-mingw32-strip", built, "-o", "stripped.exe")
    capture = lab.record(lab.folder / "stripped.exe", exports=False).capture
    assert "with_vector" not in read(lab, "report", capture, "--top=0")
    assert re.search(r"with_vector\(\)  reading_sites.cpp:\d+  Enemy\[5\]",
                     read(lab, "report", capture, "--top=0", "--symbols", built.parent))


def test_a_pdb_that_cannot_be_used_gets_one_warning(lab):
    capture, pdb = record(lab, "pdb"), lab.folder / "bin/app.pdb"
    whole = pdb.read_bytes()
    # The path that the linker recorded would lead to the cache of built programs.
    program = lab.folder / "bin/app.exe"
    program.write_bytes(re.sub(rb"(?s)(RSDS.{20})/", rb"\1?", program.read_bytes()))
    text = read(lab, "report", capture, "--top=0", env={"PATH": lab.folder})
    assert text.count("without llvm-symbolizer") == 1 and "package llvm" in text and "with_vector" not in text
    # That result was saved as one that lacked something.
    assert "with_vector" in lab.ok(COMMAND, "report", capture, "--top=0").stdout

    (crashing := lab.folder / "llvm-symbolizer").write_text("#!/bin/sh\nread address\nkill -SEGV $$\n")
    crashing.chmod(0o755)
    assert read(lab, "report", capture, env={"PATH": lab.folder}).count("app.pdb made LLVM fail") == 1

    other = lab.build(SOURCE, *PDB, "-O1", compiler="clang", name="app").with_suffix(".pdb").read_bytes()
    for contents, words in [(other, "is from another build"), (whole[:len(whole) // 2], "is damaged"),
                            (b"", "is damaged"), (None, "was not found")]:
        pdb.unlink() if contents is None else pdb.write_bytes(contents)
        text = read(lab, "report", capture, "--top=0")
        assert text.count(f"app.pdb {words}") == 1 and "with_vector" not in text
    (lab.folder / "store").mkdir()
    (lab.folder / "store/any name").write_bytes(whole)
    assert "with_vector" in read(lab, "report", capture, "--top=0", "--symbols=store")


@pytest.mark.parametrize("compiler, root", [("gcc", "Z:"), ("clang", "Z:"), ("gcc", "//wsl.localhost/Debian")])
def test_sources_that_were_compiled_on_windows(lab, compiler, root):
    built = lab.build(SOURCE, f"-fdebug-prefix-map=/={root}/", compiler=compiler)
    capture = lab.record(built, exports=False).capture
    [row] = lab.json("report", capture, "--function=spawn")["rows"]
    # Only the source shows a new-expression.
    assert (row["path"], row["evidence"]) == (f"{root}{SOURCE}", "new-expression in spawn")


def test_endings(lab):
    assert ": exited with status 0xC0000005\n" in read(lab, "info", record(lab, "gcc", "0xC0000005", name="crashed"))
    killed = record(lab, "gcc", "killed", name="killed")
    assert "was killed, crashed, or is still running" in read(lab, "info", killed)
    assert "with_vector" in read(lab, "report", killed, "--top=0")


def test_a_capture_that_was_exported_while_it_grew_is_not_taken_for_damaged(lab):
    capture = record(lab, "gcc", "killed")
    lab.ok(COMMAND, "export", capture, "-o", "out.spall")
    [image] = capture.glob("*.image")
    image.write_bytes(image.read_bytes() + bytes(4096))
    assert ["damaged" in text for text in lab.json("info", capture)["warnings"]] == [False]


def test_no_advice_needs_linux(lab):
    capture = record(lab, "gcc")
    for words in [("info",), ("calls",), ("calls", "--slowest=main"), ("report", "--metric=lost"),
                  ("check", "--max-time=main:max:1s"), ("diff", capture, "--calls")]:
        text = read(lab, words[0], capture, *words[1:])
        assert re.search("-finstrument-functions|recorded on Windows", text) and not re.search(LINUX_ADVICE, text), text
    for action in ("stop", "leaks"):
        result = lab.run(COMMAND, "ctl", capture, action)
        assert result.returncode == 2 and "recorded on Windows" in result.stderr
    lab.ok(COMMAND, "ctl", capture, "snapshot", "-o", "copy.spall")
    assert "with_vector" in read(lab, "report", "copy.capture", "--top=0")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name", ["types.c", "types_headers.c", "types.cpp"])
def test_the_corpus_of_types(lab, name, compiler, level):
    shim = ("-include", PROGRAMS / "windows/reading_types.h") if name == "types.c" else ()
    right, unknown, wrong = classify_sites(lab, lab.build(name, level, *shim, compiler=compiler), PROGRAMS / name)
    # A long has four bytes here, so a deque's page holds twice as many.
    assert dict(wrong) == ({"deque": {"long*[8]", "long[128]"}} if name == "types.cpp" else {})
    assert unknown == [] and len(right) >= {"types.c": 55, "types_headers.c": 8, "types.cpp": 28}[name]
