"""Runs the cmocka tests, plain and under the sanitizers, and the profile API under TSan."""
import re
import signal

import pytest
from harness import ROOT, TRACE

CASES = [(path.stem, name) for path in sorted((ROOT / "tests/unit").glob("test_*.c"))
         for name in re.findall(r"^TEST\((\w+)\)", path.read_text(), re.MULTILINE)]
assert CASES, "no unit test was found, and pytest would skip an empty list"
# The sanitizers of some compilers cannot cope with all the randomisation of recent kernels.
FIXED_LAYOUT = ("setarch", "-R")


@pytest.mark.parametrize("build, unit", [(build, unit) for build in ("build", "build-asan") for unit in sorted(dict(CASES))]
                         + [("build-tsan", "test_live")])
def test_unit(lab, build, unit):
    result = lab.ok(*FIXED_LAYOUT, ROOT / build / "tests" / unit)
    assert re.findall(r"\[ +OK \] (\w+)", result.stdout) == [name for owner, name in CASES if owner == unit]


@pytest.mark.parametrize("settings", [{}, {"SPALL_ALLOC_OUTPUT": "out", "SPALL_ALLOC_RATE": 1, "SPALL_ALLOC_EXPORT": 0}],
                         ids=["profile", "profile-and-recording"])
def test_profile_api_under_tsan(lab, settings):
    folder = ROOT / "build-tsan"
    program = lab.build("api.c", "-fsanitize=thread", TRACE, f"-L{folder}", "-lspall-alloc", f"-Wl,-rpath,{folder}", "-lm")
    assert lab.ok(*FIXED_LAYOUT, program, "contend", env=settings).stdout == "done\n"
    assert not settings or lab.json("info", "out.capture")["total"]["frees"] > 1000


@pytest.mark.parametrize("rule, failure", [("none", ""), ("order", "!os_holds_lock_from(rank)"),
                                           ("critical", "os_in_critical_section()"), ("release", "innermost_held")])
def test_assertions_catch_a_broken_lock_rule(lab, rule, failure):
    objects = sorted((ROOT / "build-assertions/os/libos.a.p").glob("*.o"))
    result = lab.run(lab.build("broken_rules.c", f"-I{ROOT}", *objects), rule)
    assert result.returncode == (-signal.SIGABRT if failure else 0) and failure in result.stderr
