"""Ways in and out of the heap other than the standard functions: each is either recorded or announced."""
import csv
import io
import shutil

import pytest
from harness import COMMAND, LINK

UNIT = 64 << 10
ALWAYS = "-Wl,--no-as-needed"


def program(lab, *flags):
    return lab.build("other_ways.c", "-fno-builtin", ALWAYS, *flags)


def allocator(lab, *flags):
    return lab.build("small_allocator.c", "-shared", "-fPIC", "-fno-builtin", *flags, name="libsmall.so")


def blocks(lab, kind="heap"):
    """The sizes of the blocks of interest, and of those among them that were never freed."""
    rows = csv.DictReader(io.StringIO(lab.ok(COMMAND, "export", "out.capture", "--format=csv", "-o", "-").stdout))
    rows = [row for row in rows if row["kind"] == kind and int(row["size"]) >= 5000 and "main" in row["stack"]]
    return sorted(int(row["size"]) for row in rows), sorted(int(row["size"]) for row in rows if not row["lifetime_ns"])


def test_a_program_finds_no_function_that_it_would_not_find_alone(lab):
    assert lab.record(program(lab), "probes").process.stdout == lab.ok(program(lab), "probes").stdout


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now", "-fno-plt"), ("-no-pie", "-fPIC", *LINK)], ids=["lazy", "now", "linked"])
def test_an_allocators_own_functions(lab, flags):
    assert lab.record(program(lab, *flags, allocator(lab)), "extensions").info["complete"]
    assert blocks(lab) == ([5001, 5002, 5003, 5004, 5005, 5006, 5007, 5056], [5004, 5005])


def test_a_prefixed_allocator_beside_libc(lab):
    assert lab.record(program(lab, allocator(lab, "-DPREFIXED_ONLY")), "prefixed").info["complete"]
    assert blocks(lab) == ([5001, 5002, 5003], [5002])


def test_mimalloc(lab):
    assert lab.record(program(lab, "-lmimalloc"), "mimalloc").info["complete"]
    assert blocks(lab) == ([5001, 5002, 5004, 5005, 5006, 5007, 5008, 100 << 20], [5005, 5006])
    assert blocks(lab, "mmap") == ([], [])
    # mimalloc 3 gives the destroyed block's address to the next allocation.
    destroyed = lab.record(program(lab, "-lmimalloc"), "whole_heap", expect="mi_heap_destroy", allow="allocated again")
    assert not destroyed.info["complete"]


def test_tcmalloc(lab):
    assert lab.record(program(lab, "-l:libtcmalloc_minimal.so.4"), "tcmalloc").info["complete"]
    assert blocks(lab) == ([5001, 5002, 5003, 5004, 5005], [5005])


@pytest.mark.parametrize("source", ["malloc", "checked", "with_handler", "helper_allocate", "je_malloc"])
def test_an_operator_new_that_is_seen_needs_no_sample_to_prove_it(lab, source):
    own_new = lab.build("own_new.cpp", f"-DSOURCE={source}", "-s", allocator(lab, "-DPREFIXED_ONLY"))
    assert lab.record(own_new, rate=0, expect="is empty").info["complete"]
    assert len(lab.record(own_new).timeline.sized(5001)) == 1


def test_an_operator_new_that_a_sample_proves_to_be_seen(lab):
    assert lab.record(lab.build("own_new.cpp", "-DSOURCE=through_pointer"), expect="only its calls").info["complete"]


def test_an_operator_new_that_is_seen_in_part(lab):
    recording = lab.record(lab.build("own_new.cpp", "-DSOURCE=small_unseen"), expect="only its calls", allow="is empty")
    assert recording.info["complete"]


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now",), ("-DBY_HANDLE",)], ids=["lazy", "now", "dlsym"])
def test_glibcs_allocator_by_its_own_names(lab, flags):
    assert lab.record(lab.build("libc_names.c", "-fno-builtin", *flags)).info["complete"]
    assert blocks(lab) == ([5001, 5002, 5003], [5001])


def test_an_operator_new_that_is_not_seen(lab):
    recording = lab.record(lab.build("own_new.cpp", "-DSOURCE=unseen", "-s"), expect="own operator new", allow="is empty")
    assert not recording.info["complete"]


def test_a_missed_free_shows_when_the_address_is_used_again(lab):
    recording = lab.record(program(lab), "missed_free", expect="address was allocated again (1)")
    assert not recording.info["complete"] and blocks(lab) == ([5001, 5001], [5001])


def test_an_allocator_that_is_linked_in_shows_by_its_mappings(lab):
    copy = lab.folder / "copy"
    shutil.copy(program(lab), copy)
    recording = lab.record(copy, "je_pages_map", expect="a jemalloc that is linked in")
    copy.unlink()
    assert not recording.info["complete"] and "a jemalloc that is linked in" in recording.warnings


def test_rss_that_nothing_explains(lab):
    assert lab.record(program(lab), "from_sbrk", expect="RSS reached 8").info["complete"]
    assert "RSS reached" not in lab.record(program(lab), "from_file").process.stderr


def test_under_valgrind(lab):
    recording = lab.record_linked("valgrind", "-q", "--tool=massif", program(lab, *LINK), "probes",
                                  env={"SPALL_ALLOC_EXPORT": 0})
    assert not recording.info["complete"] and "valgrind replaces malloc" in recording.warnings


def test_each_mode_of_mremap(lab):
    lab.ok(program(lab, *LINK), "remap_modes", env={"SPALL_ALLOC_RATE": 1})
    assert [size / UNIT for size in blocks(lab, "mmap")[1]] == [2, 3, 4, 4, 5, 5, 7, 8, 9, 10, 11, 18]


def test_mappings_in_any_order(lab):
    left = int(lab.record(program(lab), "random_ranges", flags=["--no-export"]).process.stdout)
    assert lab.json("report", "out.capture", "--metric=live")["mappings"]["total"]["bytes"] == left
