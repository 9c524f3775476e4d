"""Types that are inferred from DWARF, machine code and sources."""
import csv
import gzip
import io
import os
import platform
import re
import shutil

import pytest
from harness import BUILD, COMMAND, LINK, PROGRAMS, ROOT, wait_until

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 code is followed")
BUILDS = [(compiler, level) for compiler in ("gcc", "clang") for level in ("-O0", "-O2")]
# The run under ASan checks only the command's use of memory, for which one build is enough.
if "asan" in str(BUILD):
    BUILDS = [("gcc", "-O2")]


def classify_sites(lab, program, source):
    """The sites whose types are right, unknown and wrong. A TRAP may be unknown, so it is listed only if wrong."""
    recording = lab.record(program, flags=["--no-export"])
    assert recording.process.returncode == 0, recording.process.stderr
    found = {}
    for row in csv.DictReader(io.StringIO(lab.ok(COMMAND, "export", recording.capture, "--format=csv", "-o", "-").stdout)):
        found.setdefault(int(row["task"] or "0", 0), set()).add(row["type"])
    right, unknown, wrong = [], [], []
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if site := re.match(r' *(SITE|TRAP)!?\((\w+), "(.*)"\)', line):
            kind, name, truth = site[1], site[2], set(site[3].split(" | "))
            if found[number] - truth - {"unknown"}:
                wrong.append((name, found[number]))
            elif kind == "SITE":
                (right if found[number] == truth else unknown).append(name)
    return right, unknown, wrong


@pytest.mark.parametrize("compiler, level", BUILDS)
@pytest.mark.parametrize("name", ["types.c", "types.cpp"])
def test_the_corpus_with_and_without_its_sources(lab, name, compiler, level):
    # The sources are reached through a link, so that the one build serves with sources and without.
    (lab.folder / "sources").symlink_to(PROGRAMS)
    program = lab.folder / "corpus"
    driver = {"gcc": "g++", "clang": "clang++"}[compiler] if name.endswith("pp") else compiler
    lab.ok(driver, "-g", "-w", level, "-D_GNU_SOURCE", "-std=c++17" if name.endswith("pp") else "-std=c11",
           f"sources/{name}", *LINK, "-o", program)
    right, unknown, wrong = classify_sites(lab, program, PROGRAMS / name)
    assert (unknown, wrong) == ([], []) and len(right) >= (55 if name == "types.c" else 29)

    (lab.folder / "sources").unlink()
    right, unknown, wrong = classify_sites(lab, program, PROGRAMS / name)
    assert set(unknown) <= {"by_name_alone", "without_throwing"}
    # A limit in docs/types.md: `Plain *p = new Renamed` has the same code and types as `Plain *p = new Plain`.
    # So that one trap may give the base class, as well as its true type or unknown.
    assert [site for site in wrong if site != ("derived_of_equal_size", {"Plain"})] == []


@pytest.mark.parametrize("compiler, level", BUILDS)
def test_constructors_that_return_a_common_header(lab, compiler, level):
    (lab.folder / "sources").symlink_to(PROGRAMS)
    lab.ok(compiler, "-g", level, "sources/types_headers.c", *LINK, "-o", "corpus")
    with_sources = classify_sites(lab, "./corpus", PROGRAMS / "types_headers.c")
    (lab.folder / "sources").unlink()
    for right, unknown, wrong in (with_sources, classify_sites(lab, "./corpus", PROGRAMS / "types_headers.c")):
        assert (unknown, wrong) == ([], []) and len(right) >= 8


def test_the_containers_of_libcxx(lab, libcxx_flags):
    lab.ok("clang++", "-g", "-w", "-O2", "-std=c++17", PROGRAMS / "types.cpp", *libcxx_flags, *LINK, "-o", "corpus")
    right, unknown, wrong = classify_sites(lab, "./corpus", PROGRAMS / "types.cpp")
    # These two start with other lengths than in libstdc++.
    assert dict(wrong) == {"hash_map": {"std::unordered_map<int, double> node", "hash bucket[2]"},
                           "deque": {"long*[1]", "long[512]"}}
    assert unknown == [] and len(right) >= 30


@pytest.mark.parametrize("level", [level[-1] for compiler, level in BUILDS if compiler == "gcc"])
def test_the_rust_corpus(lab, level):
    lab.ok("rustc", "-g", f"-Copt-level={level}", PROGRAMS / "types.rs", *(f"-Clink-arg={flag}" for flag in LINK),
           "-o", "corpus")
    right, unknown, wrong = classify_sites(lab, "./corpus", PROGRAMS / "types.rs")
    assert (unknown, wrong) == ([], []) and len(right) >= 21


def test_rust_with_limited_debug_information(lab):
    lab.ok("rustc", "-Cdebuginfo=1", "-O", PROGRAMS / "types.rs", *(f"-Clink-arg={flag}" for flag in LINK),
           "-o", "corpus")
    recording = lab.record("./corpus", flags=["--no-export"])
    # Without the elements' sizes there are no lengths, and without variables a folded function has no type.
    assert counts_by_type(lab, recording, "--function=types::pushed_other") == {"types::Span[]": 2}
    assert counts_by_type(lab, recording, "--function=types::folded_second") == {"unknown": 1}


def test_a_site_with_several_types_shows_their_shares(lab):
    recording = lab.record(lab.build("types_shares.c"), flags=["--no-export"])
    [row] = lab.json("report", recording.capture, "--function=new_object")["rows"]
    assert (row["type"], [(each["type"], each["count"], each["bytes"]) for each in row["types"]]) == (
        "unknown", [("Branch", 10, 240), ("Leaf", 40, 640), ("unknown", 1, 120)])
    assert re.search(r"new_object  types_shares.c:\d+  64% Leaf, 24% Branch, 12% unknown\n",
                     lab.ok(COMMAND, "report", recording.capture).stdout)
    # The leaves are freed, so they have no share of what is live.
    assert "  67% Branch (variable branch in main), 33% unknown\n" in lab.ok(
        COMMAND, "report", recording.capture, "--metric=live").stdout


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_lengths_operators_and_sizes_in_bytes(lab, compiler):
    lab.ok(compiler, "-g", PROGRAMS / "types_lengths.cpp", "-o", "app")
    recording = lab.record("./app", flags=["--no-export"])
    text = lab.ok(COMMAND, "report", recording.capture).stdout
    assert re.search(r"types_lengths.cpp:\d+  int\[\] \(variable fixed in main\)\n", text)
    assert "int (variable numbers in operator<)\n" in text and "double (variable copy in operator<<)\n" in text
    assert counts_by_type(lab, recording, "--function=not_arrays*") == {"unknown": 2}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_functions_that_the_linker_folds(lab, compiler):
    program = lab.build("types.c", "-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all", *LINK, compiler=compiler)
    symbols = lab.ok("nm", program).stdout
    assert ("make_apple" in symbols) != ("make_pear" in symbols)
    right, _, wrong = classify_sites(lab, program, PROGRAMS / "types.c")
    assert wrong == [] and len(right) >= 40


def build_copy(lab, compiler="gcc", flags=()):
    shutil.copy(PROGRAMS / "types_report.c", lab.folder / "app.c")
    # A file that changed in the same tick of the clock as the binary would not be trusted.
    changed_ns = os.stat(lab.folder / "app.c").st_ctime_ns
    wait_until(lambda: lab.ok("touch", "tick") and os.stat(lab.folder / "tick").st_mtime_ns > changed_ns)
    lab.ok(compiler, "-g", f"-I{ROOT}/include", *flags, "app.c", *LINK, "-o", "app")


def counts_by_type(lab, recording, *flags):
    return {row["name"]: row["count"] for row in lab.json("report", recording.capture, "--by=type", *flags)["rows"]}


ALL_TYPES = {"Node": 3, "Node[12]": 3, "Node[]": 20, "Leaf": 1, "Tagged": 1}


def test_reports_show_types_and_their_evidence(lab):
    build_copy(lab)
    recording = lab.record("./app")
    assert counts_by_type(lab, recording) == ALL_TYPES
    assert counts_by_type(lab, recording, "--type=Node") == {"Node": 3, "Node[12]": 3, "Node[]": 20}
    assert counts_by_type(lab, recording, "--type=Node[]") == {"Node[12]": 3, "Node[]": 20}
    assert counts_by_type(lab, recording, "--type=Node[12]") == {"Node[12]": 4}
    assert {row["name"]: (row["type"], row["evidence"]) for row in lab.json("report", recording.capture)["rows"]} == {
        "one_node": ("Node", "variable node in one_node"), "same_length": ("Node[12]", "variable dozen in same_length"),
        "any_length": ("Node[]", "variable some in any_length"), "tagged": ("Tagged", "tagged by the program"),
        "only_in_the_source": ("Leaf", "sizeof in only_in_the_source")}
    assert re.search(r"one_node  app.c:\d+  Node \(variable node in one_node\)\n",
                     lab.ok(COMMAND, "report", recording.capture).stdout)
    assert "Node[]  (variable some in any_length)\n" in lab.ok(COMMAND, "report", recording.capture, "--by=type").stdout
    span = recording.timeline.only(7 * 16)
    assert span.name == "alloc Node[7]" and span.args.startswith("size=112; type=Node[7];")
    assert any(event["name"] == "alloc Node[7]" for event in recording.chrome["traceEvents"])
    assert b"Node[7]" in gzip.decompress(export_bytes(lab, recording, "out.pprof", "--max-samples=0"))


def export_bytes(lab, recording, name, *flags):
    lab.ok(COMMAND, "export", recording.capture, "-o", name, *flags)
    return (lab.folder / name).read_bytes()


def test_types_stay_with_the_capture(lab):
    build_copy(lab)
    recording = lab.record("./app")
    before = lab.json("report", recording.capture)
    (lab.folder / "app").unlink()
    (lab.folder / "app.c").write_text("")
    assert lab.json("report", recording.capture) == before and before["warnings"] == []
    recording.export()
    assert counts_by_type(lab, recording) == ALL_TYPES


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_changed_source_is_not_used(lab, compiler):
    build_copy(lab, compiler)
    recording = lab.record("./app", flags=["--no-export"])
    assert counts_by_type(lab, recording) == ALL_TYPES
    source = lab.folder / "app.c"
    status = source.stat()
    source.write_text(source.read_text().replace("sizeof(struct Leaf)", "sizeof(struct Node)"))
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    without_leaf = {name.replace("Leaf", "unknown"): count for name, count in ALL_TYPES.items()}
    assert counts_by_type(lab, recording) == ALL_TYPES, "the first report saved the types"
    (lab.folder / "out.capture/names").unlink()
    assert counts_by_type(lab, recording) == without_leaf

    # Even if the binary looks newer, the checksum (clang) or a moved declaration (gcc) reveals the change.
    if compiler == "gcc":
        source.write_text(source.read_text().replace("void only_in_the_source(void)", "void  renamed;"))
    later = source.stat().st_ctime_ns + 10**9
    os.utime(lab.folder / "app", ns=(later, later))
    assert counts_by_type(lab, recording) == without_leaf


def test_a_line_table_without_checksums_is_not_taken_for_one_with(lab):
    """A file of directory 5, before one whose name's offset ends in 0x1e, has the bytes of the MD5 column."""
    names = [f"d{folder}/f" for folder in range(8)] + [f"d{folder}/f{n:03}" for folder in (3, 4, 5) for n in range(256)]
    extra = lab.folder / "extra.h"
    extra.write_text("".join(f'#line 1 "{name}"\nint variable_{n};\n' for n, name in enumerate(names)))
    build_copy(lab, flags=["-include", extra])
    assert b"\x05\x1e" in (lab.folder / "app").read_bytes()
    assert counts_by_type(lab, lab.record("./app", flags=["--no-export"])) == ALL_TYPES


def test_the_names_of_lengths_are_bounded(lab):
    build_copy(lab)
    recording = lab.record("./app", 70000, flags=["--no-export"])
    assert counts_by_type(lab, recording) == ALL_TYPES | {"Node[]": 70000}
    assert counts_by_type(lab, recording, "--type=Node[60000]") == {"Node[60000]": 1}
    assert counts_by_type(lab, recording, "--type=Node[69000]") == {}
