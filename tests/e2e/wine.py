"""The lab under scripts/test-windows, which builds programs with mingw-w64 and runs them under wine.

A program always links the library, and `lab.record` passes its flags as variables. It then runs the command that the
program names at exit, so that the tests which are shared with Linux find a timeline.
"""
import csv
import fcntl
import hashlib
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import COMMAND, LINK, PROGRAMS, ROOT, TRACE, WINDOWS, Lab, Recording, check_recording_messages

sys.path.append(str(ROOT / "settings"))
from settings_table import SETTINGS  # noqa: E402

TRIPLET = "x86_64-w64-mingw32"
PREFIX = Path(WINDOWS or "").resolve()  # where the library is installed
EXPORT_LINE = r"(?m)^spall-alloc: to make the timeline on Linux or in WSL, run: spall-alloc (.*)\n"
UCRT_HEADERS = ("-D_UCRT", "-D__MSVCRT_VERSION__=0xE00")
UCRT = (*UCRT_HEADERS, f"-specs={PROGRAMS}/windows/ucrt.specs")  # for gcc

# The tests that Windows shares with Linux: for each file, a pattern for what follows "test_" in their names. The others
# need POSIX or `run`, or an allocation-free runtime: mingw's start-up code and its threads library both allocate.
SHARED = {
    "test_api.py": r"profile(?!\[threads)|steering|native_auto_(needs|yields|reports)",
    "test_calls.py": r"figures_per_function|the_slowest_call_and|indexes_run|a_span_that_is_drawn",
    "test_call_figures.py": r"a_split_|a_call_that_ended_unseen|merged_code",
    "test_exports.py": r"pprof$|folded$|a_window_of",
    "test_hazards_memory.py": r"bad_alloc|a_program_with_its_own_operator_new.*static.*linked|frees_of_blocks_from_before",
    "test_hazards_rate_1.py": r"a_second_recording",
    "test_hazards_stack.py": r"exceptions|without_debug_information",
    "test_names_and_sites.py": r"an_inlined_function_has.*(\(\)|-O0)|the_users_code_in_the_cpp_library.*libstdc",
    "test_recording.py": r"times_agree.*return|estimates_are_unbiased|a_seed_repeats",
    "test_report.py": r"every_grouping|diff_(of|tells)|many_captures|intervals_of|check_(budgets|growth|does_not_pass_on_thin)",
    "test_timeline_limit.py": r"thinned_|a_timeline_fits",
    "test_types.py": r"the_corpus_with|constructors_that|a_site_with_several|types_stay|the_names_of_lengths|reports_show",
}


def applies_to_windows(item):
    pattern = SHARED.get(item.path.name)
    return item.path.parent.name == "windows" or (pattern and re.match(f"test_(?:{pattern})", item.name))


@dataclass(frozen=True)
class WindowsSetup:
    compiler: str
    c_library: str
    allocator = "system"
    way_in = "linked"

    def __str__(self):
        return f"{self.compiler}-{self.c_library}"

    @property
    def libraries(self):
        return () if self.c_library == "msvcrt" else UCRT if self.compiler == "gcc" else (*UCRT_HEADERS, "-lucrt")


WINDOWS_SETUPS = [WindowsSetup(compiler, c_library) for compiler in ("gcc", "clang") for c_library in ("msvcrt", "ucrt")]


def toolchain_file(name):
    return Path(subprocess.check_output([f"{TRIPLET}-g++-posix", f"-print-file-name={name}"], text=True).strip())


def compiler_command(compiler, is_cpp):
    if compiler == "gcc":
        return [f"{TRIPLET}-{'g++' if is_cpp else 'gcc'}-posix"]
    # clang does not find the libraries of Debian's gcc with POSIX threads.
    folder = toolchain_file("libstdc++.a").parent
    headers = ["-nostdinc++", *(f"-isystem{folder}/include/c++/{part}" for part in ("", TRIPLET))] if is_cpp else []
    return ["clang++" if is_cpp else "clang", f"--target={TRIPLET}", "-fuse-ld=lld", f"-L{folder}", *headers]


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def live_sizes(recording):
    """The size of each sampled block that was never freed."""
    table = recording.lab.ok(COMMAND, "export", recording.capture, "--format", "csv", "-o", "-").stdout
    return [int(row["size"]) for row in csv.DictReader(table.splitlines()) if not row["lifetime_ns"]]


def variables_for(flags):
    variables, words = {}, iter(map(str, flags))
    for word in words:
        name, has_value, value = word.removeprefix("--").partition("=")
        setting = next(setting for setting in SETTINGS if setting.flag == name)
        variables[setting.variable] = setting.switch_value or (value if has_value else next(words))
    return variables


class WineLab(Lab):
    def build(self, source, *flags, compiler="gcc", name=None, linked=True):
        """`name` may end in .dll. `source` is relative to tests/programs."""
        source = PROGRAMS / source
        is_cpp = source.suffix == ".cpp"
        name = name or source.stem
        command = [*compiler_command(compiler, is_cpp), *(("-std=c++17", "-fsized-deallocation") if is_cpp else ()),
                   "-O2", "-g", "-w", "-pthread", "-D_GNU_SOURCE", f"-I{PREFIX}/include", f"-I{PREFIX}/include/spall-alloc",
                   source, *(flag for flag in flags if flag not in LINK),
                   *((f"-L{PREFIX}/lib", "-lspall-alloc") if linked else ())]
        folder = self.cache / hashlib.sha1(repr((command, name)).encode()).hexdigest()[:12]
        folder.mkdir(exist_ok=True)
        target = folder / (name if name.endswith(".dll") else f"{name}.exe")
        with open(folder / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                subprocess.run([*command, "-o", target], check=True)
        return target

    def program(self, setup, source, *flags, profiled=True):
        return self.build(source, *((TRACE,) if profiled else ()), *setup.libraries, *flags, compiler=setup.compiler,
                          linked=profiled)

    def start(self, *command, env=None, **options):
        if str(command[0]).endswith(".exe"):
            folders = PREFIX / "bin", toolchain_file("libstdc++-6.dll").parent, toolchain_file("libwinpthread-1.dll").parent
            command, env = ("wine", *command), {"WINEPATH": ";".join(map(windows_path, folders))} | (env or {})
        return super().start(*command, env=env, **options)

    def run_checked(self, *command, expect=(), allow=(), exports=True, **options):
        """With `exports`, each line that names a command is replaced by what that command says."""
        result = self.run(*command, **options)
        if exports and result.stderr:
            result.stderr = re.sub(EXPORT_LINE, lambda line: self.export(line[1]), result.stderr)
        check_recording_messages(re.sub(EXPORT_LINE, "", result.stderr or ""), expect, allow)
        return result

    def export(self, words):
        result = self.run(COMMAND, *shlex.split(words), "--summary")
        assert result.returncode == 0, result.stderr
        return result.stderr

    def record(self, *command, rate=1, flags=(), name="out", env=None, **options):
        return self.record_linked(*command, rate=rate, name=name, env=variables_for(flags) | (env or {}), **options)

    def read(self, name="out"):
        """A recording whose program did not get to name the command."""
        recording = Recording(self, name)
        recording.export()
        return recording
