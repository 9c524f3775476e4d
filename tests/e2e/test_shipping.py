"""Use from CMake and meson projects, the man pages and the completion. The slower checks are in scripts/test-shipping."""
import re
import runpy
import shutil

import pytest
from harness import BUILD, COMMAND, LIBRARY, ROOT, Recording
from messages import EMPTY, NO_TIMELINE


@pytest.fixture
def prefix(lab):
    """The build, installed and then moved away from its configured prefix."""
    lab.ok("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", lab.folder / "staged")
    return next((lab.folder / "staged").rglob("bin")).parent.rename(lab.folder / "a prefix")


def help_of_commands(lab):
    names = re.findall(r"^  (\w+) ", lab.ok(COMMAND, "--help").stdout, re.MULTILINE)
    assert {"run", "report", "export"} < set(names)
    return {name: lab.ok(COMMAND, name, "--help").stdout for name in names}


def test_cmake_example(lab, prefix):
    lab.ok("cmake", "-G", "Ninja", "-B", "build", ROOT / "examples/cmake", f"-DCMAKE_PREFIX_PATH={prefix}")
    lab.ok("cmake", "--build", "build", "--target", "profile", "fetch_profile")
    assert {span.parents[0] for span in Recording(lab, "build/game_loop").timeline.sized(128)} == {"main"}
    assert "Node build_list" in lab.ok("build/fetch_profile").stdout


def test_cmake_keeps_an_uncalled_library_and_checks_the_version(lab, prefix):
    (lab.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.19)
        project(plain C)
        foreach(wanted 0 0.0.1...99 99 0.0.1...0.0.2)
          find_package(spall-alloc ${{wanted}} QUIET)
          message(STATUS "wanted ${{wanted}}: ${{spall-alloc_FOUND}}")
        endforeach()
        add_executable(nothing "{ROOT}/tests/programs/nothing.c")
        target_link_libraries(nothing PRIVATE spall-alloc::spall-alloc)""")
    log = lab.ok("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}",
                 "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed").stdout
    assert re.findall(r"wanted \S+: (\d)", log) == ["1", "1", "0", "0"]
    lab.ok("cmake", "--build", "build")
    assert lab.record_linked("build/nothing", expect=EMPTY).info["complete"]


def test_meson_can_use_the_cmake_package(lab, prefix):
    found = prefix.rename(lab.folder / "prefix")
    shutil.copy(ROOT / "examples/subproject/words.c", lab.folder)
    (lab.folder / "meson.build").write_text(
        "project('user', 'c')\nexecutable('words', 'words.c', dependencies: dependency('spall-alloc', method: 'cmake'))\n")
    lab.ok("meson", "setup", "build", f"-Dcmake_prefix_path={found}")
    lab.ok("ninja", "-C", "build")
    libraries = next(found.rglob("libspall-alloc.so")).parent
    assert lab.record_linked("build/words", env={"LD_LIBRARY_PATH": libraries}, expect=EMPTY).info["complete"]


def test_subproject_example_with_the_library_alone(lab):
    shutil.copytree(ROOT / "examples/subproject", lab.folder, dirs_exist_ok=True)
    (lab.folder / "subprojects").mkdir()
    (lab.folder / "subprojects/spall-alloc").symlink_to(ROOT)
    shutil.copy(ROOT / "tests/programs/nothing.c", lab.folder)
    with open(lab.folder / "meson.build", "a") as file:
        file.write("executable('nothing', 'nothing.c', dependencies: spall_alloc)\n")
    # The parent project's flags apply to the library too.
    log = lab.ok("meson", "setup", "build", "--force-fallback-for=spall-alloc", "-Dspall-alloc:command=false",
                 "-Dc_args=-finstrument-functions", "-Db_lto=true", "-Dwerror=true").stdout
    assert re.findall(r"^spall-alloc\| (?:Run-time dependency|Library|Program) (\S+)", log, re.MULTILINE) == []
    lab.ok("ninja", "-C", "build")

    recording = lab.record_linked("build/words", "b", "a", expect=NO_TIMELINE)
    assert recording.process.stdout == "a\nb\n" and "spall-alloc export" in recording.process.stderr
    recording.export()
    assert [[*span.parents, span.name] for span in recording.timeline.sized(16)] == [["main", "push", "alloc Word"]] * 2
    assert "[libspall-alloc.so.0]" in lab.ok("readelf", "-d", "build/nothing").stdout


def test_subproject_offers_the_command(lab):
    (lab.folder / "subprojects").mkdir()
    (lab.folder / "subprojects/spall-alloc").symlink_to(ROOT)
    (lab.folder / "meson.build").write_text("project('user', 'c')\nsubproject('spall-alloc')\n"
                                            "run_target('version', command: [find_program('spall-alloc'), '--version'])\n")
    lab.ok("meson", "setup", "build")
    assert "-o subprojects/spall-alloc/spall-alloc " in lab.ok("ninja", "-C", "build", "-t", "commands", "version").stdout
    assert "game_loop" not in (lab.folder / "build/build.ninja").read_text()


def rendered(lab, prefix, page):
    result = lab.ok("sh", "-c", 'cd "$0" && groff -man -ww -Tascii -P-cbou -rLL=1000n "$1"', prefix / "share/man", page)
    assert result.stderr == ""
    return " ".join(result.stdout.split())


def test_man_pages_say_all_that_help_says(lab, prefix):
    overview = rendered(lab, prefix, "man1/spall-alloc.1")
    assert "SPALL_ALLOC_MAX_SIZE for the whole capture" in overview and not re.search(r"@\w+@", overview)
    variables = re.findall(r'"(SPALL_ALLOC_\w+)"', (ROOT / "settings/settings_table.py").read_text())
    assert len(variables) > 10 and [name for name in variables if name not in overview] == []
    helps = help_of_commands(lab)
    assert re.findall(r"spall-alloc-(\w+)\(1\)", overview) == list(helps)
    for name, text in helps.items():
        page = rendered(lab, prefix, f"man1/spall-alloc-{name}.1")
        for line in text.splitlines():
            assert " ".join(re.sub("^(usage|example): ", "", line).split()) in page


def table_rows(page):
    """The rows of a docs page's tables that have a cell for a variable, as lists of cells without backquotes."""
    lines = (ROOT / "docs" / page).read_text().splitlines()
    return [[cell.strip().strip("`") for cell in line.split("|")[1:-1]] for line in lines if "| `SPALL_ALLOC_" in line]


def test_docs_list_the_settings_as_the_table_declares_them():
    documented = [(variable, flag, default) for variable, flag, default, _ in table_rows("recording.md")]
    documented += [(variable, example.split()[0], "") for example, variable, _ in table_rows("filters.md")]
    declared = [(f"{setting.variable}={setting.switch_value}".rstrip("="), setting.flag and f"--{setting.flag}",
                 setting.shown_default) for setting in runpy.run_path(ROOT / "settings/settings_table.py")["SETTINGS"]]
    assert sorted(documented) == sorted(declared)


def test_the_api_man_page_declares_what_the_headers_declare():
    def code(text):
        return "".join(re.sub(r"/\*.*?\*/| __attribute__[^\n;]*", "", text, flags=re.DOTALL).split())

    headers = code("".join(path.read_text() for path in (ROOT / "include").glob("*.h")))
    blocks = re.findall(r"^\.ft B\n(.*?)^\.ft$", (ROOT / "packaging/manual/spall_alloc.3.in").read_text(), re.M | re.S)
    declarations = [item for block in blocks for item in re.findall(r"typedef.*\}.*;|[^;]+;", code(block))]
    assert len(declarations) > 20 and [item for item in declarations if item not in headers] == []


def test_every_function_has_a_man_page(lab, prefix):
    functions = re.findall(r" T (spall_\w+)", lab.ok("nm", "-D", LIBRARY).stdout)
    functions.remove("spall_allocator_mmap")  # only for the library's own use
    functions.remove("spall_attach_entry")  # and for the command's
    page = rendered(lab, prefix, "man3/spall_fetch_alloc_profile.3")
    assert len(functions) > 20
    for name in [*functions, "SPALL_NEW", "SPALL_POOL", "SPALL_SCOPE"]:
        assert f"{name}(" in page and (prefix / f"share/man/man3/{name}.3").exists()


def complete_in_bash(lab, prefix, lines):
    """Types each line into an interactive bash, and returns the arguments that the command would have had."""
    start = "source /usr/share/bash-completion/bash_completion; spall-alloc() { echo \"$*\"; }\n"
    settings = {"XDG_DATA_DIRS": "share", "INPUTRC": "/dev/null", "HISTFILE": "", "HOME": lab.folder, "TERM": "dumb"}
    (lab.folder / "share").symlink_to(prefix / "share")
    return lab.ok("bash", "--norc", "-i", env=settings,
                  input=start + "".join(f"spall-alloc {line}\n" for line in lines)).stdout.splitlines()


def test_bash_completion(lab, prefix):
    (lab.folder / "my app.capture").mkdir()
    for name in ("old.spall", "old.txt", "notes.txt"):
        (lab.folder / name).touch()
    cases = {
        "rep\t": "report",
        "help exp\t": "help export",
        "report --met\tpe\tmy\t": "report --metric peak my app.capture/",
        "report --by=th\t": "report --by=thread",
        "report --top ol\t": "report --top ol",
        "diff --json ol\t": "diff --json old.spall",
        "export --format spall-\t-o no\t": "export --format spall-native -o notes.txt",
        "ctl old.spall sn\t-o no\t": "ctl old.spall snapshot -o notes.txt",
        "run --allocator \t\t": "run --allocator jemalloc --",
        "run --rate=1 -o a:b -- sha224s\t": "run --rate=1 -o a:b -- sha224sum",
        "run -o x -- cat no\t": "run -o x -- cat notes.txt",
        "run --seed 1 cat no\t": "run --seed 1 cat notes.txt",
    }
    # Escape followed by * inserts every possible completion.
    for name, text in help_of_commands(lab).items():
        flags = re.findall(r"^  (?:-\w, )?(--\S+)", text, re.MULTILINE)
        cases[f"{name} --\033*"] = " ".join([name, *sorted([*flags, "--help"])])
    assert complete_in_bash(lab, prefix, cases) == list(cases.values())
