"""Programs that were not written for us."""
import pytest
from harness import COMMAND, TRACE, WORKLOADS, Recording, wait_until


def record_unchanged(lab, *command, rate=0.01, **options):
    recording = lab.record(*command, rate=rate, flags=["--seed=1"], **options)
    assert (recording.process.returncode, recording.process.stdout) == (0, lab.ok(*command, **options).stdout)
    assert recording.info["complete"], recording.warnings
    assert not any("backtraces" in note for note in recording.info["notes"])
    return recording.timeline


def test_duktape(lab):
    js = lab.build(WORKLOADS / "js.c", "-O1", TRACE, "-I/usr/share/duktape", "/usr/share/duktape/duktape.c", "-lm")
    timeline = record_unchanged(lab, js, 1)
    assert len(timeline.allocations) > 50 and timeline.named("duk_bi_json_object_stringify")
    for span in timeline.allocations:
        # The backtrace and the traced calls are recorded independently, and must agree. The last name may have been cut.
        stack = span.stack[:-1][:span.depth - 1]
        assert stack == span.parents[::-1][:len(stack)]
    assert sum(span.depth > 3 and len(span.stack) > 3 for span in timeline.allocations) > 50


def test_sqlite(lab):
    timeline = record_unchanged(lab, "sqlite3", ":memory:", rate=0.015, input=(WORKLOADS / "load.sql").read_text())
    assert sum("sqlite3VdbeExec" in span.args for span in timeline.allocations) > 5000


def test_python(lab):
    timeline = record_unchanged(lab, "/usr/bin/python3", WORKLOADS / "objects.py", env={"PYTHONMALLOC": "malloc"})
    assert sum("PyUnicode_New" in span.args for span in timeline.allocations) > 1000


def test_redis(lab):
    server = lab.start(COMMAND, "run", "--rate=1%", "-o", "out", "--", "redis-server", "--port", 0, "--unixsocket",
                       "redis.sock", "--save", "")

    def ask(*words):
        return lab.run("redis-cli", "-s", "redis.sock", *words).stdout
    wait_until(lambda: ask("ping") == "PONG\n")
    lab.ok("redis-benchmark", "-s", "redis.sock", "-n", 20000, "-r", 1000, "-t", "set,lpush", "-q")
    assert ask("llen", "mylist") == "20000\n"
    assert ask("save") == "OK\n" and "jemalloc" in ask("info", "memory")
    ask("shutdown", "nosave")
    stdout, _ = lab.finish(server)
    assert server.returncode == 0 and "ready to exit" in stdout and "spall" not in stdout
    recording = Recording(lab, "out")
    assert recording.info["complete"], recording.warnings
    assert sum("processInputBuffer" in span.args for span in recording.timeline.allocations) > 500


def test_make(lab):
    for name in "abc":
        (lab.folder / f"{name}.c").write_text(f"int {name}(void) {{ return 1; }}\n")
    (lab.folder / "Makefile").write_text("all: a.o b.o c.o\n%.o: %.c\n\tgcc -c $<\n")
    recording = lab.record("make", "-s", "-j2", rate="64KiB", env={"MAKEFLAGS": "", "MAKELEVEL": ""})
    assert recording.process.returncode == 0 and (lab.folder / "c.o").exists()
    assert recording.info["complete"], recording.warnings
    assert sorted(process["name"] for process in recording.info["processes"]) == sorted(["make"] + ["gcc", "cc1", "as"] * 3)
    assert list(recording.timeline.process_names.values()).count("cc1") == 3


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_pipeline(lab, shell):
    recording = lab.record(shell, "-c", "seq 1000 | sort -rn | sed -n 1p; exit 3")
    assert (recording.process.returncode, recording.process.stdout) == (3, "1000\n")
    assert recording.info["complete"], recording.warnings
    assert {shell, "seq", "sort", "sed"} == set(recording.timeline.process_names.values())
