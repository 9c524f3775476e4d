"""Hazards of the loader, unwinding, control flow and threads."""
import shutil

import pytest
from harness import LIBRARY, LIBUNWIND, TRACE
from messages import NO_TABLES


def plugin(lab, setup, *flags, name="libplugin.so"):
    return lab.build("plugin.c", "-shared", "-fPIC", TRACE, *flags, compiler=setup.compiler, name=name)


def test_plugins_found_by_runpath(lab, setup):
    flags = ("-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins",)
    for profiled in (False, True):
        folder = lab.program(setup, "loader.c", *flags, profiled=profiled).parent / "plugins"
        shutil.copytree(plugin(lab, setup).parent, folder, dirs_exist_ok=True)
    timeline = lab.compare(setup, "loader.c", "load", "libplugin.so", flags=flags).timeline
    assert timeline.places(3001) == {"main > load > load_and_run > plugin_run > inner_a": 2}


def test_a_plugin_loaded_by_a_relative_path(lab, setup):
    shutil.copy(plugin(lab, setup), lab.folder)
    recording = lab.compare(setup, "loader.c", "load", "./libplugin.so")
    assert str(lab.folder / "libplugin.so").encode() in next(recording.capture.glob("*.image")).read_bytes()
    assert recording.timeline.sized(3001)[0].name == "alloc in inner_a"


@pytest.mark.parametrize("scenario", ["replace", "replace_behind_our_back"])
def test_another_plugin_at_the_same_address(lab, setup, scenario):
    second = plugin(lab, setup, "-DINNER=inner_b", "-DFRAME=904")
    recording = lab.compare(setup, "loader.c", scenario, plugin(lab, setup), second)
    assert "same address: 1" in recording.process.stdout
    for size, name in ((3001, "inner_a"), (3002, "inner_b")):
        spans = recording.timeline.sized(size)
        assert [(span.parent.name, span.stack[:3]) for span in spans] == [(name, [name, "plugin_run", "load_and_run"])] * 2


def test_deep_binding_is_announced(lab, setup):
    recording = lab.compare(setup, "loader.c", "deep_bind", plugin(lab, setup), complete=False, expect="RTLD_DEEPBIND")
    assert "RTLD_DEEPBIND" in recording.warnings and recording.timeline.places(1234) == {"main": 1}


def test_allocating_inside_dl_iterate_phdr(lab, setup):
    timeline = lab.compare(setup, "loader.c", "iterate").timeline
    assert set(timeline.places(3003)) == {"main > iterate > allocate_for_object"} and len(timeline.sized(3004)) == 64


def test_many_libraries_with_tls(lab, setup):
    copies = [shutil.copy(plugin(lab, setup), lab.folder / f"lib{number}.so") for number in range(70)]
    timeline = lab.compare(setup, "loader.c", "many_with_tls", *copies).timeline
    assert [span.stack[0] for span in timeline.sized(3001)] == ["inner_a"] * 280


def test_our_library_loaded_late(lab, setup):
    recording = lab.record_linked(lab.program(setup, "loader.c", profiled=False), "load_us_late", LIBRARY,
                                  expect=["loaded late", "libc's empty ones"])
    assert (recording.process.returncode, recording.process.stdout) == (0, "done\n")
    assert recording.timeline.only(3005).name == "alloc Late"
    assert not recording.info["complete"] and "loaded late" in recording.warnings


def test_another_preload_that_allocates_at_start(lab, setup):
    preload = lab.build("plugin.c", "-shared", "-fPIC", "-DALLOCATES_AT_LOAD", name="libearly.so")
    timeline = lab.compare(setup, "known.c", wrapper=["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {preload}" exec "$0"']).timeline
    assert timeline.only(3100).stack[:3] == ["inner_a", "plugin_run", "at_load"]


def test_c_program_that_loads_cpp(lab, setup):
    library = lab.build("plugin.cpp", "-shared", "-fPIC", TRACE, compiler=setup.compiler, name="libcpp.so")
    recording = lab.compare(setup, "loader.c", "load", library)
    assert recording.process.stdout.startswith("unwound throw\nthrown\nbad_alloc\nunwound exit\nunwound cancel\n")
    assert recording.timeline.places(3001) == {"main > load > load_and_run > plugin_run": 2}


def test_backtraces_match_the_programs_own_libunwind(lab, setup):
    recording = lab.compare(setup, "unwinding.c", "own_libunwind", flags=(LIBUNWIND, "-g0"))
    ours = {event["args"]["size"]: event["args"]["stack"].split(" < ")
            for event in recording.chrome["traceEvents"] if event["ph"] == "i"}
    theirs = dict(map(int, line.split()) for line in recording.process.stdout.splitlines()[:3])
    assert len(theirs) == 3
    for size, count in theirs.items():
        # libc's debug file, where it is installed, adds inlined frames.
        assert count <= len(ours[size]) <= count + 3 and ours[size][0] == "report_frames" and ours[size][-1] == "_start"
    assert ours[4001][:4] == ["report_frames", "with_odd_frame", "own_libunwind", "main"]
    assert recording.timeline.places(4010) == {"main > own_libunwind > on_signal > report_frames": 1}


@pytest.mark.parametrize("scenario, last", [("generated_code", "0x"), ("wrong_table", "with_wrong_table")])
def test_code_that_cannot_be_unwound(lab, setup, scenario, last):
    recording = lab.compare(setup, "unwinding.c", scenario, flags=(LIBUNWIND,), expect=NO_TABLES)
    span = recording.timeline.only(4003)
    assert span.parents == ["main", scenario, "called_back"] and len(span.stack) == 2 and span.stack[1].startswith(last)
    assert any("no unwind tables" in note for note in recording.info["notes"])


def test_a_program_without_unwind_tables(lab, setup):
    flags = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
    timeline = lab.compare(setup, "control_flow.c", "long_jump", flags=flags, expect=NO_TABLES).timeline
    assert timeline.places(5003) == {"main > long_jump": 100} and timeline.only(1234).stack == ["main"]
    assert timeline.places(1234) == {"main": 1} and max(span.depth for span in timeline.spans) < 12


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_longjmp(lab, setup, level):
    timeline = lab.compare(setup, "control_flow.c", "long_jump", flags=(level,)).timeline
    assert timeline.places(5001) == {"main > long_jump > same_frame_size": 100}
    assert timeline.places(5002) == {"main > long_jump > larger_frame": 100}
    assert timeline.places(5003) == {"main > long_jump": 100}
    assert [span.depth for span in timeline.named("jumper")] == [3] * 400


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exceptions(lab, setup, level):
    timeline = lab.compare(setup, "language.cpp", "exceptions", flags=(level,)).timeline
    assert timeline.places(6001) == {"main > exceptions() > after_catch()": 200}
    assert timeline.places(6002) == {"main > exceptions()": 100}


@pytest.mark.parametrize("rate", [1, 0])
def test_exceptions_through_inlined_calls(lab, setup, rate):
    record = lab.record_linked if setup.way_in == "linked" else lab.record
    timeline = record(lab.program(setup, "language.cpp"), "inlined_exceptions", rate=rate).timeline
    catcher = ["main", "inlined_exceptions()", "inlined_catcher(int)"]
    assert [span.parents for span in timeline.named("after_catch()") + timeline.named("inlined_thrower(int)")] == [catcher] * 400
    assert [span.parent.name for span in timeline.named("cleans_up::~cleans_up()")] == ["inlined_thrower(int)"] * 200
    assert [span.parents for span in timeline.sized(6009)] == [catcher] * 200 * rate


def test_without_debug_information_depth_stays_bounded(lab, setup):
    timeline = lab.compare(setup, "language.cpp", "inlined_exceptions", flags=("-g0",)).timeline
    assert [span.depth for span in timeline.named("inlined_thrower(int)")] == [4] * 200
    assert timeline.places(1234) == {"main": 1}


def test_deep_recursion(lab, setup):
    recording = lab.compare(setup, "control_flow.c", "deep", complete=False, expect="backtraces deeper than")
    assert recording.timeline.only(5004).depth == 50003 and recording.timeline.places(1234) == {"main": 1}
    assert recording.info["warnings"] == ["backtraces deeper than 1,024 frames lost their outer frames (1)"]


def test_fibers_that_move_between_threads(lab, setup):
    recording = lab.compare(setup, "control_flow.c", "move_fibers", allow=NO_TABLES)
    timeline, fiber = recording.timeline, "schedule > fiber_entry > fiber_main > fiber_step"
    assert timeline.places(5005) == {f"main > move_fibers > {fiber} > fiber_leaf": 24, f"{fiber} > fiber_leaf": 16}
    assert timeline.places(5006) == {f"main > move_fibers > {fiber}": 24, fiber: 16}
    assert timeline.places(5007) == {"main > move_fibers > schedule > between_fibers": 24, "schedule > between_fibers": 24}


@pytest.mark.parametrize("scenario", ["signals", "signals_that_jump", "signals_on_own_stack"])
def test_traced_signal_handlers_under_a_fast_timer(lab, setup, scenario):
    timeline = lab.compare(setup, "control_flow.c", scenario).timeline
    assert [span.parent.name for span in timeline.named("handler_leaf")] == ["handler"] * int(
        (lab.folder / "signals.txt").read_text())
    assert {span.parent.name for span in timeline.named("spin")} == {"under_timer"}
    assert {span.parent.name for span in timeline.named("spin_leaf")} == {"spin"}
    assert timeline.places(5008) == {f"main > {scenario} > under_timer": 1}


def test_twenty_thousand_threads(lab, setup):
    lab.ok(lab.program(setup, "threads.c", profiled=False), "many_short")
    plain_kib = int((lab.folder / "peak_kib.txt").read_text())
    recording = lab.compare(setup, "threads.c", "many_short", expect="share rows")
    assert recording.timeline.places(7001) == {"brief": 20000}
    assert recording.info["size"] < 20000 * 300
    assert int((lab.folder / "peak_kib.txt").read_text()) - plain_kib < 8 * 1024


def test_more_threads_at_once_than_the_viewers_take(lab, setup):
    recording = lab.compare(setup, "threads.c", "many_at_once", expect="left out the calls")
    assert len(recording.timeline.sized(7001)) == 1100 and "left out the calls of 102 more" in recording.process.stderr


def test_smallest_stack(lab, setup):
    timeline = lab.compare(setup, "threads.c", "smallest_stack").timeline
    span = timeline.only(7001)
    assert span.stack[:2] == ["brief", "use_most_of_stack"] and timeline.thread_names[span.pid, span.tid] == "tiny"


def test_libc_allocates_under_its_own_locks(lab, setup):
    timeline = lab.compare(setup, "threads.c", "libc_locks").timeline
    assert len(timeline.sized(7001)) == 3 and any("pthread_getattr_np" in span.args for span in timeline.allocations)


def test_key_destructors_after_pthread_exit(lab, setup):
    assert lab.compare(setup, "threads.c", "key_destructors").timeline.places(7002) == {"key_destructor": 4}


def test_main_ends_with_pthread_exit(lab, setup):
    recording = lab.compare(setup, "threads.c", "main_exits_first")
    assert recording.timeline.places(7003) == {"outlive_main": 1}
    assert recording.timeline.named("main")[0].end < recording.timeline.only(7003).begin


def test_recovery_from_stack_overflow(lab, setup):
    assert lab.compare(setup, "control_flow.c", "stack_overflow").timeline.places(5009) == {"overflow_and_recover": 1}


def test_fibers_switched_by_a_timer(lab, setup):
    recording = lab.compare(setup, "control_flow.c", "preempted_fibers", complete=None, allow=["in signal handlers", NO_TABLES])
    assert all("in signal handlers" in warning for warning in recording.info["warnings"])
    assert max(span.depth for span in recording.timeline.spans) <= 6


def test_asynchronous_cancellation(lab, setup):
    recording = lab.compare(setup, "threads.c", "cancel_at_any_moment", env={"SPALL_ALLOC_MAX_SPALL_SIZE": "1MiB"},
                            allow="--max-spall-size")
    assert recording.timeline.places(1234) == {"main": 1}


def test_exit_while_a_thread_holds_the_loaders_lock(lab, setup):
    assert lab.compare(setup, "loader.c", "exit_during_iteration").timeline.sized(1234)


def test_a_program_that_replaces_libc_functions(lab, setup):
    timeline = lab.compare(setup, "own_libc.c", flags=("-fno-builtin",)).timeline
    by_allocator = {"clock_gettime"} if setup.allocator == "jemalloc" else set()
    assert {span.name for span in timeline.spans} <= {"main", "busy_work", "[spall-alloc writes]"} | by_allocator
    assert timeline.named("main")[0].end - timeline.named("main")[0].begin >= 50_000_000
