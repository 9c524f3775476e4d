"""Counts, durations and inferred spans that are easy to get wrong."""
import pytest
from harness import COMMAND, LINK, TRACE
from messages import FILTERED, MUTING, RING

DISAGREE = "traced calls and backtraces disagree"
SLOW_NS = 300e6


def rows_of(lab, *flags):
    return {row["name"]: row for row in lab.json("calls", "out.capture", *flags)["rows"]}


def split_program(lab):
    program = lab.build("split.c", TRACE)
    assert b"join.part.0" in program.read_bytes() and b"descend.part.0" in program.read_bytes()
    return program


@pytest.mark.parametrize("flags", [[], ["--max-depth=9"], ["--min-duration=1ns"]], ids=str)
def test_a_split_function_ends_where_it_returns(lab, flags):
    timeline = lab.record(split_program(lab), "halves", flags=flags, expect=[FILTERED] * bool(flags)).timeline
    assert timeline.places(101) == {"main > halves > join": 2}
    assert timeline.places(102) == {"main > halves > load": 3}
    assert timeline.places(103) == {"main > halves": 3}


@pytest.mark.parametrize("depth", [3, 4, 9])
def test_a_split_recursion_outlasts_calls_that_were_left_out(lab, depth):
    timeline = lab.record(split_program(lab), "recursion", flags=[f"--max-depth={depth}"], expect=FILTERED).timeline
    for level in (1, 2, 3):
        assert timeline.only(204 - level).parents == ["main", "recursion", *["descend"] * min(level, depth - 2)]
    assert timeline.places(104) == {"main > recursion": 1}


def test_a_call_that_ended_unseen_gets_a_warning(lab):
    lab.record(split_program(lab), "inlined_jump", expect=DISAGREE)
    (warning,) = lab.json("calls", "out.capture")["warnings"]
    assert warning.startswith(DISAGREE) and warning.endswith(": give_up")


def test_merged_code_gets_only_a_note(lab):
    lab.record(split_program(lab), "merged", expect="note: the compiler merged")
    document = lab.json("calls", "out.capture")
    assert not document["warnings"] and document["notes"][0].endswith(": right")


def test_an_inherited_piece_is_no_duration(lab):
    lab.record(lab.build("requests.c", TRACE), "forks")
    slowest = lab.json("calls", "out.capture", "--slowest=spawn")
    (parent_call,) = slowest["rows"]
    spawn = rows_of(lab)["spawn"]
    assert slowest["calls"] == spawn["calls"] == 1 and spawn["median_ns"] == spawn["max_ns"] == parent_call["total_ns"]
    assert spawn["total_ns"] > parent_call["total_ns"] + 0.99 * SLOW_NS
    child = lab.json("calls", "out.capture", "--slowest=rehash")["rows"][0]["tid"]
    in_child = rows_of(lab, f"--thread={child}")["spawn"]
    assert (in_child["calls"], in_child["median_ns"], in_child["max_ns"]) == (0, None, None)


@pytest.mark.parametrize("name", ["request", "serving"])
def test_keep_slow_has_true_counts_and_a_typical_call(lab, name):
    program = lab.build("requests.c", TRACE, "-DWITH_API", *LINK)
    recording = lab.record(program, "serve", flags=[f"--keep-slow={name}:290ms"], expect=FILTERED)
    kept = len(recording.timeline.named(name))
    assert kept == len(recording.timeline.named("parse")) < 10 and "lack" not in recording.warnings
    row = rows_of(lab)[name]
    assert (row["calls"], row["dropped_calls"], row["percentiles_exact"]) == (3000, 3000 - kept, False)
    assert 0 < row["median_ns"] <= row["p99_ns"] < SLOW_NS / 2 < row["max_ns"] < row["total_ns"]
    assert name == "serving" or row["bytes"] == 3000 * 301
    slowest = lab.json("calls", "out.capture", f"--slowest={name}")
    assert (slowest["calls"], slowest["median_ns"], len(slowest["rows"])) == (3000, row["median_ns"], kept)
    assert slowest["median"]["total_ns"] < SLOW_NS / 2 and slowest["median"]["bytes"] == 301
    calls = {callee["name"]: (callee["slowest"]["calls"], callee["median"]["calls"]) for callee in slowest["callees"]}
    assert (calls["rehash"], calls["parse"], calls[name]) == ((1, 0), (1, 1), (1, 1))


def test_min_duration_leaves_the_typical_call(lab):
    lab.record(lab.build("requests.c", TRACE), "serve", flags=["--keep-slow=request:290ms", "--min-duration=200ms"],
               expect=FILTERED)
    slowest = lab.json("calls", "out.capture", "--slowest=request")
    assert slowest["calls"] == 3000 and slowest["median"]["total_ns"] < SLOW_NS / 2 < slowest["rows"][0]["total_ns"]


def test_a_ring_keeps_a_typical_call(lab):
    lab.record(lab.build("requests.c", TRACE), "flood", flags=["--keep-slow=request:290ms", "--ring=64KiB"],
               expect=[FILTERED, RING])
    assert lab.json("calls", "out.capture", "--slowest=request")["median"]["bytes"] == 301


def test_keep_slow_times_dropped_calls_in_nanoseconds(lab):
    lab.record(lab.build("requests.c", TRACE), "serve", flags=["--keep-slow=rehash:100s"], expect=FILTERED)
    row = rows_of(lab)["rehash"]
    slowest = lab.json("calls", "out.capture", "--slowest=rehash")
    assert slowest["rows"] == [] and slowest["median"]["total_ns"] >= 0.99 * SLOW_NS
    for key in ("median_ns", "max_ns", "total_ns"):
        assert row[key] == pytest.approx(slowest["median"]["total_ns"], rel=0.01)
    assert "None was slow enough" in lab.ok(COMMAND, "calls", "out.capture", "--slowest=rehash").stdout


def test_keep_slow_counts_by_thread_and_window(lab):
    lab.record(lab.build("requests.c", TRACE), "threads", flags=["--keep-slow=request:290ms"], expect=FILTERED)
    assert rows_of(lab)["request"]["calls"] == 3100 and rows_of(lab, "--thread=worker")["request"]["calls"] == 100
    slow = lab.json("calls", "out.capture", "--slowest=request", "--thread=requests")["rows"][0]
    assert rows_of(lab, "--thread=requests", f"--from={slow['start_ns'] + 1000000}ns")["request"]["calls"] == 499


def test_keep_slow_says_what_a_kill_lost(lab):
    recording = lab.record(lab.build("requests.c", TRACE), "killed", flags=["--keep-slow=request:290ms"],
                           expect=[FILTERED, "SIGKILL"])
    missing = 3000 - rows_of(lab)["request"]["calls"]
    assert missing < 500 and (f"counts and medians lack {missing} of" in recording.warnings) == (missing > 0)


def test_slowest_says_first_that_a_function_was_muted(lab):
    program = lab.build("requests.c", TRACE)
    lab.record(program, "hot", flags=["--mute"], expect=MUTING, allow="no allocation")
    assert lab.ok(COMMAND, "calls", "out.capture", "--slowest=lookup").stdout.startswith("lookup was muted")
    assert "--no-mute 'look*'" in lab.json("calls", "out.capture", "--slowest=look*")["warnings"][0]
    assert "--no-mute" not in lab.ok(COMMAND, "calls", "out.capture", "--slowest=hot").stdout
    lab.record(program, "hot", flags=["--mute", "--no-mute=other,look*"])
    slowest = lab.json("calls", "out.capture", "--slowest=lookup", "--top=0")
    assert (slowest["calls"], slowest["muted"]) == (100000, [])


def test_inferred_spans_break_between_distant_samples(lab):
    timeline = lab.record(lab.build("requests.c", "-O0"), "idle").timeline
    assert [span.parents[-1] for span in timeline.sized(301)] == ["~main"] * 5 and len(timeline.named("~main")) == 1


def test_inferred_spans_go_on_through_a_backtrace_that_was_cut_short(lab):
    timeline = lab.record(lab.build("requests.c", "-O0"), "cut_short", expect="lost their outer frames").timeline
    assert len(timeline.named("~main")) == 1 and "~main" in timeline.only(302).parents
    assert all("~main" in span.parents for span in timeline.sized(303))
