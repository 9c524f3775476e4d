"""Builds the test programs, runs real processes under a time limit, and reads what they recorded.

The fixtures are in conftest.py: `lab`, `setup`, and `libcxx_flags` for a program that uses libc++, as in
`lab.build("program.cpp", *libcxx_flags, compiler="clang")`.
"""
import fcntl
import hashlib
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import spall_lint
from emulation import EMULATED_NOTES, EMULATOR_MESSAGE
from messages import check_messages, phrases, program_lines
from timeline import Timeline

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
WORKLOADS = ROOT / "bench" / "workloads"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
COMMAND = BUILD / "spall-alloc"
LIBRARY = BUILD / "libspall-alloc.so"
LINK = (f"-L{BUILD}", "-Wl,--no-as-needed", "-lspall-alloc", f"-Wl,-rpath,{BUILD}")
# libunwind without its development package: see programs/libunwind_backtrace.h.
LIBUNWIND = "-l:libunwind.so.8"
TRACE = "-finstrument-functions"
TIME_LIMIT = 120
# Set by scripts/test-aarch64: the GNU triplet that the programs are built for, and more flags for them.
TARGET = os.environ.get("TEST_TARGET")
TARGET_FLAGS = os.environ.get("TEST_TARGET_FLAGS", "").split()
# Set by scripts/test-windows: where the Windows library is installed. See wine.py.
WINDOWS = os.environ.get("TEST_WINDOWS")


@dataclass(frozen=True)
class Setup:
    compiler: str
    allocator: str
    way_in: str  # how the library gets into the program: "linked" or "preloaded"

    def __str__(self):
        return f"{self.compiler}-{self.allocator}-{self.way_in}"

    @property
    def libraries(self):
        return ("-DWITH_JEMALLOC", "-Wl,--no-as-needed", "-ljemalloc") if self.allocator == "jemalloc" else ()


# Every pair of choices occurs in one of these.
SETUPS = [Setup("gcc", "glibc", "linked"), Setup("gcc", "jemalloc", "preloaded"),
          Setup("clang", "glibc", "preloaded"), Setup("clang", "jemalloc", "linked")]


def environment(extra=None):
    clean = {name: value for name, value in os.environ.items()
             if not name.startswith(("SPALL_ALLOC_", "DEBUGINFOD_", "LD_PRELOAD"))}
    return clean | {name: str(value) for name, value in (extra or {}).items()}


def compiler_command(name):
    if not TARGET:
        return [name]
    return [name, f"--target={TARGET}", *TARGET_FLAGS] if name.startswith("clang") else [f"{TARGET}-{name}", *TARGET_FLAGS]


def check_recording_messages(stderr, expect, allow):
    check_messages(stderr, expect, phrases(allow) + (EMULATED_NOTES if TARGET else []))


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


class Recording:
    """A capture, its timeline, and the process that left them."""

    def __init__(self, lab, name, process=None):
        self.lab, self.process = lab, process
        self.spall, self.capture = lab.folder / f"{name}.spall", lab.folder / f"{name}.capture"

    @cached_property
    def info(self):
        return self.lab.json("info", self.capture)

    @cached_property
    def timeline(self):
        # A second reader checks the viewers' rules. It is too slow for large files.
        if self.spall.stat().st_size < 2 << 20:
            spall_lint.check(self.spall.read_bytes(), dump=False)
        return Timeline(self.spall)

    @cached_property
    def chrome(self):
        return json.loads(self.lab.ok(COMMAND, "export", self.capture, "--format", "chrome", "-o", "-").stdout)

    @property
    def warnings(self):
        return "\n".join(self.info["warnings"])

    @property
    def live_bytes(self):
        """The live heap of the first process, after each change."""
        return [event["args"]["bytes"] for event in self.chrome["traceEvents"] if event["name"] == "live heap"]

    def export(self, *flags):
        self.__dict__.pop("timeline", None)
        return self.lab.ok(COMMAND, "export", self.capture, "-o", self.spall, *flags)


class Lab:
    """One test's folder, and the processes that it starts there."""

    def __init__(self, folder, cache):
        self.folder, self.cache, self.started = folder, cache, []

    def build(self, source, *flags, compiler="gcc", name=None):
        source = PROGRAMS / source
        if source.suffix == ".cpp":
            compiler, flags = {"gcc": "g++", "clang": "clang++"}[compiler], ("-std=c++17", "-fsized-deallocation", *flags)
        command = [*compiler_command(compiler), "-O2", "-g", "-w", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}/include",
                   source, *flags]
        folder = self.cache / hashlib.sha1(repr((command, name)).encode()).hexdigest()[:12]
        folder.mkdir(exist_ok=True)
        target = folder / (name or source.stem)
        with open(folder / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                subprocess.run([*command, "-o", target], check=True)
        return target

    def start(self, *command, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, env=environment(env), text=True,
                                   errors="surrogateescape", start_new_session=True, **options)
        self.started.append(process)
        return process

    def run(self, *command, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*command, **options)
        stdout, stderr = process.communicate(input, timeout=TIME_LIMIT)
        if TARGET and stderr:
            stderr = re.sub(EMULATOR_MESSAGE, "", stderr)
        assert "Sanitizer" not in (stderr or "") and "runtime error:" not in (stderr or ""), stderr
        assert "-CRITICAL" not in (stderr or ""), stderr
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def ok(self, *command, **options):
        """Requires success. A program from `build` may record or profile itself, so its messages are checked too."""
        is_test_program = Path(command[0]).is_relative_to(self.cache)
        result = (self.run_checked if is_test_program or "expect" in options else self.run)(*command, **options)
        assert result.returncode == 0, (result.stdout, result.stderr)
        return result

    def json(self, *words):
        return json.loads(self.ok(COMMAND, *words, "--json").stdout)

    def run_checked(self, *command, expect=(), allow=(), **options):
        """Fails on any message of ours that is not routine, expected or allowed: see messages.py."""
        result = self.run(*command, **options)
        check_recording_messages(result.stderr, expect, allow)
        return result

    def finish(self, process, input=None, expect=(), allow=()):
        """Waits for a recording that `start` began, and checks its messages. Returns its output and error output."""
        stdout, stderr = process.communicate(input, timeout=TIME_LIMIT)
        check_recording_messages(stderr, expect, allow)
        return stdout, stderr

    def record(self, *command, rate=1, flags=(), name="out", **options):
        """Records under `spall-alloc run`."""
        return Recording(self, name, self.run_checked(COMMAND, "run", f"--rate={rate}", "-o", f"{name}.spall", *flags, "--",
                                                      *command, **options))

    def record_linked(self, *command, rate=1, env=None, name="out", **options):
        """Records a program that loads the library by itself."""
        settings = {"SPALL_ALLOC_RATE": rate, "SPALL_ALLOC_OUTPUT": f"{name}.spall"}
        return Recording(self, name, self.run_checked(*command, env=settings | (env or {}), **options))

    def program(self, setup, source, *flags, profiled=True):
        link = LINK if profiled and setup.way_in == "linked" else ()
        return self.build(source, TRACE, *link, *setup.libraries, *flags, compiler=setup.compiler)

    def compare(self, setup, source, *arguments, flags=(), wrapper=(), complete=True, expect=(), allow=(), **options):
        """Runs a program with and without the profiler, and requires the same output and exit status."""
        plain = self.run(*wrapper, self.program(setup, source, *flags, profiled=False), *arguments, **options)
        assert plain.returncode != 99, plain.stdout
        record = self.record_linked if setup.way_in == "linked" else self.record
        recording = record(*wrapper, self.program(setup, source, *flags), *arguments, expect=expect, allow=allow, **options)
        ours = recording.process
        assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout), ours.stderr
        assert program_lines(ours.stderr) == (plain.stderr or "").splitlines()
        assert complete is None or recording.info["complete"] == complete, recording.warnings
        return recording

    def end_all(self):
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
