"""Functions have the names of their source, match what a user types, and a site is the user's code."""
import shutil

import pytest
from harness import COMMAND, LINK, PROGRAMS, TARGET, TRACE
from messages import FILTERED

host_only = pytest.mark.skipif(bool(TARGET), reason="needs a tool that is only there for the host")
HIDDEN = "app::(anonymous namespace)::"
LABEL = "app::label[abi:v2](int)"
SCOPES = {
    7000: HIDDEN + "Cache::grow(long)",
    7001: HIDDEN + "Queue::grow(long)",
    7002: HIDDEN + "Cache::grow(char const*, unsigned long) const",
    7003: HIDDEN + f"Cache::operator<({HIDDEN}Cache const&) const",
    7004: HIDDEN + "Cache::operator()(Point const*, void (*)(int))",
    7005: HIDDEN + "Box<char const*>::put<long>(char const*, long)",
    7006: LABEL + "::Local::grow(long)",
    7007: LABEL + "::{lambda(int)#1}::operator()(int) const",
    7008: LABEL + "::{lambda(int)#2}::operator()(int) const",
    7009: LABEL,
}


def rows(lab, *flags):
    return lab.json("report", "out.capture", *flags)["rows"]


def sites_by_size(lab, *flags):
    """Of the blocks to which the programs give a size from 7,000 to 7,009."""
    return {row["bytes"]: row["stack"][0]["name"] for row in rows(lab, "--by=stack", *flags) if 7000 <= row["bytes"] < 7010}


def sites(lab, *flags):
    return {row["name"] for row in rows(lab, *flags)}


def without_tags(names):
    """gcc leaves the tag of a return type out of the symbols of a function's local classes."""
    return {size: name.replace("[abi:v2]", "") for size, name in names.items()}


@pytest.mark.parametrize("flags", [("-O0", "-DINLINING="), (), ("-flto",), ("-gdwarf-4", "-fdebug-types-section")], ids=str)
def test_an_inlined_function_has_the_name_of_its_symbol(lab, flags):
    lab.record(lab.build("scopes.cpp", *flags))
    assert without_tags(sites_by_size(lab)) == without_tags(SCOPES)


def test_diff_tells_methods_of_one_name_apart(lab):
    lab.record(lab.build("scopes.cpp"), name="old")
    lab.record(lab.build("scopes.cpp"), "swapped", name="new")
    changes = lab.json("diff", "old.capture", "new.capture")["rows"]
    assert {row["name"]: row["bytes"] for row in changes} == {SCOPES[7000]: 1, SCOPES[7001]: -1}


def test_report_takes_names_as_they_are_typed_after_the_binary_is_gone(lab):
    program = shutil.copy(lab.build("scopes.cpp"), lab.folder)
    lab.record(program)
    (lab.folder / "scopes").unlink()
    for pattern, sizes in {"grow": {7000, 7001, 7002, 7006}, "Cache::grow(long)": {7000}, "put<long int>": {7005},
                           "operator<,Cache::operator(),Box::put": {7003, 7004, 7005},
                           "label": {7006, 7007, 7008, 7009}}.items():
        assert set(sites_by_size(lab, "--function", pattern)) == sizes, pattern
    assert sites_by_size(lab, "--alloc-fn=Queue::grow") == SCOPES | {7001: "main"}


def test_call_filters_take_names_as_they_are_typed(lab):
    program = lab.build("scopes.cpp", TRACE)
    lab.record(program, flags=["--skip", "operator<,operator(),Cache::grow,Local::*,put,xmalloc"], expect=FILTERED)
    assert {row["name"] for row in lab.json("calls", "out.capture")["rows"]} == {"main", LABEL, SCOPES[7001]}
    assert [row["name"] for row in lab.json("calls", "out.capture", "--slowest", "label")["rows"]] == [LABEL]


@pytest.mark.parametrize("flags", [("-D_FORTIFY_SOURCE=2",), ("-g0",)], ids=str)
def test_libc_folds_but_its_callback_does_not(lab, flags):
    timeline = lab.record(lab.build("runtime_sites.c", *flags)).timeline
    assert sites(lab, "--function=use_libc") == {"use_libc", "compare"}
    assert len(sites(lab, "--function=use_libc", "--no-fold") - {"use_libc", "compare"}) >= 4
    assert timeline.only(4000).fields["site"].startswith("use_libc")


@host_only
def test_a_stripped_site_shows_its_named_callers(lab):
    lab.ok("strip", "-o", "app", lab.build("runtime_sites.c", "-rdynamic"))
    lab.record("./app")
    by_bytes = {row["bytes"]: row for row in rows(lab)}
    assert by_bytes[7001]["name"].startswith("app+0x"), "the callback is no helper of qsort's"
    assert by_bytes[14004]["callers"] == ["main", "other_caller"]
    assert f"{by_bytes[14004]['name']} < main, other_caller" in lab.ok(COMMAND, "report", "out.capture").stdout


def test_a_row_has_only_the_types_of_its_own_table(lab):
    (lab.folder / "kinds.c").write_text("""#include <stdlib.h>
        #include <sys/mman.h>
        #include <spall_alloc.h>
        spall_pool_t pools[] = {SPALL_POOL("a"), SPALL_POOL("b")};
        void *volatile kept;
        int main(int count, char **words) {
            kept = malloc(100);
            kept = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            for (int i = 1; i < count; i++)
                spall_pool_alloc(&pools[i - 1], words[i], 1, words[i]);
        }""")
    lab.record(lab.build(lab.folder / "kinds.c", "-O0", "-g0", *LINK), "A", "B")
    report = lab.json("report", "out.capture")
    assert [[each["type"] for row in table["rows"] for each in row["types"]]
            for table in (report, report["mappings"], *report["pools"])] == [["unknown"], ["[mmap]"], ["A"], ["B"]]


@pytest.mark.parametrize("library, debug", [("libstdc++", "-g"), ("libstdc++", "-g0"), ("libc++", "-g"), ("libc++", "-g0")])
def test_the_users_code_in_the_cpp_library_is_a_site(lab, request, library, debug):
    flags = request.getfixturevalue("libcxx_flags") if library == "libc++" else ()
    lab.record(lab.build("runtime_sites.cpp", debug, *flags, compiler="clang" if flags else "gcc"))
    found = sites_by_size(lab)
    assert "hash<Key>::operator()" in found[7001]
    assert found[7002] == "core::load()"
    assert found[7003].startswith("main::" if debug == "-g" else "std::") and "main::" in found[7003]
    assert "main" in sites(lab)


@host_only
@pytest.mark.parametrize("flags", [("-O", "-g"), ("-Cstrip=debuginfo",)], ids=str)
def test_rust_sites(lab, flags):
    lab.ok("rustc", "--edition=2021", *flags, PROGRAMS / "runtime_sites.rs", "-o", "app")
    lab.record("./app")
    assert sites(lab, "--function=build_index") == {"runtime_sites::build_index"}
    assert sites(lab, "--function=Table::clone") == {"<runtime_sites::Table as core::clone::Clone>::clone"}
    assert sites(lab, "--function=Pad::pad") == {"<alloc::string::String as runtime_sites::Pad>::pad"}


@host_only
@pytest.mark.parametrize("flags, inner, main", [(("-g",), "grid::build::inner", "app"),
                                                (("-static-libgfortran",), "inner", "MAIN__")], ids=["debug", "static"])
def test_fortran(lab, flags, inner, main):
    lab.ok("gfortran", TRACE, *flags, PROGRAMS / "runtime_sites.f90", "-o", "app")
    lab.record("./app", flags=["--skip", f"Outside,{main}"], expect=FILTERED)
    assert rows(lab)[0]["name"] == "grid::build"
    assert sites_by_size(lab) == {7001: inner, 7002: "outside", 7003: main}
    assert sites(lab, "--function=__grid_MOD_build") == sites(lab, "--function=BUILD") == {"grid::build", inner}
    assert {row["name"] for row in lab.json("calls", "out.capture")["rows"]} == {"main", "grid::build", inner}


@host_only
def test_ada(lab):
    lab.ok("gnatmake", "-q", "-g", PROGRAMS / "runtime_sites.adb")
    lab.record("./runtime_sites")
    assert [(row["name"], row["count"]) for row in rows(lab, "--function=Grid.Build")] == [
        ("runtime_sites.grid.build", 1), ("runtime_sites.grid.build#2", 100)]
