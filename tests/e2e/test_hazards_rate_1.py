"""At rate 1 a repeated stack is recognised without unwinding, and its blocks are kept in shadow memory."""
import re
from collections import Counter

from control import Server, counts
from harness import COMMAND, LINK, WORKLOADS, Recording
from messages import RING


def folded(lab, name, metric):
    text = lab.ok(COMMAND, "export", f"{name}.capture", "--format=folded", f"--metric={metric}", "-o", "-").stdout
    return [line.rsplit(" ", 1) for line in text.splitlines()]


def bytes_by_chain(lab, metric):
    totals = Counter()
    for stack, size in folded(lab, "out", metric):
        totals["".join(re.findall(r"step_\d;", stack + ";"))] += int(size)
    del totals[""]
    return totals


def test_every_block_has_its_own_stack_and_its_free(lab, setup):
    flags = ["-fno-omit-frame-pointer"] * (setup.way_in == "linked")
    program = lab.build("paths.c", *setup.libraries, *flags, compiler=setup.compiler)
    rows = [line.split() for line in lab.record(program, flags=["--no-export"]).process.stdout.splitlines()]
    assert len(rows) > 3000
    assert bytes_by_chain(lab, "allocated") == {chain: int(allocated) for chain, allocated, _ in rows}
    assert bytes_by_chain(lab, "live") == {chain: int(live) for chain, _, live in rows if int(live)}


def test_a_real_program_has_the_stacks_that_unwinding_gives(lab):
    """Under a ring, every sample is unwound."""
    script = (WORKLOADS / "load.sql").read_text().replace("00000", "0000")
    numbered = lab.record("sqlite3", input=script, flags=["--no-export"], name="numbered")
    unwound = lab.record("sqlite3", input=script, flags=["--no-export", "--ring=256MiB"], name="unwound", allow=RING)
    assert numbered.info["total"] == unwound.info["total"] and numbered.info["total"]["samples"] > 10000
    assert sorted(folded(lab, "numbered", "allocated")) == sorted(folded(lab, "unwound", "allocated"))


def test_blocks_are_freed_after_the_rate_has_changed(lab):
    server = Server(lab, "--no-export")
    server.do("keep 5000 333")
    server.ctl("rate", "1GiB")
    server.do("free 1000 0")
    server.ctl("stop")
    server.do("free 1000 0")
    server.end(allow=["paused"])
    assert counts(lab, "live") == {333: 3000}


def test_a_second_recording_does_not_free_the_blocks_of_the_first(lab):
    source = lab.folder / "twice.c"
    source.write_text("""
        #include <spall_native_auto.h>
        #include <stdlib.h>
        static void *volatile blocks[2][5000];
        int main(void) {
            for (int round = 0; round < 2; round++) {
                spall_auto_init(round ? "second.spall" : "first.spall");
                for (int i = 0; i < 5000; i++) {
                    if (i % 2)
                        free(blocks[!round][i]);
                    blocks[round][i] = malloc(333);
                }
                for (int i = 0; i < 1000; i += 2)
                    free(blocks[round][i]);
                spall_auto_quit();
            }
        }""")
    lab.ok(lab.build(source, *LINK), env={"SPALL_ALLOC_RATE": 1, "SPALL_ALLOC_EXPORT": 0}, allow=["spall_auto_init"])
    assert counts(lab, "live", "second") == {333: 4500}
    assert Recording(lab, "second").info["total"]["frees"] == 500
