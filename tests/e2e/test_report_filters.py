"""The filters of `report` that name one row of another grouping. tests/browser compares them with the viewer's."""
import json

import pytest
from harness import COMMAND, LINK, TRACE


@pytest.fixture
def report(lab):
    capture = lab.record(lab.build("viewed.c", TRACE, *LINK), 100, flags=["--no-export"]).capture
    return lambda *words: lab.run(COMMAND, "report", capture, *words)


def test_each_filter_keeps_the_blocks_of_its_row(report):
    def figures(*words):
        return json.loads(report("--json", *words).stdout)

    (scratch,) = [row for row in figures()["rows"] if row["name"] == "scratch"]
    place = f"viewed.c:{scratch['line']}"
    for site in ["scratch", place, f"scratch {place}", f"{scratch['path']}:{scratch['line']}"]:
        assert figures("--site", site)["total"]["count"] == 500
    assert figures("--size=777777")["total"]["count"] == 1
    for row in figures("--by=process")["rows"]:
        for process in [row["name"], row["name"].split("(")[1][:-1]]:
            assert figures("--process", process)["total"]["bytes"] == row["bytes"]
    for flag, size in [("--pool=arena", 800), ("--memory=custom", 4096)]:
        assert figures(flag)["total"]["bytes"] == size
    (root,) = figures("--site=scratch", "--tree", "--invert")["rows"]
    assert [root["name"], root["children"][0]["name"]] == ["scratch", "work"]


def test_a_filter_that_is_wrong_says_so(report):
    for words, cause in [(["--invert"], "is for --tree"), (["--size=big"], "big"), (["--memory=stack"], "stack"),
                         (["--pool=arena", "--memory=heap"], "not both")]:
        result = report(*words)
        assert result.returncode == 2 and cause in result.stderr
    for flag in ["--site=scratc", "--pool=none", "--process=none", "--size=1"]:
        assert "no sample matches" in report(flag).stdout
