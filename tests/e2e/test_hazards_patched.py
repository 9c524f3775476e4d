"""The hazards of unwinding, control flow and threads, with every function patched and none instrumented."""
import pytest
from messages import NO_TABLES
from tracing import chains, trace


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    return request.param


def run(lab, source, *arguments, compiler="gcc", build=(), patterns="*", **options):
    return trace(lab, patterns, lab.build(source, *build, compiler=compiler), *arguments, **options)


def test_trace_longjmp(lab, compiler):
    timeline = run(lab, "control_flow.c", "long_jump", compiler=compiler).timeline
    assert timeline.places(5001) == {"main > long_jump > same_frame_size": 100}
    assert timeline.places(5002) == {"main > long_jump > larger_frame": 100}
    assert timeline.places(5003) == {"main > long_jump": 100}
    assert [span.depth for span in timeline.named("jumper")] == [3] * 400


def test_trace_exceptions(lab, compiler):
    timeline = run(lab, "language.cpp", "exceptions", compiler=compiler).timeline
    assert timeline.places(6001) == {"main > exceptions() > after_catch()": 200}
    assert timeline.places(6002) == {"main > exceptions()": 100}


def test_trace_exceptions_through_a_patched_unwinder(lab):
    timeline = run(lab, "language.cpp", "exceptions", build=["-static-libgcc", "-static-libstdc++"]).timeline
    assert timeline.places(6001) == {"main > exceptions() > after_catch()": 200} and timeline.named("__cxa_throw")


def test_trace_cpp_plugin_that_throws_exits_and_cancels(lab):
    library = lab.build("plugin.cpp", "-shared", "-fPIC", name="libcpp.so")
    recording = run(lab, "loader.c", "load", library, patterns="*,*@libcpp")
    assert recording.timeline.places(3001) == {"main > load > load_and_run > plugin_run": 2}


def test_trace_deep_recursion(lab):
    timeline = run(lab, "control_flow.c", "deep", expect="backtraces deeper than").timeline
    assert timeline.only(5004).depth == 50003 and timeline.places(1234) == {"main": 1}


def test_trace_fibers_that_move_between_threads(lab, compiler):
    timeline = run(lab, "control_flow.c", "move_fibers", compiler=compiler, allow=[NO_TABLES]).timeline
    fiber = "schedule > fiber_entry > fiber_main > fiber_step"
    assert timeline.places(5005) == {f"main > move_fibers > {fiber} > fiber_leaf": 24, f"{fiber} > fiber_leaf": 16}
    assert timeline.places(5007) == {"main > move_fibers > schedule > between_fibers": 24, "schedule > between_fibers": 24}


@pytest.mark.parametrize("scenario", ["signals", "signals_that_jump", "signals_on_own_stack"])
def test_trace_signal_handlers_under_a_fast_timer(lab, scenario):
    timeline = run(lab, "control_flow.c", scenario).timeline
    assert [span.parent.name for span in timeline.named("handler_leaf")] == ["handler"] * int(
        (lab.folder / "signals.txt").read_text())
    assert {span.parent.name for span in timeline.named("spin")} == {"under_timer"}
    assert {span.parent.name for span in timeline.named("spin_leaf")} == {"spin"}
    assert timeline.places(5008) == {f"main > {scenario} > under_timer": 1}


def test_trace_fibers_switched_by_a_timer(lab):
    recording = run(lab, "control_flow.c", "preempted_fibers", allow=["in signal handlers", NO_TABLES])
    assert max(chain.count(">") for chain in chains(recording)) <= 6


def test_trace_recovery_from_stack_overflow(lab):
    assert run(lab, "control_flow.c", "stack_overflow").timeline.places(5009) == {"overflow_and_recover": 1}


def test_trace_smallest_stack(lab):
    assert run(lab, "threads.c", "smallest_stack").timeline.only(7001).parent.name == "brief"


@pytest.mark.parametrize("patterns", ["*", "*@*"])
def test_trace_asynchronous_cancellation(lab, patterns):
    recording = run(lab, "threads.c", "cancel_at_any_moment", patterns=patterns, flags=["--no-export"])
    assert recording.info["complete"] and recording.info["total"]["calls"] > 100


@pytest.mark.parametrize("source, scenario", [
    ("threads.c", "key_destructors"), ("process.c", "virtual_fork"), ("control_flow.c", "signals_that_jump")])
def test_trace_with_libc_patched_too(lab, source, scenario):
    recording = run(lab, source, scenario, patterns="*@*", flags=["--no-export"])
    assert recording.info["complete"], recording.warnings
