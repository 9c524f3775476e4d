"""run --trace: its patterns, what it reports, and how it works with the other flags."""
import re
import subprocess

import pytest
from harness import COMMAND, LINK, TRACE, WORKLOADS, Recording, wait_until
from messages import FILTERED, MUTING, RING
from tracing import COVERAGE, chains, refused, trace

FRAMES = {"frames": 1, "frames > frame": 10, "frames > frame > draw": 10, "frames > frame > draw > leaf": 10,
          "frames > frame > draw > pause_briefly": 1, "frames > frame > draw > pause_briefly > leaf": 1}


def plugin(lab, *flags, name="libplugin.so"):
    return lab.build("plugin.c", "-shared", "-fPIC", *flags, name=name)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-Os", "-fcf-protection", "-fno-pie", "-no-pie")), ("gcc", ("-O0",)),
    ("clang", ("-Os", "-Dnoipa=noinline", "-fuse-ld=lld"))], ids=["gcc", "small", "O0", "clang"])
def test_trace_gives_the_calls_of_the_source(lab, compiler, flags):
    recording = trace(lab, "frame*,draw,leaf,pause_*", lab.build("traced.c", *flags, compiler=compiler), "frames")
    assert chains(recording) == FRAMES and recording.info["complete"] and not refused(recording)
    assert recording.timeline.places(8001) == {"frames > frame > draw > leaf": 10}


def test_trace_follows_a_tail_call_into_a_function_that_was_not_named(lab):
    recording = trace(lab, "frame", lab.build("traced.c"), "frames")
    assert chains(recording) == {"frame": 10} and recording.timeline.places(8002) == {"frame": 1}


def test_trace_counts_a_split_function_once(lab):
    program = lab.build("traced.c")
    assert "split.part.0" in lab.ok("nm", program).stdout
    recording = trace(lab, "split,leaf", program, "splits", expect="inlined copies of split")
    # Of the six calls, two end in an inlined copy.
    assert chains(recording) == {"split": 4, "split > leaf": 9}


def test_trace_names_stripped_functions_by_offset(lab):
    address = int(re.search(r"(\w+) T draw", lab.ok("nm", lab.build("traced.c")).stdout)[1], 16)
    lab.ok("strip", lab.build("traced.c"), "-o", "bare")
    assert chains(trace(lab, f"bare+{address:#x}", "./bare", "frames")) == {f"bare+{address:#x}": 10}
    assert "it is stripped" in lab.run(COMMAND, "run", "--trace", "draw", "./bare").stderr


def test_trace_says_when_most_of_the_code_cannot_be_found(lab):
    (lab.folder / "bare.c").write_text('int main(void) { __asm__(".fill 100000, 1, 0x90"); }')
    lab.ok("gcc", "-O2", "-s", "-fno-asynchronous-unwind-tables", "bare.c", "-o", "bare")
    trace(lab, "*", "./bare", expect="could not patch most of bare", allow="no function that --trace patched")
    assert "neither symbols nor unwind tables" in lab.run(COMMAND, "run", "--trace", "main", "./bare").stderr


@pytest.mark.parametrize("pattern, words", [
    ("frame,darw", "matches 'darw'; the nearest are draw"), ("always_copied", "inlined every call"),
    ("nanosleep", "write 'nanosleep@*'"), ("draw@", "FUNCTION@MODULE"), ("@libc*", "FUNCTION@MODULE")])
def test_trace_refuses_a_bad_pattern_before_the_start(lab, pattern, words):
    result = lab.run(COMMAND, "run", "--trace", pattern, lab.build("traced.c"), "frames")
    assert (result.returncode, result.stdout) == (125, "") and words in result.stderr
    assert not list(lab.folder.iterdir())


def test_trace_reports_inlined_copies_and_patterns_that_never_matched(lab):
    recording = trace(lab, "sometimes_copied,x@libnone*", lab.build("traced.c"), "frames",
                      expect=["inlined copies of sometimes_copied", "loaded matches 'x@libnone*'"])
    (module,) = recording.info["trace"]["modules"]
    assert (module["functions"], module["patched"], module["inlined"]) == (1, 1, ["sometimes_copied"])
    assert recording.info["trace"]["unmatched"] == ["x@libnone*"] and chains(recording) == {"sometimes_copied": 1}
    text = lab.ok(COMMAND, "info", "out.capture").stdout
    assert "patched    1 of 1 function in " in text and "inlined    sometimes_copied" in text


def test_trace_refuses_functions_without_unwind_tables(lab):
    program = lab.build("traced.c", "-g0", "-fno-asynchronous-unwind-tables")
    recording = trace(lab, "draw", program, "frames", rate=0, expect=["draw (it has no usable unwind table)", "is empty"])
    assert "refused    draw: it has no usable unwind table" in lab.ok(COMMAND, "info", recording.capture).stdout


def test_trace_is_suggested_where_no_call_was_traced(lab):
    recording = lab.record(lab.build("traced.c"), "splits")
    assert "--trace '*'" in recording.process.stderr and recording.info["trace"] is None


def test_trace_leaves_instrumented_functions_to_their_hooks(lab):
    program = lab.build("traced.c", TRACE, "-finstrument-functions-exclude-function-list=draw,main,copied")
    recording = trace(lab, "*", program, "frames")
    assert chains(recording) == {"main": 1, "main > frames > sometimes_copied": 1} | {
        f"main > {chain}": count for chain, count in FRAMES.items()}
    assert recording.info["trace"]["modules"][0]["instrumented"] >= 4


def test_trace_does_not_hide_that_an_operator_new_calls_malloc(lab):
    (lab.folder / "new.cpp").write_text(
        "#include <cstdlib>\nint *volatile kept;\nint main() { kept = new int; }\n"
        "__attribute__((noipa)) void *operator new(std::size_t size) { return kept = (int *)malloc(size); }\n")
    recording = trace(lab, "*", lab.build(lab.folder / "new.cpp"))
    assert recording.timeline.places(4) == {"main > operator new(unsigned long)": 1} and not recording.warnings


def test_trace_in_a_ring_that_ctl_starts(lab):
    server = lab.start(COMMAND, "run", "--trace=*", "--paused", "--ring=64KiB", "-o", "out", "--", "sqlite3", "-batch",
                       stdin=subprocess.PIPE)

    def ask(query):
        server.stdin.write(query + ";\n")
        server.stdin.flush()
        return server.stdout.readline()
    assert ask("select 1") == "1\n" and lab.json("info", "out.capture")["total"]["calls"] == 0
    lab.ok(COMMAND, "ctl", "out.capture", "start")
    assert ask("select count(*) from generate_series(1, 50000)") == "50000\n"
    lab.finish(server, "", allow=[COVERAGE, RING, "paused"])
    info = lab.json("info", "out.capture")
    assert info["kept_from_ns"] and 1000 < info["total"]["calls"] < 50000 and info["trace"]["modules"][0]["patched"] > 100


def test_trace_by_variable_in_a_linked_program(lab):
    recording = lab.record_linked(lab.build("traced.c", *LINK), "frames", env={"SPALL_ALLOC_TRACE": "draw"})
    assert chains(recording) == {"draw": 10}


def test_trace_keeps_only_the_slow_frame(lab):
    recording = trace(lab, "*", lab.build("traced.c"), "frames", flags=["--keep-slow=frame:190ms"], expect=FILTERED)
    assert chains(recording)["frame > draw > pause_briefly > leaf"] == 1
    assert {row["name"]: row["calls"] for row in lab.json("calls", "out.capture")["rows"]}["frame"] == 10


@pytest.mark.parametrize("flag, kept", [
    ("--skip=draw", {"frame": 10, "frame > leaf": 11}), ("--max-depth=1", {"frame": 10}),
    ("--only=draw", {"draw": 10, "draw > leaf": 11})])
def test_trace_under_a_filter(lab, flag, kept):
    assert chains(trace(lab, "frame,draw,leaf", lab.build("traced.c"), "frames", flags=[flag], expect=FILTERED)) == kept


def test_trace_mute_removes_the_patch_while_threads_run(lab):
    recording = trace(lab, "*", lab.build("traced.c"), "hot_threads", flags=["--mute", "--no-export"], expect=MUTING)
    at_start, at_end = (lab.folder / "first_bytes.txt").read_text().split()
    assert at_start == "e9" and at_end != "e9" and recording.info["muted"] == ["tiny"]
    assert recording.info["total"]["calls"] < 600000


def test_trace_goes_on_in_forked_and_executed_children(lab):
    recording = trace(lab, "children,splits,leaf", lab.build("traced.c"), "children")
    assert recording.timeline.places(8006) == {"children > leaf": 1}
    assert recording.timeline.places(8003) == {"splits > leaf": 3}


def test_trace_reaches_a_program_behind_a_launcher(lab):
    assert chains(trace(lab, "draw@traced", "env", lab.build("traced.c"), "frames")) == {"draw": 10}


def test_trace_patches_a_library_each_time_it_loads_and_before_its_constructor(lab):
    libraries = plugin(lab, "-DALLOCATES_AT_LOAD"), plugin(lab, "-DINNER=inner_b", "-DFRAME=904", name="libplugin2.so.1")
    recording = trace(lab, "inner_*@libplugin*,at_load@libplugin", lab.build("traced.c"), "reload", *libraries)
    assert recording.timeline.places(8007) == {"inner_a": 5, "inner_b": 5}
    assert recording.timeline.places(3100) == {"at_load > inner_a": 5}


def test_trace_in_libc_counts_only_the_programs_calls(lab):
    recording = trace(lab, "frames,*@libc", lab.build("traced.c"), "frames")
    called = {span.name for span in recording.timeline.spans if span.parents[-1:] == ["frames"]}
    assert len([span for span in recording.timeline.spans if span.name.endswith("malloc")]) >= 11
    assert called >= {"random", "nanosleep"} and not called & {"syscall", "pthread_setcancelstate", "__errno_location"}


def assert_nearly_all_patched(recording):
    for module in recording.info["trace"]["modules"]:
        assert module["patched"] >= 0.98 * module["functions"] > 100
    assert recording.info["complete"] and recording.info["total"]["calls"] > 1000 and not recording.warnings


@pytest.mark.parametrize("patterns, command", [
    ("*,*@libsqlite3", ["sqlite3", ":memory:", "select sum(value) from generate_series(1, 1000)"]),
    ("*", ["/usr/bin/python3", "-Sc", "print(sorted(str(n) for n in range(1000)))"]),
    ("*", ["cmake", "-E", "capabilities"])], ids=["sqlite3", "python3", "cmake"])
def test_trace_everything_in_a_real_program(lab, patterns, command):
    assert_nearly_all_patched(trace(lab, patterns, *command, rate="auto", flags=["--no-export"]))


def test_trace_everything_in_duktape(lab):
    js = lab.build(WORKLOADS / "js.c", "-lduktape")
    assert_nearly_all_patched(trace(lab, "*@libduktape*", js, 1, rate="auto", flags=["--no-export"]))


def test_trace_shows_a_slow_command_of_redis(lab):
    server = lab.start(COMMAND, "run", "--rate=1", "--no-export", "--only=delCommand", "--trace=*", "-o", "out", "--",
                       "redis-server", "--port", 0, "--unixsocket", "redis.sock", "--save", "")

    def ask(*words):
        return lab.run("redis-cli", "-s", "redis.sock", *words).stdout
    wait_until(lambda: ask("ping") == "PONG\n")
    assert ask("sadd", "big", *(f"member{n}" for n in range(2000))) == "2000\n" and ask("del", "big") == "1\n"
    ask("shutdown", "nosave")
    lab.finish(server, allow=[COVERAGE, FILTERED])
    recording = Recording(lab, "out")
    recording.export()
    frees = [span for span in recording.timeline.spans if "free" in span.name]
    assert len(frees) >= 2000 and all(span.parents[0] == "delCommand" for span in frees)
