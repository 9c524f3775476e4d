"""report, diff and check."""
import os
import pty
import re

import pytest
from harness import COMMAND, LINK, TRACE, WORKLOADS


def record_phases(lab, *flags, name="out", rate=1, seed=1):
    return lab.record(lab.build("phases.c", *LINK, *flags), name=name, rate=rate, flags=[f"--seed={seed}"])


def rows(lab, *flags, captures=("out.spall",)):
    """Bytes and count by name, without what libc allocates for a thread."""
    document = lab.json("report", *captures, *flags)
    assert document["schema"] == 1 and document["complete"]
    assert "--tree" in flags or sum(row["bytes"] for row in document["rows"]) == document["total"]["bytes"]
    found = {}
    for row in document["rows"]:
        assert row["bytes_ci"] == [row["bytes"]] * 2 and row["count_ci"] == [row["count"]] * 2 == [row["samples"]] * 2
        if not re.search("dtv|tls|ld-linux|^calloc$", row["name"]):
            found[row["name"]] = row["bytes"], row["count"]
    return found


def window(recording, first, last):
    return f"--from={recording.timeline.named(first)[0].begin}ns", f"--to={recording.timeline.named(last)[0].end}ns"


def test_metrics(lab):
    recording = record_phases(lab)
    nodes, temporary, spike, churn = {"leak_nodes": (1920, 30)}, {"obtain": (7000, 1)}, {"spike": (10**6, 100)}, {
        "try_malloc": (100000, 1000)}
    assert rows(lab) == nodes | temporary | spike | churn
    assert rows(lab, "--metric=live") == nodes
    assert rows(lab, "--metric=peak") == nodes | temporary | spike
    lifetimes = lab.ok(COMMAND, "export", "out.spall", "--format=csv", "-o", "-", "--function=try_malloc").stdout
    short = sum(int(line.split(",")[10]) < 10**6 for line in lifetimes.splitlines()[1:])
    assert short > 900 and rows(lab, "--metric=churn") == {"try_malloc": (100 * short, short)}
    assert rows(lab, "--metric=churn", "--lifetime=1min") == temporary | spike | churn
    assert lab.json("report", "out.spall")["peak_ns"] == recording.timeline.sized(10000)[-1].begin


def test_windows(lab):
    recording = record_phases(lab)
    assert rows(lab, *window(recording, "second", "second")) == {"leak_nodes": (1280, 20), "spike": (10**6, 100)}
    assert rows(lab, "--metric=live", *window(recording, "second", "second")) == {"leak_nodes": (1280, 20)}
    assert rows(lab, "--metric=live", *window(recording, "first", "second")) == {"leak_nodes": (1920, 30), "obtain": (7000, 1)}
    assert rows(lab, "--metric=peak", *window(recording, "third", "third")) == {"leak_nodes": (1920, 30), "obtain": (7000, 1)}
    assert rows(lab, "--metric=peak", *window(recording, "first", "first")) == {"leak_nodes": (640, 10), "obtain": (7000, 1)}
    assert "after the recording's end" in lab.json("report", "out.spall", "--from=1h")["warnings"][0]


@pytest.mark.parametrize("metric", ["allocated", "live", "peak", "churn"])
def test_every_grouping_adds_up_as_a_list_and_as_a_tree(lab, metric):
    record_phases(lab)
    total = lab.json("report", "out.spall", "--metric", metric)["total"]["bytes"]
    for grouping in ("site", "stack", "type", "size", "thread", "process"):
        for shape in ([], ["--tree"]):
            found = lab.json("report", "out.spall", "--metric", metric, "--by", grouping, *shape)["rows"]
            assert sum(row["bytes"] for row in found) == total > 0
            assert not shape or all(sum(child["bytes"] for child in row["children"]) == row["bytes"] for row in found)
            assert metric in lab.ok(COMMAND, "report", "out.spall", "--metric", metric, "--by", grouping, *shape).stdout


def test_groupings_and_filters(lab):
    recording = record_phases(lab)
    loader = recording.timeline.sized(10000)[0].tid
    assert rows(lab, "--by=type")["Node"] == (1920, 30)
    assert rows(lab, "--by=size")["10000"] == (10**6, 100)
    assert rows(lab, "--by=thread")[f"=loader ({loader})"] == (10**6, 100)
    stacks = lab.json("report", "out.spall", "--by=stack", "--type=Node")["rows"]
    assert [(row["count"], row["stack"][1]["name"]) for row in stacks] == [(20, "main"), (10, "main")]
    assert rows(lab, "--thread=*load*") == rows(lab, f"--thread={loader}") == rows(lab, "--function=xmalloc") == {
        "spike": (10**6, 100)}
    assert list(rows(lab, "--top=0"))[:2] == ["spike", "try_malloc"]
    assert len(lab.json("report", "out.spall", "--top=1")["rows"]) == 1
    assert "no sample matches" in lab.json("report", "out.spall", "--type=Nod")["warnings"][0]


def test_custom_blocks_are_kept_apart(lab):
    record_phases(lab)
    document = lab.json("report", "out.spall", "--by=type")
    assert [(row["name"], row["bytes"]) for row in document["custom"]["rows"]] == [('+Pooled "cell"', 256)]
    # With glibc's debug symbols, a thread's vector of TLS blocks has a type too.
    assert {row["name"] for row in document["rows"] if not row["name"].startswith("dtv[")} - {"unknown"} == {"Node"}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_wrappers_fold_into_their_callers(lab, compiler, level):
    lab.record(lab.build("phases.c", level, *LINK, compiler=compiler))
    assert set(rows(lab)) == {"spike", "try_malloc", "obtain", "leak_nodes"}
    assert set(rows(lab, "--alloc-fn=obtain", "--no-fold")) == {"xmalloc", "try_malloc", "main", "leak_nodes"}
    lab.record(lab.build("containers.cpp", level, compiler=compiler))
    found = lab.json("report", "out.spall", "--function=fill_containers")["rows"]
    assert {(row["name"], row["file"]) for row in found} == {("fill_containers()", "containers.cpp")}
    assert {row["line"]: row["count"] for row in found} == {13: 8, 14: 200, 15: 100}


def test_many_captures_are_summed(lab):
    record_phases(lab, name="a")
    record_phases(lab, "-DEXTRA=500", name="b")
    assert rows(lab, captures=["a.capture", "b.spall", "b.capture"])["try_malloc"] == (250000, 2500)
    assert rows(lab, "--metric=peak", captures=["a.capture", "b.capture"])["spike"] == (2 * 10**6, 200)


def test_a_process_that_has_ended_is_not_in_a_later_peak(lab):
    program = lab.build("phases.c", *LINK)
    lab.record("sh", "-c", f"{program}; {program}; true")
    assert rows(lab, "--metric=peak", "--type=Node") == {"leak_nodes": (1920, 30)}
    assert rows(lab, "--metric=live", "--type=Node") == {"leak_nodes": (3840, 60)}


def test_text_fits_a_screen_and_marks_estimates(lab):
    record_phases(lab)
    exact = lab.ok(COMMAND, "report", "out.spall").stdout
    assert re.search(r"977 KiB +90% +100  spike  phases.c:\d+", exact) and "~" not in exact and "\033" not in exact
    lab.record("sqlite3", ":memory:", "select count(*) from generate_series(1, 20000) group by value", rate="2k")
    sampled = lab.ok(COMMAND, "report", "out.spall").stdout.splitlines()
    assert len(sampled) <= 24 and re.match(r"peak, at .* ~.* to ", sampled[2])
    controller, terminal = pty.openpty()
    lab.ok(COMMAND, "report", "out.spall", "--top=1", stdout=terminal, env={"TERM": "xterm", "NO_COLOR": ""})
    assert b"\033[1m" in os.read(controller, 4096)


def test_intervals_of_totals_and_peaks_cover_the_truth(lab):
    """A steady heap is the worst case for a peak, which is then the highest of thousands of noisy estimates."""
    def totals(rate, seed):
        lab.record(lab.build(WORKLOADS / "churn.c"), 100000, rate=rate, flags=[f"--seed={seed}", "--no-export"])
        return lab.json("report", "out.capture", "--top=1", "--by=type")["totals"]
    truth, runs = totals(1, 0), [totals("32KiB", seed) for seed in range(20)]
    for metric in ("allocated", "peak", "live"):
        assert sum(run[metric]["bytes_ci"][0] <= truth[metric]["bytes"] <= run[metric]["bytes_ci"][1] for run in runs) >= 18


@pytest.mark.parametrize("command", [
    ["jq", "-n", "[range(3000) | {n: ., s: tostring}] | group_by(.n % 7) | length"],
    ["sqlite3", ":memory:", "select count(distinct printf('%x', value * 77)) from generate_series(1, 5000)"],
    ["cmake", "-E", "capabilities"]], ids=lambda command: command[0])
def test_totals_match_valgrind(lab, command):
    summary = lab.ok("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", *command).stderr.replace(",", "")
    count, size = map(int, re.search(r"usage: (\d+) allocs \d+ frees (\d+) bytes", summary).groups())
    lab.record(*command, flags=["--no-export"])
    document = lab.json("report", "out.capture", "--top=1")
    assert document["complete"]
    assert (document["total"]["count"], document["total"]["bytes"]) == pytest.approx((count, size), rel=0.01)


def test_diff_ignores_moved_lines_and_addresses(lab):
    record_phases(lab, name="old")
    record_phases(lab, "-DSHIFT", "-no-pie", name="moved")
    assert lab.json("diff", "old.spall", "moved.spall")["rows"] == []
    assert "Nothing changed." in lab.ok(COMMAND, "diff", "old.spall", "moved.spall").stdout
    record_phases(lab, "-DSHIFT", "-DEXTRA=1", name="new")
    (row,) = lab.json("diff", "old.spall", "new.spall")["rows"]
    assert (row["name"], row["bytes"], row["count"], row["old_bytes"]) == ("try_malloc", 100, 1, 100000)
    assert [(row["name"], row["bytes"]) for row in lab.json("diff", "new.spall", "old.spall", "--by=type")["rows"]] == [
        ("unknown", -100)]


def test_diff_of_stripped_builds(lab):
    record_phases(lab, "-s", name="old")
    record_phases(lab, "-s", "-DSHIFT", name="new")
    assert lab.json("diff", "old.spall", "new.spall")["rows"] == []


def test_diff_tells_change_from_noise(lab):
    record_phases(lab, name="old", rate="4k", seed=1)
    record_phases(lab, name="same", rate="4k", seed=2)
    record_phases(lab, "-DEXTRA=3000", name="more", rate="4k", seed=3)
    same = lab.json("diff", "old.spall", "same.spall")
    assert same["rows"] == [] and same["within_noise"] > 0 and not same["total"]["significant"]
    assert {row["significant"] for row in lab.json("diff", "old.spall", "same.spall", "--all")["rows"]} == {False}
    (row,) = lab.json("diff", "old.spall", "more.spall")["rows"]
    assert row["name"] == "try_malloc" and row["bytes_ci"][0] < 300000 < row["bytes_ci"][1]


def check(lab, *flags):
    result = lab.run(COMMAND, "check", "out.spall", *flags)
    return result.returncode, result.stdout


def test_check_budgets(lab):
    record_phases(lab)
    totals = lab.json("report", "out.spall")["totals"]
    for flag, value, culprit in [("--max-bytes", totals["allocated"]["bytes"], "spike"),
                                 ("--max-count", totals["allocated"]["count"], "try_malloc"),
                                 ("--max-peak", totals["peak"]["bytes"], "spike"),
                                 ("--max-live", totals["live"]["bytes"], "leak_nodes")]:
        assert check(lab, flag, value)[0] == 0
        status, text = check(lab, flag, value - 1)
        assert status == 1 and text.startswith("FAILED") and f"{culprit}  phases.c:" in text.splitlines()[2]


def test_check_growth(lab):
    record_phases(lab, name="base")
    record_phases(lab, "-DEXTRA=1000")
    assert check(lab, "--baseline=base.spall", "--max-growth=10%")[0] == 0
    assert check(lab, "--baseline=base.spall", "--max-growth=0", "--metric=peak")[0] == 0
    status, text = check(lab, "--baseline=base.spall", "--max-growth=5%")
    assert status == 1 and "+9.0%" in text and re.search(r"\+97.7 KiB .* try_malloc", text) and "spike" not in text


@pytest.mark.parametrize("rate", ["1MiB", 0, 1e-9])
def test_check_does_not_pass_on_thin_samples(lab, rate):
    record_phases(lab, rate=rate)
    status, text = check(lab, "--max-bytes=1.2MiB")
    assert status == 1 and text.startswith("UNDECIDED") and "Too few samples" in text


def test_check_does_not_pass_an_incomplete_capture(lab):
    lab.record(lab.build("shutdown.c", TRACE), "aborts", expect="SIGABRT")
    status, text = check(lab, "--max-bytes=1GiB")
    assert status == 1 and "incomplete" in text and "SIGABRT" in text
    assert check(lab, "--max-bytes=1GiB", "--allow-incomplete")[0] == 0
    for command in ("report", "calls"):
        assert not lab.json(command, "out.spall")["complete"]
