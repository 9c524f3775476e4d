"""Hazards of allocators and storage, and programs whose allocations cannot be recorded."""
import os
import resource
import shutil
import tempfile

import pytest
from harness import BUILD, COMMAND, LINK, PROGRAMS, TRACE, Recording, Setup
from messages import EMPTY, NO_TIMELINE, NOT_RECORDED, UNMAPPED

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
STOPPED = ["recording stopped", "nothing after"]


def test_errno_is_kept(lab, setup):
    assert len(lab.compare(setup, "allocator.c", "keeps_errno").timeline.sized(9001)) == 30000


def test_failed_allocations_leave_no_trace(lab, setup):
    recording = lab.compare(setup, "allocator.c", "failures")
    assert [span.size for span in recording.timeline.allocations if "site=failures " in span.args] == [9002, 9003]
    changes = [after - before for before, after in zip([0, *recording.live_bytes], recording.live_bytes)]
    assert [change for change in changes if abs(change) in (9002, 9003)] == [9002, 9003, -9003, -9002]


def test_zero_bytes(lab, setup):
    recording = lab.compare(setup, "allocator.c", "zero_bytes")
    assert recording.timeline.places(0) == {"main > zero_bytes": 1} and recording.info["total"]["frees"] == 3


def test_bad_alloc_and_the_new_handler(lab, setup):
    recording = lab.compare(setup, "language.cpp", "out_of_memory")
    assert recording.process.stdout == "bad_alloc after 3\n0 after 6\nbad_alloc after 9\ndone\n"
    assert len(recording.timeline.sized(6003)) == 9 and recording.timeline.places(1234) == {"main": 1}


@pytest.mark.parametrize("way_in", ["linked", "preloaded"])
@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",)], ids=str)
def test_a_program_with_its_own_operator_new(lab, way_in, flags):
    recording = lab.compare(Setup("gcc", "glibc", way_in), "language.cpp", "replaced_new", flags=("-DREPLACES_NEW", *flags))
    assert recording.process.stdout == "2 2\ndone\n"
    assert len(recording.timeline.sized(6007 + 16)) == 1 and not recording.timeline.sized(6007)


def test_frees_on_other_threads_while_addresses_are_reused(lab, setup):
    recording = lab.compare(setup, "allocator.c", "cross_thread")
    assert len(recording.timeline.sized(9005)) == 30000
    others = sum(span.size for span in recording.timeline.allocations if span.size not in (9005, 9006))
    assert recording.live_bytes[-1] <= others and max(recording.live_bytes) <= others + (8 + 2 * 3) * 9006


def test_a_weak_reference_to_jemalloc(lab, setup):
    recording = lab.compare(setup, "allocator.c", "weak_jemalloc")
    assert recording.timeline.sized(9007) and recording.info["total"]["frees"] == 2


def test_frees_of_blocks_from_before_the_start(lab, setup):
    source = lab.folder / "late.c"
    source.write_text('#include <spall_native_auto.h>\n#include <stdlib.h>\nvoid *volatile early, *volatile late;\n'
                      'int main(void) { early = malloc(500); spall_auto_init("late.spall"); late = malloc(9000000);\n'
                      'early = realloc(early, 9000001); free(early); return 0; }\n')
    lab.ok(lab.build(source, *LINK, *setup.libraries, compiler=setup.compiler), env={"SPALL_ALLOC_SEED": 1})
    total = Recording(lab, "late").info["total"]
    assert (total["samples"], total["frees"]) == (2, 1)


def assert_stopped_once(recording, cause):
    assert recording.process.stderr.count("recording stopped") == 1 and cause in recording.process.stderr
    assert "nothing after" in recording.warnings and "damaged" not in recording.warnings
    assert 0 < recording.info["total"]["samples"] < 300000


@pytest.mark.parametrize("limit", [32 << 10, 1 << 20])
def test_size_cap(lab, setup, limit):
    recording = lab.compare(setup, "allocator.c", "heavy", env={"SPALL_ALLOC_MAX_SIZE": limit}, complete=False, expect=STOPPED)
    assert_stopped_once(recording, "size limit")
    assert "--ring" in recording.warnings and "--ring" in recording.process.stderr.splitlines()[0]
    assert limit / 2 < recording.info["size"] <= limit and recording.timeline.sized(77)


def test_the_size_cap_covers_the_whole_tree(lab):
    program = lab.build("allocator.c")
    recording = lab.record("sh", "-c", f"{program} heavy & {program} heavy; wait; {program} heavy", flags=["--max-size=1M"],
                           expect=STOPPED, allow="could not be recorded")
    assert recording.process.stdout == "done\n" * 3 and recording.info["size"] <= 1 << 20
    assert_stopped_once(recording, "size limit")


def test_file_size_limit(lab, setup):
    recording = lab.compare(setup, "allocator.c", "heavy", wrapper=["prlimit", "--fsize=200000"], complete=False,
                            expect=STOPPED, allow=["File too large", NO_TIMELINE])
    assert_stopped_once(recording, "File too large")


def test_a_file_size_limit_of_nothing(lab, setup):
    result = lab.record_linked(lab.build("known.c", *LINK, *setup.libraries, compiler=setup.compiler),
                               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
                               expect="File too large").process
    assert (result.returncode, result.stdout) == (7, "done\n") and "File too large; not recording" in result.stderr


def test_address_space_limit(lab, setup):
    # The limit is less than the command may need, so the export is made outside it.
    recording = lab.compare(setup, "allocator.c", "keeps_errno", wrapper=["prlimit", f"--as={48 << 20}"],
                            env={"SPALL_ALLOC_EXPORT": 0})
    recording.export()
    assert len(recording.timeline.sized(9001)) == 30000


def test_full_disk(lab, setup):
    private = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    if lab.run(*private, "true").returncode != 0:
        pytest.skip("needs a mount namespace")
    launcher = "" if setup.way_in == "linked" else f"{COMMAND} run --"
    result = lab.run(*private, "sh", "-c", "mkdir disk && mount -t tmpfs -o size=256k none disk && "
                     f"{launcher} {lab.program(setup, 'allocator.c')} heavy; echo $?; cp -r disk/out.capture .",
                     env={"SPALL_ALLOC_RATE": 1, "SPALL_ALLOC_OUTPUT": "disk/out"})
    assert result.stdout == "done\n0\n"
    assert_stopped_once(Recording(lab, "out", result), "No space left")


def test_unwritable_folder(lab, setup):
    program = lab.build("known.c", *LINK, *setup.libraries, compiler=setup.compiler)
    result = lab.run(program, env={"SPALL_ALLOC_OUTPUT": "/sys/out.spall"})
    assert (result.returncode, result.stdout) == (7, "done\n")
    assert result.stderr.startswith("spall-alloc: cannot write /sys/out.spall: ") and result.stderr.count("\n") == 1


def test_unmapped_slots_hold_everything_after_an_orderly_end(lab, setup):
    recording = lab.compare(setup, "process.c", "fork_with_threads", env={"SPALL_ALLOC_MAP": 0}, expect=UNMAPPED)
    assert len(recording.timeline.sized(2001)) == 20 and len(recording.timeline.sized(50)) == 512
    assert "not mapped" in recording.process.stderr


def test_unmapped_slots_announce_what_a_crash_loses(lab):
    recording = lab.record(lab.build("shutdown.c"), "aborts_after_many_buffers", flags=["--no-export"],
                           env={"SPALL_ALLOC_MAP": 0}, expect=["SIGABRT", UNMAPPED])
    assert "kept in memory, are lost" in recording.warnings and 150000 < recording.info["total"]["samples"] <= 200000


def assert_not_recorded(recording, reason):
    assert not recording.info["complete"] and reason in recording.warnings and reason in recording.process.stderr
    assert not recording.timeline.allocations


def test_static_program(lab):
    recording = lab.record(lab.build("known.c", "-static"), expect=["statically linked", EMPTY])
    assert (recording.process.returncode, recording.process.stdout) == (7, "done\n")
    assert_not_recorded(recording, "statically linked")


def test_static_child(lab):
    recording = lab.record("sh", "-c", f"{lab.build('nothing.c', '-static')}; true", expect=NOT_RECORDED)
    assert not recording.info["complete"] and "not recorded (static" in recording.warnings


def test_allocator_in_the_executable(lab, setup):
    recording = lab.compare(setup, "names.c", flags=(PROGRAMS / "own_malloc.c", "-fno-builtin"), complete=False,
                            expect="linked into the executable")
    assert_not_recorded(recording, "linked into the executable")
    assert recording.timeline.named("static_host")


def test_jemalloc_linked_ahead_of_us(lab):
    program = lab.build("known.cpp", "-Wl,--no-as-needed", "-ljemalloc", *LINK)
    assert_not_recorded(lab.record_linked(program, expect=["ahead of libspall-alloc", EMPTY]), "ahead of libspall-alloc")
    assert lab.record(program).timeline.sized(2001)


def test_libc_linked_ahead_of_us(lab):
    recording = lab.record_linked(lab.build("names.c", TRACE, "-Wl,--no-as-needed", "-lc", *LINK),
                                  expect=["ahead of libspall-alloc", "libc's empty ones", EMPTY])
    assert_not_recorded(recording, "libc's empty ones")


@needs_root
def test_setuid_program(lab):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as public:
        os.chmod(public, 0o777)
        shutil.copy(BUILD / "libspall-alloc.so.0", public)
        lab.ok("gcc", PROGRAMS / "nothing.c", "-Wl,--no-as-needed", f"{public}/libspall-alloc.so.0", f"-Wl,-rpath,{public}",
               "-o", f"{public}/setuid")
        settings = {"SPALL_ALLOC_OUTPUT": f"{public}/out", "SPALL_ALLOC_EXPORT": 0}
        lab.ok(f"{public}/setuid", env=settings)
        shutil.rmtree(f"{public}/out.capture")
        os.chown(f"{public}/setuid", 65534, 65534)
        os.chmod(f"{public}/setuid", 0o4755)
        assert lab.ok(f"{public}/setuid", env=settings).stderr == "" and not os.path.exists(f"{public}/out.capture")
        assert_not_recorded(lab.record(f"{public}/setuid", expect=["setuid", EMPTY]), "setuid")


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_built_with_a_sanitizer(lab, sanitizer):
    recording = lab.record("setarch", "-R", lab.build("names.c", f"-fsanitize={sanitizer}"), allow="before recording could start")
    assert recording.process.returncode == 0 and recording.timeline.only(10002).name == "alloc in short_name"


def test_jemalloc_that_only_a_library_uses(lab):
    library = lab.build("uses_jemalloc.c", "-shared", "-fPIC", "-ljemalloc", name="libuses.so")
    # jemalloc brings an operator new too, which does not go through glibc's malloc.
    recording = lab.record(lab.build("names.c", "-Wl,--no-as-needed", library), expect="its own operator new")
    assert recording.process.stdout == "112\n" and recording.timeline.only(100).name == "alloc in at_load"
