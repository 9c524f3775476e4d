"""Exports stay within what their readers accept, and file names choose the format that they promise."""
import gzip
import json
import re
import subprocess
import time
from collections import Counter

import pytest
from harness import COMMAND, ROOT, TRACE, wait_until
from stand_in import serve
from test_fleets import message, packed


class Profile:
    def __init__(self, compressed):
        data = gzip.decompress(compressed)
        top = message(data)
        self.size, self.duration_ns, strings = len(data), top[10][0], [text.decode() for text in top[6]]
        names = {function[1][0]: strings[function[2][0]] for function in map(message, top.get(5, []))}
        functions = {location[1][0]: names[message(location[4][0])[1][0]] for location in map(message, top.get(4, []))}
        self.samples = [message(sample) for sample in top.get(2, [])]
        self.values = [packed(sample[2][0]) for sample in self.samples]
        self.totals = [sum(column) for column in zip(*self.values)]
        self.stack = lambda index: [functions[location] for location in packed(self.samples[index][1][0])]
        self.types = {strings[message(sample[3][0])[2][0]] for sample in self.samples}
        self.comments = [strings[index] for index in packed(top.get(13, [b""])[0])]


def export_pprof(lab, *flags):
    stderr = lab.ok(COMMAND, "export", "out.capture", "-o", "x.pb.gz", *flags).stderr
    return Profile((lab.folder / "x.pb.gz").read_bytes()), "".join(re.findall("note: merged.*", stderr))


def record(lab, scenario, *flags):
    return lab.record(lab.build("many_stacks.c", *flags), scenario, flags=["--no-export"])


def test_arrays_of_many_lengths_are_one_pprof_sample(lab):
    record(lab, "lengths")
    profile, note = export_pprof(lab)
    assert profile.values == [[17000, 16 * 17000 * 17001 // 2, 0, 0]] and profile.types == {"point[]"}
    assert "lengths in 17,000 array types" in note and "sizes" in note and "callers" not in note
    assert any("lengths in 17,000" in comment for comment in profile.comments)
    whole, note = export_pprof(lab, "--max-samples=0")
    assert (len(whole.types), whole.totals, note) == (17000, profile.totals, "")


@pytest.mark.parametrize("scenario, count, depth", [("stacks", 1 << 14, 15), ("deep_stacks", 1 << 13, 615)])
def test_the_smallest_stacks_lose_their_callers(lab, scenario, count, depth):
    record(lab, scenario, "-O0")
    profile, note = export_pprof(lab)
    assert 3000 < len(profile.samples) <= 16000 and profile.size <= 4 << 20 and "callers" in note
    assert profile.totals == [count, 24 * (count - 1) + 1_000_000] * 2
    assert len(profile.stack(profile.values.index([1, 1_000_000] * 2))) > depth
    assert profile.stack(profile.values.index(max(profile.values))) == ["branch", "[merged callers]"]


@pytest.mark.parametrize("limit", [1, 2, 3, 1000])
def test_any_limit_on_samples_keeps_the_totals(lab, limit):
    lab.record(lab.build("names.c"), flags=["--no-export"])
    profile, note = export_pprof(lab, f"--max-samples={limit}")
    assert len(profile.samples) <= limit and profile.totals == [5, 50015, 0, 0] and bool(note) == (limit < 5)


def test_chrome_stays_within_the_depth_of_perfetto(lab):
    record(lab, "recursion", TRACE)

    def depths(*flags):
        result = lab.ok(COMMAND, "export", "out.capture", "--format=chrome", "-o", "-", *flags)
        depth, of_size = 0, {}
        for event in json.loads(result.stdout)["traceEvents"]:
            depth += {"B": 1, "E": -1}.get(event["ph"], 0)
            if event["ph"] == "i":
                of_size[event["args"]["size"]] = depth
        assert depth == 0
        return of_size, result.stderr
    of_size, stderr = depths()
    assert of_size == {1000 + left: min(602 - left, 511) for left in range(601)}
    assert re.search(r"left out 9\d spans nested more than 511 deep", stderr)
    assert depths("--max-depth=0") == ({1000 + left: 602 - left for left in range(601)}, "")


def test_the_name_chooses_the_format(lab):
    lab.record(lab.build("names.c"))
    for name, start in {"a.JSON": b'{"trace', "a.Pb.GZ": b"\x1f\x8b", "a.PPROF": b"\x1f\x8b", "a.Csv": b"time_ns",
                        "a.FOLDED": b"_start", "a.SPALL": b"\x0d\xf0", "plain": b"\x0d\xf0"}.items():
        lab.ok(COMMAND, "export", "out.capture", "-o", name)
        assert (lab.folder / name).read_bytes().startswith(start), name
    for name, advice in {"b.html": "spall-alloc view", "b.SVG": "flame graph", "b.txt": "spall-alloc report",
                         "b.json.gz": "compress", "b.xlsx": ".csv"}.items():
        result = lab.run(COMMAND, "export", "out.capture", "-o", name)
        assert result.returncode == 2 and advice in result.stderr and not (lab.folder / name).exists()
    lab.ok(COMMAND, "export", "out.capture", "-o", "b.txt", "--format=Folded")
    assert (lab.folder / "b.txt").read_bytes() == (lab.folder / "a.FOLDED").read_bytes()


def test_a_timeline_in_capitals_has_its_capture(lab):
    lab.ok(COMMAND, "run", "--rate=1", "-o", "APP.SPALL", "--", lab.build("names.c"), expect=())
    assert sorted(path.name for path in lab.folder.iterdir()) == ["APP.SPALL", "APP.capture"]
    assert lab.json("report", "APP.SPALL")["total"]["count"] == 5


class UploadLoop:
    """The loop of docs/fleets.md, which waits for a line of input in place of its sleep."""

    def __init__(self, lab, url, longest="$longest"):
        script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/fleets.md").read_text(), re.DOTALL)[1]
        settings, rest = script.replace("http://127.0.0.1:4040", url).split("\n", 1)
        script = f'sleep() {{ echo; read -r _; }}; PATH={COMMAND.parent}:$PATH; {settings}; longest={longest}\n{rest}'
        self.process = lab.start("sh", "-c", script, stdin=subprocess.PIPE, env={"no_proxy": "*"})
        self.process.stdout.readline()

    def step(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        self.process.stdout.readline()


def test_the_upload_loop_recovers(lab):
    program = lab.start(COMMAND, "run", "--rate=1", "--no-export", "-o", "app", "--", lab.build("service.c"),
                        stdin=subprocess.PIPE)
    statuses, uploads = [422, 503, 200, 200], []

    def answer(_, body):
        uploads.append(Profile(body))
        return statuses.pop(0), b"the reason"

    def work(command):
        program.stdin.write(command)
        program.stdin.flush()
        program.stdout.readline()
        done_ns = time.monotonic_ns() - lab.json("info", "app.capture")["origin_ns"]
        wait_until(lambda: time.sleep(0.25) or lab.json("info", "app.capture")["settled_ns"] > done_ns)

    with serve(answer) as url:
        loop = UploadLoop(lab, url)
        for command in "hs":
            work(command)
            loop.step()
        lab.finish(program, "ss")
        loop.step()
        stderr = loop.process.communicate()[1]
        late = UploadLoop(lab, url, longest=1_000_000)
        late.step()
    assert [upload.totals[:2] for upload in uploads[:3]] == [[200, 200_000], [200, 12_800], [600, 38_400]]
    assert Counter(re.findall(r"(?m)^(refused|not sent yet):", stderr)) == {"refused": 1, "not sent yet": 1}
    assert "the reason" in stderr
    assert uploads[3].duration_ns == 1_000_000 and "too old to send" in late.process.communicate()[1]
