"""--trace on code that is written in assembly, for the rules that real programs seldom test."""
import re

import pytest
from harness import BUILD, LIBUNWIND, PROGRAMS
from tracing import chains, refused, trace

REFUSED = {"table_to_lone_return": "no room for a jump at one of its exits", "unrolled_loop": "an address that it computes",
           "shares_code": "shares code", "is_shared": "shares code", "runs_on": "runs on", "holds_data": "holds data"}
CALLED_FOUR_TIMES = """table_into_exit goto_or_tail_call label_distances loop_at_entry loop_after_endbr branch_into_entry
    branch_to_return conditional_tail_call call_at_entry short_exit relative_operands with_cold_part""".split()
SHAPES = ",".join([*CALLED_FOUR_TIMES, "helper", "ping", "pong", "follows_on", "pad_before_exit"])


def build(lab, *flags):
    return lab.build("patch_shapes.cpp", "-Wa,--noexecstack", "-x", "assembler-with-cpp", PROGRAMS / "patch_shapes.S", *flags)


@pytest.mark.parametrize("flags", [(), ("-no-pie",)], ids=["pie", "fixed"])
def test_trace_patches_each_shape_wholly_or_not_at_all(lab, flags):
    recording = trace(lab, ",".join([SHAPES, *REFUSED]), build(lab, *flags), "shapes", expect="could not patch")
    reasons = refused(recording)
    assert reasons.keys() == REFUSED.keys() and all(REFUSED[name] in reasons[name] for name in REFUSED)
    assert chains(recording) == {name: 4 for name in CALLED_FOUR_TIMES} | {
        "goto_or_tail_call > helper": 2, "conditional_tail_call > helper": 2, "call_at_entry > helper": 4,
        "short_exit > helper": 4, "with_cold_part > helper": 1, "follows_on": 8, "pad_before_exit": 2,
        # Tail calls in a circle do not nest ever deeper.
        "ping": 10, "ping > pong": 6}
    assert not any(span.args for span in recording.timeline.spans), "a call has no exit"


def test_trace_finds_the_same_functions_in_a_stripped_file(lab):
    def depths(program):
        recording = trace(lab, "*", program, "shapes")
        return len(refused(recording)), [span.depth for span in recording.timeline.spans]
    lab.ok("strip", build(lab), "-o", "stripped")
    assert depths(lab.folder / "stripped") == depths(build(lab))


@pytest.mark.parametrize("flags", [(), ("--min-duration=1s",)], ids=["fast", "slow"])
def test_trace_keeps_every_register(lab, flags):
    recording = trace(lab, "keeps_registers*", build(lab), "registers", flags=["--no-export", *flags], allow=["left out"])
    assert flags or recording.info["total"]["calls"] == 40000


def test_trace_fast_path_uses_no_vector_register_and_calls_nothing(lab):
    (compiled,) = BUILD.glob("runtime/libpatched_fast.a.p/*.o")
    code = lab.ok("objdump", "-dr", compiled).stdout
    assert "patched_hook_fast" in code and not re.search(r"%[xyz]mm", code)
    callees = set(re.findall(r"R_X86_64_PLT32\s+(\w+)", code))
    assert not {name for name in callees if not re.match(r"os_assert|__stack_chk_fail|__[a-z]+san_", name)}


@pytest.mark.parametrize("flags, arguments", [
    ((), ["everywhere"]), (("-static-libgcc", "-static-libstdc++"), []), (("-Wl,--no-as-needed", LIBUNWIND), [])],
    ids=["libgcc", "static", "libunwind"])
def test_trace_can_be_unwound_from_every_added_instruction(lab, flags, arguments):
    recording = lab.record(build(lab, *flags), "steps", *arguments, flags=["--trace", SHAPES])
    assert recording.process.returncode == 0, recording.process.stdout
    steps, samples = int(recording.process.stdout.split()[-1]), recording.timeline.sized(4242)
    assert steps > 200 and len(samples) == steps
    assert all("step_through" in span.stack and "main" in span.stack for span in samples)
