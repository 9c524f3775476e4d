"""The API for unit tests: counters, SPALL_ASSERT_NO_ALLOC and spall_sees_allocations. Also spall_resolve_type."""
import re
import signal

import pytest

from harness import LINK, PROGRAMS, TARGET
from messages import EMPTY

EXACT = "7 654363\n2 310\n1 1\n"
UNSEEN = "-1 -1\n-1 -1\n0 1\n"


def program(lab, *flags):
    return lab.build("counters.c", *LINK, *flags)


@pytest.mark.parametrize("allocator", [(), ("-ljemalloc",)], ids=["glibc", "jemalloc"])
def test_counters_are_exact_and_nest(lab, allocator):
    built = program(lab, *allocator)
    assert lab.ok(built, "every").stdout == EXACT
    for rate in (1, "auto", "1MiB"):
        recording = lab.record(built, "every", rate=rate, flags=["--no-export"], name=f"at-{rate}", allow=EMPTY)
        assert recording.process.stdout == EXACT


def test_other_threads_and_processes_are_not_charged(lab):
    lab.ok(program(lab), "thread")
    assert lab.ok(program(lab), "fork").stdout == "2 101\n2 11\n"


def test_a_longjmp_ends_the_assertion(lab):
    assert lab.ok(program(lab), "jump").stderr == ""


@pytest.mark.parametrize("source, compiler", [("counters.c", "gcc"), ("counters.cpp", "clang")])
def test_the_assertion_names_the_allocation(lab, source, compiler):
    result = lab.run(lab.build(source, *LINK, compiler=compiler), "violate")
    assert result.returncode == -signal.SIGABRT
    assert re.search(rf"{source}:\d+: SPALL_ASSERT_NO_ALLOC failed: 24 bytes were allocated\n +#0 violate.*{source}:\d+\n"
                     r" +#1 main ", result.stderr)


@pytest.mark.parametrize("rate", ["16KiB", "1%", 1])
def test_counting_does_not_change_which_allocations_are_sampled(lab, rate):
    def samples(name, *arguments):
        recording = lab.record(program(lab), "churn", *arguments, rate=rate, name=name, flags=["--no-export", "--seed=1"])
        return recording.process.stdout, lab.json("report", recording.capture, "--by=size")["rows"]

    (_, plain), (counted, beside) = samples("plain"), samples("counted", "yes")
    assert counted == "10000\n" and beside == plain and len(plain) > 50


@pytest.mark.parametrize("wrapper, flags", [((), ("-fsanitize=address",)), (("valgrind", "-q"), ()),
                                            ((), (str(PROGRAMS / "small_allocator.c"),))],
                         ids=["built_with_a_sanitizer", "valgrind", "own_malloc"])
def test_nothing_passes_where_allocations_cannot_be_seen(lab, wrapper, flags):
    result = lab.run(*wrapper, program(lab, *flags), "every")
    assert result.stdout == UNSEEN and result.stderr.count("cannot be seen") == 1
    result = lab.run(*wrapper, program(lab, *flags), "thread")
    assert result.returncode == -signal.SIGABRT and "failed: allocations cannot be seen" in result.stderr


@pytest.mark.skipif(bool(TARGET), reason="types are inferred only on x86-64")
def test_resolving_types(lab):
    assert lab.ok(program(lab), "types").stdout.split() == [
        "Packet[2]", "Packet[3]", "Packet[2]", "int", "unknown", "Packet[4]", "Packet[5]", "Packet[4]", "int", "unknown"]
