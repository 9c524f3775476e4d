"""Each allocation counts once, whichever module and C library it comes from."""
import pytest
from harness import TRACE
from wine import UCRT, live_sizes, windows_path


def program(lab, setup):
    return lab.program(setup, "windows/allocations.c")


def test_the_whole_family(lab, setup):
    recording = lab.record(program(lab, setup), "family")
    assert recording.process.returncode == 0, recording.process.stdout
    inside = [span for span in recording.timeline.allocations if span.parents == ["main", "family"] and span.size > 1000]
    assert [span.size for span in inside] == [1001, 1002, 1003, 100004, 1005, 1006, 100007, 1008, 1010, 1009, 1011, 1012,
                                              1013, 100014, 1015, 3000016, 1201, 4321]
    assert {span.fields["site"].split()[0] for span in inside} == {"family"}
    assert {span.size for span in inside} & set(live_sizes(recording)) == {4321}
    assert recording.timeline.only(1201).fields["type"] == "node" and recording.info["complete"]


def test_functions_that_are_found_by_name(lab, setup):
    recording = lab.record(program(lab, setup), "by_address")
    assert recording.timeline.places(1101) == {"main > by_address": 2} and 1101 not in live_sizes(recording)


def test_dlls_that_come_and_go(lab, setup):
    first = lab.build("windows/plugin.c", "-shared", name="first.dll", linked=False)
    second = lab.build("windows/plugin.c", "-shared", TRACE, "-DBYTES=2100", "-DWORK=second_work", *UCRT, name="second.dll")
    recording = lab.record(program(lab, setup), "plugins", *map(windows_path, [first, second] * 6))
    timeline = recording.timeline
    assert [len(timeline.sized(size)) for size in (2001, 2002, 2101, 2102)] == [6] * 4
    assert {span.stack[0] for span in timeline.sized(2002)} == {"first_work"}
    assert timeline.places(2102) == {"main > plugins > plugin_work > second_work": 6}
    assert not {2001, 2101} & set(live_sizes(recording)) and recording.info["complete"]


def test_error_numbers_are_kept(lab, setup):
    recording = lab.record(program(lab, setup), "error_numbers", flags=["--no-export"])
    assert (recording.process.returncode, recording.process.stdout, recording.process.stderr) == (0, "", "")
    assert recording.info["total"]["samples"] >= 100000


def test_counters(lab, setup):
    assert lab.ok(program(lab, setup), "counters").stdout == "3 1311\n"
    failed = lab.run(program(lab, setup), "counters", "allocate")
    assert failed.returncode == 3 and "SPALL_ASSERT_NO_ALLOC failed: 7 bytes were allocated" in failed.stderr
    assert "#0 allocations.exe+0x" in failed.stderr


def test_pools_work_and_a_snapshot_says_why_it_cannot(lab):
    recording = lab.record(lab.build("windows/allocations.c"), "pools", expect="does not run on Windows")
    assert len(recording.timeline.sized(33)) == 3 and live_sizes(recording).count(33) == 2


def test_threaded_cpp_is_exact_at_rate_1(lab, setup):
    recording = lab.compare(setup, "windows/workers.cpp", flags=["-fno-inline-functions"], allow="--max-spall-size")
    timeline = recording.timeline
    assert [len(timeline.sized(size)) for size in (701, 3003, 55)] == [20000, 20000, 2000]
    assert {span.parent.name for span in timeline.sized(55)} == {"work()"}
    assert not {701, 3003} & set(live_sizes(recording))
    assert [len(timeline.named(name)) for name in ("work()", "post()", "fail(int)")] == [4, 20000, 20000]


@pytest.mark.parametrize("rate", ["0.01", "64KiB"])
def test_threaded_cpp_is_unbiased_when_sampled(lab, rate):
    totals = {701: 0, 3003: 0}
    for seed in range(8):
        timeline = lab.record(lab.build("windows/workers.cpp"), rate=rate, flags=["--seed", seed]).timeline
        for size in totals:
            totals[size] += sum(float(span.fields["weight"]) for span in timeline.sized(size))
    # At least 1,600 samples of each: a standard error of 2.5%.
    assert totals == pytest.approx({701: 160000, 3003: 160000}, rel=0.08)
