"""What recording costs the program."""
import re
from dataclasses import replace

import programs
from evidence import Work, require
from measure import COMMAND, LIBRARY, Contender, Figure, Outcome, median_of, run_in
from targets import Bench

JEMALLOC = "libjemalloc.so.2"


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' * (threads != 1)}"


def reference_on(bench: Bench, work: Work, is_slow: bool) -> list[Contender]:
    if not bench.reference:
        return []
    return [work.under("reference tracer", [], work.wrote_calls("reference.spall", 4),
                       {"LD_PRELOAD": str(programs.reference_tracer(bench.reference))}, is_slow)]


def tracing(bench: Bench) -> None:
    """calls.c on 1 and 2 threads, against floor.c, spall's own tracer and uftrace"""
    for threads in (1, 2):
        work, label = programs.calls(10_000_000, threads), f"calls.c, {threads_text(threads)}"
        floor, ours, uftrace = work.alone("floor", programs.preload("floor")), work.recorded(), work.uftrace()
        references = reference_on(bench, work, False)
        bench.race(f"{label}, 10 million calls each", [floor, ours, *references, uftrace], 12)
        bench.at_most(f"{label}: spall-alloc / floor", ours.over(floor), 1.22)
        if references:
            bench.at_most(f"{label}: spall-alloc / reference tracer", ours.over(references[0]), 0.85)
        else:
            bench.skip(f"{label}: spall-alloc / reference tracer", "no --reference")
        each = ours.output_bytes / work.calls
        bench.at_most(f"{label}: bytes a call", Figure(each, each, each), 7, 2, "")
        for peer in (*references, uftrace):
            bench.show_peer(label, peer, floor)


def mute(bench: Bench) -> None:
    """js.c instrumented, with --mute, against the uninstrumented build"""
    run_in(bench.folder, COMMAND, "run", "--no-export", "--mute", "-o", "refusal", "--", "true")
    # Tracing each function's first thousand calls and patching it is a fixed cost, so a longer run has a lower ratio.
    for rounds in (100, 500):
        plain = programs.js(rounds).alone("uninstrumented")
        work = programs.js(rounds, programs.TRACED).counted(bench.folder)
        ours = work.recorded("--mute", name="spall-alloc --mute")
        slow = [replace(work.recorded(name="spall-alloc, every call"), is_slow=True), *reference_on(bench, work, True)]
        others = [work.alone("libc's empty hooks"), *slow] if rounds == 100 else []
        bench.race(f"js.c instrumented, {rounds} rounds", [plain, ours, *others], 12)
        bench.at_most(f"js.c traced, {rounds} rounds: --mute / uninstrumented", ours.over(plain), 2.5, 2)
        for other in others:
            bench.show_peer("js.c traced", other, plain)


def sampling(bench: Bench) -> None:
    """churn.c on glibc, at 512KiB against lean_sampler.c, at the default rate, and with the library idle"""
    work = programs.churn(10_000_000)
    plain, ours, default = work.alone(), work.recorded("--rate=512KiB", name="spall-alloc at 512KiB"), work.recorded()
    idle = work.alone("loaded, not recording", LIBRARY)
    lean = work.alone("lean_sampler.c", programs.preload("lean_sampler", "-fno-builtin"))
    bench.judge_close_race("churn.c on glibc, 10 million pairs", [plain, ours, lean, default, idle], 12,
                           [("churn.c at 512KiB: spall-alloc / lean_sampler.c", ours, lean, 1.03),
                            ("churn.c at 512KiB: spall-alloc / glibc", ours, plain, 1.12),
                            ("churn.c: loaded, not recording / glibc", idle, plain, 1.05)])
    bench.show("churn.c at the default rate: spall-alloc / glibc", default.over(plain), 3)


def jemalloc(bench: Bench) -> None:
    """churn.c on jemalloc at 512KiB, against jemalloc's own profiler"""
    maps = run_in(bench.folder, COMMAND, "run", "--no-export", "--allocator=jemalloc", "--", "cat", "/proc/self/maps")
    require(JEMALLOC in maps.output, "--allocator=jemalloc did not load jemalloc")
    work = programs.churn(10_000_000)
    plain, ours = work.alone("jemalloc", JEMALLOC), work.recorded("--rate=512KiB", "--allocator=jemalloc")
    theirs = work.under("jemalloc's profiler", [], work.jemalloc_sampled,
                        {"LD_PRELOAD": JEMALLOC, "MALLOC_CONF": "prof:true,prof_final:true,prof_accum:true"})
    bench.judge_close_race("churn.c on jemalloc at 512KiB, 10 million pairs", [plain, ours, theirs], 12,
                           [("churn.c at 512KiB: spall-alloc / jemalloc's profiler", ours, theirs, 0.95)])
    for contender in (ours, theirs):
        bench.show_peer("churn.c at 512KiB", contender, plain)


def real_programs(bench: Bench) -> None:
    """js.c, load.sql and objects.py at the default rate, and under heaptrack"""
    for name, work in programs.real(bench):
        plain, ours, heaptrack = work.alone(), work.recorded(), work.heaptrack()
        bench.judge_close_race(f"{name} at the default rate", [plain, ours, heaptrack], 12,
                               [(f"{name}: spall-alloc / unprofiled", ours, plain, 1.03)])
        bench.show_peer(name, heaptrack, plain)


def everything(bench: Bench) -> None:
    """churn.c at rate 1 on 1 and 2 threads, against heaptrack"""
    for threads, target in ((1, 4.5), (2, 10)):
        work, label = programs.churn(2_000_000 // threads, threads), f"churn.c at rate 1, {threads_text(threads)}"
        ours, heaptrack = work.recorded("--rate=1"), replace(work.heaptrack(), is_slow=False)
        bench.race(f"{label}, 2 million pairs in all", [ours, heaptrack], 6)
        bench.at_least(f"{label}: heaptrack / spall-alloc", heaptrack.over(ours), target)


def startup(bench: Bench) -> None:
    """the time added to `true`"""
    work = Work(["/bin/true"])
    plain, ours, heaptrack = work.alone(), work.recorded(), work.heaptrack()
    exporting = work.under("spall-alloc, with the export", [COMMAND, "run", "--"], wrote_timeline)
    bench.race("true", [plain, ours, exporting, heaptrack], 60)

    def added_ms(contender: Contender) -> Figure:
        return median_of(1000 * (seconds - plain.seconds[turn]) for turn, seconds in contender.seconds.items())
    bench.at_most("true: added by spall-alloc", added_ms(ours), 5, 2, " ms")
    for other in (exporting, heaptrack):
        if other.seconds:
            bench.show(f"true: added by {other.name}", added_ms(other), 1, " ms")


def wrote_timeline(outcome: Outcome) -> str:
    require(outcome.size("*.spall"), "no timeline")
    return ""


def added_kib(bench: Bench, work: Work, *flags: str) -> list[int]:
    """The growth of the program's peak resident size, which counts the pages of our files too."""
    def peak(outcome: Outcome) -> str:
        found = re.search(r"VmHWM:\s*(\d+) kB", outcome.errors)
        peaks.append(int(found[1]) if found else 0)
        require(found, "no peak was printed")
        return ""
    peaks: list[int] = []
    ours = work.counted(bench.folder).recorded(*flags)
    for _ in range(bench.rounds or 6):
        work.under("unprofiled", [], peak).run_once(bench.folder)
        peak(ours.run_once(bench.folder))
    return [recorded - plain for plain, recorded in zip(peaks[::2], peaks[1::2])]


def memory(bench: Bench) -> None:
    """the memory added to a program that is traced and sampled"""
    one, many = added_kib(bench, programs.crowd(1)), added_kib(bench, programs.crowd(33))
    bench.at_most("memory added, with 1 thread (4 MiB and its 512 KiB)", median_of(kib / 1024 for kib in one),
                  4.5, 2, " MiB")
    bench.at_most("memory added by each of 32 more threads", median_of((b - a) / 32 for a, b in zip(one, many)),
                  512, 0, " KiB")
    live = added_kib(bench, programs.crowd(1, 1_000_000), "--rate=1")
    bench.show("memory added by each of a million live samples",
               median_of((b - a) * 1024 / 1e6 for a, b in zip(one, live)), 0, " bytes")
