"""The main job: exact counts, right parents, true times and unbiased estimates."""
import math
import re
from collections import Counter

import pytest
from harness import COMMAND, LIBRARY, LINK, ROOT, TRACE, WORKLOADS, Recording

C_SIZES = [1001, 1002, 1024, 1004, 1005, 1006, 1007, 100008, 2018, 1010, 4321]


def test_c_entry_points_are_each_counted_once(lab, setup):
    recording = lab.compare(setup, "known.c")
    expected = C_SIZES + ([2011, 2012, 1013] if setup.allocator == "jemalloc" else [])
    in_work = [span for span in recording.timeline.allocations if span.parents[-1:] == ["work"]]
    assert Counter(span.size for span in in_work) == Counter(expected * 3)
    assert {span.name for span in in_work} == {"alloc in work"}
    assert len({span.tid for span in in_work}) == 3
    total = recording.info["total"]
    assert total["exact"] and total["bytes"] == sum(span.size for span in recording.timeline.allocations)
    others = sum(span.size for span in recording.timeline.allocations if span not in in_work)
    assert 3 * 4321 <= recording.live_bytes[-1] <= 3 * 4321 + others
    assert total["frees"] >= 3 * (len(expected) - 1)


def test_cpp_operators_are_each_counted_once(lab, setup):
    recording = lab.compare(setup, "known.cpp")
    in_work = [span for span in recording.timeline.allocations if span.parents == ["main", "shapes::work()"]]
    assert [span.size for span in in_work] == [0, *range(2001, 2013)]
    assert {span.name for span in in_work} == {"alloc in shapes::work()"}
    assert recording.info["total"]["frees"] == 13


def test_totals_are_valgrinds(lab):
    program = lab.build("known.cpp")
    summary = lab.ok("valgrind", "--run-libc-freeres=no", program).stderr.replace(",", "")
    count, size = map(int, re.search(r"usage: (\d+) allocs \d+ frees (\d+) bytes", summary).groups())
    total = lab.record(program).info["total"]
    assert (total["count"], total["bytes"]) == (count, size)


def test_allocator_flag_puts_a_program_on_jemalloc(lab):
    program = lab.build("known.cpp", TRACE)
    statistics = {"MALLOC_CONF": "stats_print:true"}
    assert "jemalloc statistics" not in lab.record(program, env=statistics).process.stderr
    recording = lab.record(program, flags=["--allocator", "jemalloc"], env=statistics)
    assert "jemalloc statistics" in recording.process.stderr
    assert recording.timeline.places(2007) == {"main > shapes::work()": 1}


def test_an_allocator_built_on_its_own_malloc_is_counted_once(lab):
    allocator = lab.build("own_malloc.c", "-shared", "-fPIC", "-fno-builtin", name="libown.so")
    timeline = lab.record(lab.build("names.c", "-Wl,--no-as-needed", allocator)).timeline
    assert [span.size for span in timeline.allocations] == [10001, 10002, 10003, 10004, 10005]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_rate_variable_alone_leaves_a_timeline(lab, compiler, level):
    program = lab.build(ROOT / "examples/game_loop.c", level, TRACE, *LINK, compiler=compiler)
    process = lab.start(program, env={"SPALL_ALLOC_RATE": "0.01", "SPALL_ALLOC_SEED": 1})
    lab.finish(process)
    timeline = Recording(lab, f"game_loop-{process.pid}").timeline
    assert len(timeline.named("frame")) == 120 and len(timeline.named("decode_tile")) == 600
    assert 30 < len(timeline.allocations) < 90
    for span in timeline.allocations:
        assert span.parent.begin <= span.begin == span.end <= span.parent.end
        assert span.fields["weight"] == "100" and span.stack[0] == span.parent.name
    particle = next(span for span in timeline.allocations if span.name == "alloc Particle")
    assert particle.args.startswith("size=40; type=Particle; weight=100; site=spawn_particles (game_loop.c:")
    assert particle.parents == ["main", "frame", "simulate", "spawn_particles"]


def test_every_call_of_every_thread_is_there(lab, setup):
    timeline = lab.compare(setup, WORKLOADS / "calls.c", 40000, 3).timeline
    chains = Counter(" > ".join([*span.parents, span.name]) for span in timeline.spans
                     if span.name not in ("[spall-alloc writes]", "atoi", "atol"))
    assert chains == {"main": 1, "work": 3, "work > turn": 30000, "work > turn > step": 30000,
                      "work > turn > step > mix": 30000, "work > turn > step > fold": 30000}
    assert timeline.named("[spall-alloc writes]")


@pytest.mark.parametrize("counter, ending", [(1, "return"), (1, "die"), (0, "return")])
def test_times_agree_with_the_monotonic_clock(lab, counter, ending):
    recording = lab.record(lab.build("timing.c", TRACE), ending, env={"SPALL_ALLOC_COUNTER": counter},
                           expect="SIGABRT" if ending == "die" else ())
    start, at_least, at_most = map(int, recording.process.stdout.split())
    (span,) = recording.timeline.named("timed")
    assert at_least * 0.9999 <= span.end - span.begin <= at_most * 1.0001
    assert -10_000 <= recording.info["origin_ns"] + span.begin - start <= at_most - at_least + 10_000
    assert counter or recording.info["processes"][0]["clock"] == "clock_gettime"


@pytest.mark.parametrize("rate", ["1%", "4MiB"])
def test_estimates_are_unbiased(lab, rate):
    program, seeds = lab.build("mixed_sizes.c"), range(4)
    timelines = [lab.record(program, rate=rate, flags=[f"--seed={seed}"]).timeline for seed in seeds]
    for size in (16, 4000, 100000):
        p = 0.01 if rate == "1%" else -math.expm1(-(size + 1) / 2**22)
        truth = 100000 * len(seeds)
        estimate = sum(float(span.fields["weight"]) for timeline in timelines for span in timeline.sized(size))
        assert abs(estimate - truth) < 3.5 * math.sqrt(truth * (1 - p) / p)


def test_a_seed_repeats_the_samples(lab):
    def sizes(*flags):
        return [span.size for span in lab.record(lab.build("mixed_sizes.c"), rate="1e-3", flags=flags).timeline.allocations]
    assert sizes("--seed=7") == sizes("--seed=7") != sizes("--seed=8")
    assert sizes() != sizes()


def test_rate_zero_traces_calls_only(lab):
    recording = lab.record(lab.build("known.c", TRACE), rate=0)
    assert len(recording.timeline.named("work")) == 3 and not recording.timeline.allocations


def test_without_settings_the_library_does_nothing(lab):
    result = lab.run(lab.build("known.c", TRACE, *LINK))
    assert (result.returncode, result.stdout, result.stderr) == (7, "done\n", "")
    assert not list(lab.folder.iterdir())


def test_preloading_by_hand(lab):
    recording = lab.record_linked(lab.build("known.c", TRACE), env={"LD_PRELOAD": LIBRARY})
    assert recording.timeline.places(4321) == {"main > work": 1, "work": 2}


def test_the_hot_path_makes_no_system_calls(lab):
    def count_for(calls):
        lab.ok("strace", "-f", "-o", "log", "-E", "SPALL_ALLOC_OUTPUT=out", "-E", "SPALL_ALLOC_EXPORT=0",
               lab.build(WORKLOADS / "calls.c", TRACE, *LINK), calls)
        return len((lab.folder / "log").read_text().splitlines())
    assert count_for(1_000_000) - count_for(4) < 1_000_000 / 1000


def test_chrome_export_has_instants_and_a_heap_counter(lab):
    recording = lab.record(lab.build(ROOT / "examples/game_loop.c", TRACE, *LINK), 80)
    events = recording.chrome["traceEvents"]
    tiles = [event for event in events if event["ph"] == "i" and event["args"]["type"] == "Tile"]
    assert len(tiles) == 600 and {event["args"]["size"] for event in tiles} == {4096}
    assert Counter(event["ph"] for event in events if event["name"] == "frame") == {"B": 80, "E": 80}
    assert [event["args"]["name"] for event in events if event["ph"] == "M"] == ["game_loop", "game"]
    assert max(recording.live_bytes) == 600 * 4096 + 7 * 40 * 40 + 70 * 128
    assert recording.live_bytes[-1] == 80 * 128 + 4096
    (load,) = recording.timeline.named("load_level")
    assert [round(event["ts"] * 1000) for event in events if event["name"] == "load_level"] == [load.begin, load.end]
    lab.ok(COMMAND, "export", recording.spall, "-o", "by-extension.json")
    assert (lab.folder / "by-extension.json").read_text().startswith('{"traceEvents"')
