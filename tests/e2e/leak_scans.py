"""Runs the scenarios of tests/programs/leaks.c and leaks_cxx.cpp, and reads what a leak scan found in them."""
import pytest
from harness import TARGET

NEEDS_PTRACE = pytest.mark.skipif(bool(TARGET), reason="qemu-user has no ptrace, and its memory is not the program's")

JEMALLOC = ("--allocator=jemalloc",)
SUMMARY = ["lost: ", "lost in the pool", " block from ", " blocks from ", "other site", "the leak scan read"]

# The sizes of the blocks that each scenario loses directly, and indirectly.
IN_C = {
    "nothing": ([], []),
    "simple": ([101], []),
    "chain": ([101], [102, 103]),
    "ring": ([], [101, 102, 103]),
    "self": ([101], []),
    "interior": ([103], []),
    "empty": ([101], []),
    "freed_holder": ([201] * 12, []),
    "reused": ([101, 102], []),
    "dangling": ([101], []),
    "before_free_chunk": ([1032, 4008], []),
    "last_word": ([], []),
    "reallocated": ([6000], [102]),
    "aligned": ([101, 8192], []),
    "large": ([3 << 20], [101]),
    "strings": ([10, 201], []),
    "thread_local": ([102], []),
    "key": ([], []),
    "ended_thread": ([101, 102, 103], []),
    "thread_stack": ([104], []),
    "below_stack_pointer": ([101], []),
    "register": ([], []),
    "exit_from_frame": ([102], []),
    "exit_handler": ([101], []),
    "plugin": ([], []),
    "closed_plugin": ([101], []),
}
IN_CXX = {
    "hello": ([], []),
    "containers": ([24], [16, 16, 24, 24, 24, 56, 96, 103, 103, 103, 104]),
    "shared_ring": ([], [136, 136]),
    "base_and_array": ([104], []),
    "exception": ([101], []),
}
# LeakSanitizer is no witness for these. In most it calls blocks lost that the program can still reach.
BEYOND_WITNESS = {"mappings": ([104], []), "tagged": ([], []), "usable_size": ([], []), "epoll": ([], []),
                  "fiber_in_frame": ([], []), "main_ends_first": ([102], [])}
SCENARIOS = IN_C | IN_CXX | BEYOND_WITNESS


def command_for(lab, scenario, *flags):
    if scenario in IN_CXX:
        return [lab.build("leaks_cxx.cpp", *flags), scenario]
    return [lab.build("leaks.c", "-rdynamic", *flags), scenario, lab.build("leaks_plugin.c", "-shared", "-fPIC")]


def scan(lab, scenario, *flags, **options):
    return lab.record(*command_for(lab, scenario), flags=["--leaks", "--no-export", *flags], allow=SUMMARY, **options)


def lost_sizes(lab, *flags):
    rows = lab.json("report", "out.capture", "--metric=lost", "--by=size", *flags)["rows"]
    return tuple(sorted(row["size"] for row in rows for _ in range(row[kind]["count"])) for kind in ("directly", "indirectly"))
