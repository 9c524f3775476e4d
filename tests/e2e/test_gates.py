"""`check` must not pass by mistake, nor fail for a loss that does not matter. Also the flags for reading a report."""
import json
import re

import pytest

from harness import COMMAND, LINK, TRACE
from messages import FILTERED, MUTING, RING

EVERYTHING = 100000 + 200000 + 1008 + 333


def record(lab, *arguments, build=(), flags=(), **options):
    return lab.record(lab.build("budgets.c", *build), *arguments, flags=["--no-export", *flags], **options)


def check(lab, *flags):
    result = lab.run(COMMAND, "check", "out.capture", *flags)
    return result.returncode, result.stdout + result.stderr


def check_json(lab, *flags):
    result = lab.run(COMMAND, "check", "out.capture", "--json", *flags)
    document = json.loads(result.stdout)
    assert document["passed"] == (result.returncode == 0)
    return document


def total(lab, *flags):
    return lab.json("report", "out.capture", *flags)["total"]["bytes"]


def test_unknown_names_are_bad_usage(lab):
    record(lab, "threads")
    for flags, hint in [("--function=wrok", "nearest are work"), ("--function=work,fill_cach", "fill_cache"),
                        ("--ignore=fill_cash", "nearest are fill_cache"), ("--function=", "names no function"),
                        ("--function=_int_malloc", "no binary"),
                        ("--thread=loder", "nearest are loader"), ("--thread=", "no such thread"),
                        ("--thread=early", "no such thread"), ("--type=Nod", "nearest are Node"),
                        ("--max-time=wrok:max:1s", "nearest are work"), ("--function=main --function=work", "twice")]:
        status, text = check(lab, "--max-bytes=1GiB", *flags.split())
        assert status == 2 and hint in text, flags


def test_our_own_private_names_do_not_stand_in_for_the_programs(lab):
    record(lab, build=["-Wl,--no-as-needed", *LINK])
    for flag in ["--function=exit_scan_run", "--type=cpu_frame"]:
        assert check(lab, "--max-count=0", flag)[0] == 2, flag


def test_names_that_exist_and_allocate_nothing_pass(lab):
    record(lab, "threads", build=["-Wl,--no-as-needed", "-lm"])
    for flag in ["--function=allocates_nothing", "--function=only_inlined", "--function=qsort", "--function=cbrt",
                 "--type=Unused", "--type=Unused[]", "--thread=silent"]:
        assert check(lab, "--max-count=0", flag)[0] == 0, flag
    for flag in ["--function=work", "--function=ends_in_tail_call", "--thread=loader"]:
        assert check(lab, "--max-count=0", flag)[0] == 1, flag


def test_a_type_cannot_pass_under_another_name_or_unrecognised(lab):
    record(lab)
    assert check(lab, "--max-count=0", "--type=Node")[0] == 1
    status, text = check(lab, "--max-count=0", "--type=node_t")
    assert status == 2 and "knows that type as Node" in text
    status, text = check(lab, "--max-count=0", "--type=Opaque")
    assert status == 1 and "unknown type have its size" in text


def test_a_renamed_function_is_not_found_in_the_baseline(lab):
    record(lab, name="base")
    record(lab, build=["-Dwork=do_work"])
    status, text = check(lab, "--baseline=base.capture", "--max-growth=5%", "--function=work")
    assert status == 2 and "nearest are do_work" in text


def test_growth_in_blocks(lab):
    record(lab, "blocks", 1, name="base")
    record(lab, "blocks", 1000)
    assert check(lab, "--baseline=base.capture", "--max-growth=0")[0] == 0
    (result,) = check_json(lab, "--baseline=base.capture", "--max-count-growth=50%")["checks"]
    assert (result["result"], result["baseline"], result["value"], result["limit"]) == ("failed", 4, 1003, 6)
    assert [(row["name"], row["count"]) for row in result["rows"]] == [("work", 999)]
    assert "blocks: +999, from 4 to 1,003" in lab.ok(COMMAND, "diff", "base.capture", "out.capture").stdout.splitlines()[0]
    for shape in ([], ["--by=stack"]):
        assert lab.json("report", "out.capture", *shape)["rows"][0]["bytes"] == 200000
        assert lab.json("report", "out.capture", "--sort=count", *shape)["rows"][0]["count"] == 1000
    record(lab, "blocks", 2)
    assert check(lab, "--baseline=base.capture", "--max-count-growth=25%")[0] == 0
    assert check(lab, "--baseline=base.capture", "--max-count-growth=24%")[0] == 1


def test_ignoring(lab):
    record(lab)
    assert total(lab) == EVERYTHING
    assert total(lab, "--ignore=fill_cache", "--ignore=make_*,ends_in_tail_call") == 100000
    document = check_json(lab, "--max-bytes=102000", "--ignore=fill_cache")
    assert document["passed"] and [(row["rule"], row["bytes"]) for row in document["ignored"]] == [("fill_cache", 200000)]
    for pattern, left_out in [("l_cach", 200000), ("^fill*che$", 200000), ("^cache", 0), ("fill$", 0), ("f?ll", 0),
                              ("programs/budgets.c", EVERYTHING), ("/budgets$", EVERYTHING)]:
        (lab.folder / "rules").write_text(f"leak:{pattern}\n")
        assert total(lab, "--suppressions=rules") == EVERYTHING - left_out, pattern


def test_suppressions_as_people_save_them(lab):
    record(lab)
    text = "\ufeff# Known.\r\n\r\n  leak: fill_cache \t\r\n\tleak:make_node  # until the rewrite"
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        (lab.folder / "rules").write_bytes(text.encode(encoding))
        assert total(lab, "--suppressions=rules") == 100333
    for text, message in [("# a\r\nfill_cache", "line 2: expected leak:"), ("leak:", "needs a pattern"), ("{\n", "valgrind")]:
        (lab.folder / "rules").write_bytes(text.encode())
        status, output = check(lab, "--max-bytes=1GiB", "--suppressions=rules")
        assert status == 2 and message in output
    assert check(lab, "--max-bytes=1GiB", "--suppressions=absent")[0] == 2


def test_deep_backtraces_matter_only_where_they_can_hide_the_function(lab):
    record(lab, "deep", 2000, allow="deeper than")
    assert check(lab, "--max-bytes=1MiB", "--max-peak=1MiB")[0] == 0
    assert check(lab, "--max-bytes=50", "--function=descend")[0] == 0
    assert check(lab, "--max-live=1MiB", "--function=main")[0] == 0
    status, text = check(lab, "--max-bytes=1MiB", "--function=main")
    assert status == 1 and "may hide main" in text
    assert check(lab, "--max-bytes=1MiB", "--function=main", "--allow-incomplete")[0] == 0
    assert "every allocation was recorded" in lab.ok(COMMAND, "report", "out.capture").stdout


def test_a_ring_fails_only_what_it_has_dropped(lab):
    kept_from = record(lab, "blocks", 600000, flags=["--ring=1MiB"], expect=RING).info["kept_from_ns"]
    assert kept_from > 0
    assert check(lab, "--max-bytes=1MiB")[0] == check(lab, "--max-peak=1MiB")[0] == 1
    assert check(lab, "--max-live=1MiB")[0] == 0
    assert check(lab, "--max-bytes=1MiB", "--max-peak=1MiB", f"--from={kept_from + 1}ns")[0] == 0


def test_code_without_unwind_tables_can_hide_the_function(lab):
    record(lab, build=["-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"], allow="no unwind tables")
    assert check(lab, "--max-bytes=1MiB")[0] == 0
    assert check(lab, "--max-bytes=1MiB", "--function=main")[0] == 1
    assert "note: backtraces that end at code with no unwind" in lab.ok(COMMAND, "report", "out.capture").stdout


def test_what_sees_nothing_cannot_pass(lab):
    record(lab, "fails")
    assert "exited with status 1" in check(lab, "--max-bytes=1MiB")[1]
    for window in (["--from=1000s"], ["--to=0"]):
        assert check(lab, "--max-bytes=1MiB", *window)[0] == 1
    record(lab, flags=["--paused"], allow=["paused", "is empty"])
    status, text = check(lab, "--max-bytes=1MiB", "--allow-incomplete")
    assert status == 1 and "nothing to judge" in text


def test_limits_on_time(lab):
    record(lab, "slow", 20000, build=[TRACE])
    for statistic in ("median", "p99", "max"):
        assert check(lab, f"--max-time=pause_for:{statistic}:10min")[0] == 0
    slow, quick = check_json(lab, "--max-time=pause_for:max:10ms", "--max-time=work:median:10min")["checks"]
    assert (slow["result"], slow["limit"], slow["calls"], quick["result"]) == ("failed", 10**7, 1, "ok")
    assert slow["value"] > 19 * 10**6
    status, text = check(lab, "--max-time=work,descend:max:10min")
    assert status == 1 and "no call of descend was timed" in text
    for bad in ("work", "work:1s", "work:mean:1s", "work:max:soon", ":max:1s"):
        assert check(lab, f"--max-time={bad}")[0] == 2


def test_trace_of_a_function_that_ends_in_a_library_cannot_pass(lab):
    record(lab, "tail", 20000, flags=["--trace=ends_by_pausing,work"])
    status, text = check(lab, "--max-time=ends_by_pausing:max:10min")
    assert status == 1 and "can end with a jump to usleep" in text
    assert check(lab, "--max-time=work:max:10min")[0] == 0
    record(lab, "tail", 20000, flags=["--trace=ends_by_pausing,usleep@*"], env={"LD_BIND_NOW": 1})
    status, text = check(lab, "--max-time=ends_by_pausing:max:10ms")
    assert status == 1 and "over by" in text and "jump" not in text


@pytest.mark.parametrize("flag, message", [("--mute", MUTING), ("--max-depth=2", FILTERED), ("--only=main", FILTERED)])
def test_calls_that_were_left_out_cannot_pass(lab, flag, message):
    record(lab, "hot", 20000, build=[TRACE], flags=[flag], expect=message)
    assert check(lab, "--max-bytes=1MiB")[0] == 0
    status, text = check(lab, "--max-time=allocates_nothing,only_inlined:max:10min")
    assert status == 1 and "cannot pass" in text


def test_diff_of_calls(lab):
    record(lab, "hot", 10, build=[TRACE], name="base")
    record(lab, "slow", 20000, build=[TRACE])
    rows = {row["name"]: row for row in lab.json("diff", "base.capture", "out.capture", "--calls")["rows"]}
    assert rows["pause_for"]["self_ns"] > 19 * 10**6 and rows["pause_for"]["old_median_ns"] is None
    assert [rows["allocates_nothing"][key] for key in ("old_calls", "new_calls", "calls")] == [11, 1, -10]
    assert "calls: -19, from" in lab.ok(COMMAND, "diff", "base.capture", "out.capture", "--calls").stdout
    record(lab)
    assert lab.run(COMMAND, "diff", "base.capture", "out.capture", "--calls").returncode == 2


def test_stacks_reach_main_and_stop_there(lab):
    record(lab, "deep", 40)

    def stack(*flags):
        (row,) = lab.json("report", "out.capture", "--by=stack", "--function=descend", *flags)["rows"]
        return [frame["name"] for frame in row["stack"]]

    assert stack() == stack("--depth=0") == ["descend"] * 41 + ["main"]
    assert stack("--depth=3") == ["descend"] * 3
    assert stack("--no-fold")[-1] == "_start"
    for flags, frames in [([], 25), (["--depth=0"], 41), (["--depth=30"], 30)]:
        text = lab.ok(COMMAND, "report", "out.capture", "--by=stack", "--function=descend", *flags).stdout
        assert text.count("descend  budgets.c") == frames and ("< main" in text) == (frames != 30) and "start" not in text
    (root,) = lab.json("report", "out.capture", "--tree", "--depth=1")["rows"]
    assert (root["name"], root["children"]) == ("main", [])


def test_diff_by_stack(lab):
    record(lab, "deep", 1, name="base")
    record(lab, "deep", 2, build=["-no-pie"])
    rows = lab.json("diff", "base.capture", "out.capture", "--by=stack")["rows"]
    assert {row["name"]: row["bytes"] for row in rows} == {"descend < descend < main": -50,
                                                           "descend < descend < descend < main": 50}
    assert lab.json("diff", "base.capture", "out.capture", "--by=stack", "--depth=2")["rows"] == []


def test_live_above_the_peak_is_explained(lab):
    record(lab, "children")
    assert re.search("above the peak .* 3 processes", lab.ok(COMMAND, "report", "out.capture").stdout)
    record(lab)
    assert "note:" not in lab.ok(COMMAND, "report", "out.capture").stdout
