"""Captures that are cut, corrupted, from another version, or from an earlier release."""
import random
import shutil
import struct

import pytest
from harness import COMMAND, ROOT, TRACE, Recording
from messages import EMPTY

BLOCK = struct.Struct("<IIII")
CHUNK = 2


def chunks_of(data):
    """The start and end of each chunk."""
    at = 4096
    while at < len(data):
        magic, kind, size, length = BLOCK.unpack_from(data, at)
        if magic and kind == CHUNK:
            yield at, at + 88 + length
        at += size if magic else 8


@pytest.fixture
def intact(lab):
    recording = lab.record(lab.build("allocator.c", TRACE), "keeps_errno", flags=["--max-size=1900KiB"])
    assert recording.info["complete"]
    return recording


def read_damaged(lab):
    recording = Recording(lab, "out")
    assert not recording.info["complete"] and ("damaged" in recording.warnings or "truncated" in recording.warnings)
    assert "warning" in recording.export().stderr
    assert set(recording.timeline.places(9001)) <= {"main > keeps_errno", ""}
    return len(recording.timeline.sized(9001))


def test_cut_at_any_length(lab, intact):
    (image,) = intact.capture.glob("*.image")
    data, rng = image.read_bytes(), random.Random(1)
    chunks = list(chunks_of(data))
    per_chunk = 30000 / (len(chunks) + 1)
    for length in [0, 7, 500, 4096, 5000, len(data) - 1, chunks[3][1], *(rng.randrange(len(data)) for _ in range(6))]:
        image.write_bytes(data[:length])
        whole_chunks = sum(end <= length for _, end in chunks)
        assert 0.8 * whole_chunks * per_chunk <= read_damaged(lab) <= 1.2 * (whole_chunks + 1) * per_chunk


def test_flipped_bytes(lab, intact):
    (image,) = intact.capture.glob("*.image")
    data, rng = image.read_bytes(), random.Random(2)
    chunks = list(chunks_of(data))
    for at in [0, 9, 30, 333, 3000, 4100, 4200, chunks[2][0] + 9, *(rng.randrange(len(data)) for _ in range(6))]:
        image.write_bytes(data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1:])
        assert 30000 * (1 - 1.3 / len(chunks)) <= read_damaged(lab) <= 30000


def test_damage_to_a_chunk_needs_no_export_to_be_found(lab):
    recording = lab.record(lab.build("allocator.c", TRACE), "keeps_errno", flags=["--no-export"])
    (image,) = recording.capture.glob("*.image")
    data = bytearray(image.read_bytes())
    data[next(chunks_of(data))[1] - 5] ^= 1
    image.write_bytes(data)
    assert 28000 < read_damaged(lab) < 30000


def test_an_empty_image_is_a_loss_only_if_it_had_started(lab):
    capture = lab.record("true", flags=["--no-export"], expect=EMPTY).capture
    (image,) = capture.glob("*.image")
    (capture / "1-0.image").touch()
    assert lab.json("info", capture)["complete"]
    image.write_bytes(b"")
    assert "files of 1 of the capture's processes are missing" in str(lab.json("info", capture)["warnings"])


@pytest.mark.parametrize("name", ["manifest", "names"])
@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:-20] + b"?" + data[-19:]], ids=["cut", "flipped"])
def test_damage_to_the_other_files(lab, intact, name, damage):
    path = intact.capture / name
    path.write_bytes(damage(path.read_bytes()))
    assert read_damaged(lab) == 30000


def test_a_missing_image(lab):
    recording = lab.record("sh", "-c", "/bin/true; exit 0", flags=["--no-export"])
    max(recording.capture.glob("*.image"), key=lambda path: path.stat().st_mtime_ns).unlink()
    assert not recording.info["complete"] and "missing" in recording.warnings


@pytest.mark.parametrize("pattern", ["manifest", "*.image"])
def test_a_newer_format(lab, intact, pattern):
    (path,) = intact.capture.glob(pattern)
    data = path.read_bytes()
    path.write_bytes(data[:8] + struct.pack("<IIQ", 3, 700, 12345) + data[24:])
    result = lab.run(COMMAND, "info", "out.capture")
    assert result.returncode == 2 and "format version 3, which is newer" in result.stderr


def test_format_1_still_opens_whole(lab):
    shutil.copytree(ROOT / "tests/fixtures/version-1.capture", lab.folder / "out.capture")
    recording = Recording(lab, "out")
    assert recording.info["complete"] and recording.info["warnings"] == [] and recording.info["format_version"] == 1
    assert recording.info["total"] == {
        "calls": 948, "samples": 1022, "frees": 863, "count": 1022, "bytes": 57815, "exact": True}
    recording.export()
    assert recording.timeline.places(40)["main > frame > simulate > spawn_particles"] == 800
    assert recording.timeline.sized(128)[0].fields["site"] == "log_score (game_loop.c:65)"


def test_format_2_still_opens_whole(lab):
    """Made from programs/format_2.c. It has short samples, a wait, patches and a leak scan."""
    shutil.copytree(ROOT / "tests/fixtures/version-2.capture", lab.folder / "out.capture")
    recording = Recording(lab, "out")
    assert recording.info["complete"] and recording.info["warnings"] == [] and recording.info["format_version"] == 2
    assert recording.info["total"] == {"calls": 3, "samples": 1500, "frees": 750, "count": 1500, "bytes": 87748, "exact": True}
    (lost,) = lab.json("report", "out.capture", "--metric=lost")["rows"]
    assert (lost["name"], lost["type"], lost["directly"]["count"], lost["indirectly"]["count"]) == ("fill", "node", 1, 49)
    holder = lab.json("report", "out.capture", "--metric=live", "--by=holder")["rows"][0]
    assert (holder["name"], holder["count"]) == ("kept", 700)
    assert lab.json("calls", "out.capture", "--slowest=nap")["rows"][0]["wait_ns"] > 19_000_000
    recording.export()
    assert recording.timeline.places(16) == {"fill": 750}


def test_a_ring_of_format_1_still_opens(lab):
    """Made from control.c, with a pause, --mute, and a separate sample stream."""
    shutil.copytree(ROOT / "tests/fixtures/version-1-ring.capture", lab.folder / "out.capture")
    recording = Recording(lab, "out")
    assert "damaged" not in recording.warnings and "ring" in recording.warnings and "paused" in recording.warnings
    report = lab.json("report", "out.capture", "--metric=live")
    assert [(row["name"], row["bytes"]) for row in report["rows"]] == [("keep", 25 * 1001)] and report["muted"] == ["churn_once"]
    assert (report["pools"][0]["total"]["bytes"], report["mappings"]["total"]["bytes"]) == (55, 2 * 65536)
    assert report["memory"]["last"]["rss"] > 1 << 20
    recording.export()
    assert recording.timeline.places(1004) == {"main > serve > serving > manual > obey > churn": 7}
