"""The view command. What its page does is tested in a browser, by tests/browser."""
import base64
import json
import re
import shutil
import stat
import zlib
from pathlib import Path

import pytest
from harness import COMMAND, LINK, ROOT, TRACE, wait_until

NO_DISPLAY = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""}


def facts_of(page):
    (payload,) = re.findall(r'octet-stream">([\w+/=]*)</script>', page)
    return json.loads(zlib.decompress(base64.b64decode(payload)).partition(b"\n")[0])


@pytest.fixture
def recording(lab):
    return lab.record(lab.build("viewed.c", TRACE, *LINK), 10, flags=["--no-export"])


@pytest.fixture
def browser(lab):
    """A fake browser: a script that writes its arguments to a file."""
    script = lab.folder / "xdg-open"
    script.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > part && /bin/mv part opened\n')
    script.chmod(0o755)
    return script


def opened(lab):
    wait_until((lab.folder / "opened").exists)
    words = (lab.folder / "opened").read_text().splitlines()
    (lab.folder / "opened").unlink()
    return words


def test_a_page_is_one_private_file_with_no_name_in_its_markup(lab, recording, browser):
    result = lab.ok(COMMAND, "view", recording.capture, "-o", "page.html", env={"BROWSER": browser})
    page = (lab.folder / "page.html").read_text()
    assert result.stderr.endswith("wrote page.html\n") and not (lab.folder / "opened").exists()
    assert stat.S_IMODE((lab.folder / "page.html").stat().st_mode) == 0o600
    assert "onerror" not in page and "onerror" in str(facts_of(page)["types"])
    assert str(recording.capture) not in str(facts_of(page))
    assert lab.ok(COMMAND, "view", recording.capture, "-o", "-").stdout == page


def test_the_browser_is_opened_or_the_reason_is_given(lab, recording, browser):
    page = str(lab.folder / "out.capture.html")
    for env, words in [({"BROWSER": f"no-such-browser:{browser} --new"}, ["--new", page]),
                       ({"BROWSER": f"{browser} file://%s end"}, [f"file://{page}", "end"]),
                       ({"DISPLAY": ":0", "PATH": lab.folder}, [page])]:
        assert f"wrote {page}, and opened it" in lab.ok(COMMAND, "view", "out.capture/", env=NO_DISPLAY | env).stderr
        assert opened(lab) == words
    for env, reason in [({}, "there is no display"), ({"BROWSER": "no-such-browser"}, "no-such-browser is not installed"),
                        ({"DISPLAY": ":0", "PATH": "/no/such/folder"}, "xdg-open is not installed")]:
        message = lab.ok(COMMAND, "view", "out.capture", env=NO_DISPLAY | env).stderr
        assert f"wrote {page}; open it" in message and reason in message


def test_a_file_that_is_not_a_page_is_left_alone(lab, recording):
    (lab.folder / "out.capture.html").write_text("precious")
    message = lab.ok(COMMAND, "view", "out.capture", env=NO_DISPLAY | {"TMPDIR": lab.folder}).stderr
    assert facts_of(Path(re.search("wrote (.*); open it", message)[1]).read_text())["name"] == "out.capture"
    assert (lab.folder / "out.capture.html").read_text() == "precious"


def test_bad_usage(lab, recording):
    for words, cause in [([], "needs one capture"), (["out.capture", "out.capture"], "needs one capture"),
                         (["missing.capture"], "missing.capture"), (["out.capture", "-o", ""], "needs a file name"),
                         (["out.capture", "--max-size=1KiB"], "at least 256 KiB"), (["out.capture", "--max-size=big"], "big"),
                         (["out.capture", "--from=2s", "--to=1s"], "before it starts"),
                         (["out.capture", "-o", "no/page.html"], "No such file"),
                         (["out.capture", "-o", "out.capture/page.html"], "inside the capture")]:
        result = lab.run(COMMAND, "view", *words, env=NO_DISPLAY)
        assert result.returncode == 2 and cause in result.stderr and result.stderr.count("\n") == 1, result.stderr
    assert not list(lab.folder.rglob("*.html"))
    assert "after the recording's end" in lab.ok(COMMAND, "view", "out.capture", "--from=1000s", "-o", "-").stderr


def test_a_page_keeps_within_its_size(lab):
    # Its many distinct stacks take more room than the page first budgets for each sample.
    recording = lab.record(lab.build(ROOT / "bench/workloads/forest.c", TRACE, *LINK), 60000, 20000, flags=["--no-export"])
    result = lab.ok(COMMAND, "view", recording.capture, "--max-size=256KiB", "-o", "-")
    facts = facts_of(result.stdout)
    assert len(result.stdout.encode()) <= 256 << 10 and facts["columns"]["sampleSizes"] > 500
    assert facts["abridgement"] in result.stderr and "--from and --to" in result.stderr
    assert sum(function["figures"]["calls"] for function in facts["functions"] if function["kind"] == "function") == 60001


def test_a_page_keeps_its_names_once_the_binary_is_gone(lab):
    program = lab.folder / "viewed"
    shutil.copy(lab.build("viewed.c", TRACE, *LINK), program)
    recording = lab.record(program, 10, flags=["--no-export"])
    first = lab.ok(COMMAND, "view", recording.capture, "-o", "-").stdout
    program.unlink()
    assert facts_of(lab.ok(COMMAND, "view", recording.capture, "-o", "-").stdout)["sites"] == facts_of(first)["sites"]
    assert "replace" in [site["name"] for site in facts_of(first)["sites"]]


def test_a_truncated_capture_gives_a_page_that_says_so(lab):
    recording = lab.record(lab.build("viewed.c", TRACE, *LINK), 20000, flags=["--no-export"])
    image = max(recording.capture.glob("*.image"), key=lambda path: path.stat().st_size)
    image.write_bytes(image.read_bytes()[:image.stat().st_size // 2])
    result = lab.ok(COMMAND, "view", recording.capture, "-o", "-")
    facts = facts_of(result.stdout)
    assert not facts["isComplete"] and "truncated" in str(facts["warnings"]) and result.stderr.count("is truncated") == 1
