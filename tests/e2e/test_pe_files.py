"""Naming the addresses of Windows binaries. tests/windows/test_reading.py has the tests that need a recording."""
import random
import re
import shutil
import struct
import subprocess

import pytest
from harness import COMMAND, PROGRAMS, TARGET
from pe_files import MINGW, build_id, compiler, llvm_frames, our_frames, output_of, request, return_addresses

pytestmark = pytest.mark.skipif(bool(TARGET), reason="LLVM and mingw are only there for the host")
SOURCE = PROGRAMS / "pe_names.c"


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


AT_MALLOC = [("inlined", str(SOURCE), line_of("malloc(")), ("exported", str(SOURCE), line_of("    inlined();"))]


class Binary:
    """A copy in the test's folder, as it was when a capture would have recorded it."""

    def __init__(self, lab, folder):
        shutil.copytree(folder, lab.folder, dirs_exist_ok=True)
        self.lab, self.path = lab, lab.folder / "app.exe"
        self.identity, self.calls = build_id(self.path), return_addresses(self.path)
        calls_in = {}
        for address, frames in zip(self.calls, llvm_frames(self.path, self.calls)):
            calls_in.setdefault(frames[0][0], []).append(address)
        self.malloc, self.calloc, self.hidden = calls_in["inlined"][0], calls_in["hidden"][0], calls_in["make_points"][-1]

    def frames(self, address, recorded_path=None, **options):
        return our_frames(self.lab, recorded_path or f"Z:{self.path}", self.identity, [address], **options)[0]

    def is_unnamed(self, address, **options):
        return self.frames(address, **options) == [(f"app.exe+{address:#x}", "", 0)]

    def strip(self, *flags):
        output_of(f"{MINGW}-objcopy", "--strip-all", *flags, self.path)
        self.identity = build_id(self.path)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folders = {}

    def build(kind):
        if kind not in folders:
            folders[kind] = tmp_path_factory.mktemp(kind)
            exports = ["-Wl,--export-all-symbols"] if kind == "gcc" else []
            subprocess.run([*compiler(kind), "-O1", *exports, SOURCE, "-o", "app.exe"], cwd=folders[kind], check=True)
        return folders[kind]

    return build


@pytest.mark.parametrize("kind", ["gcc", "clang", "pdb"])
def test_functions_lines_and_inlined_frames(lab, built, kind):
    binary = Binary(lab, built(kind))
    ours = our_frames(lab, f"Z:{binary.path}", binary.identity, binary.calls)
    pairs = [pair for pair in zip(ours, llvm_frames(binary.path, binary.calls)) if pair[1][0][1] == str(SOURCE)]
    assert len(pairs) >= 6 and [our[-1] for our, _ in pairs] == [their[-1] for _, their in pairs]
    inner, outer = binary.frames(binary.malloc)
    # LLVM 14 gives the inlined frame of a PDB the next line.
    assert (inner[:2], outer) == (AT_MALLOC[0][:2], AT_MALLOC[1]) and 0 <= inner[2] - AT_MALLOC[0][2] <= (kind == "pdb")
    # mingw's start-up code has DWARF, even beside a PDB.
    assert any(frames[-1][0] == "__tmainCRTStartup" and frames[-1][2] for frames in ours)


@pytest.mark.parametrize("kind", ["gcc", "clang"])
def test_types_follow_the_calling_convention(lab, built, kind):
    binary = Binary(lab, built(kind))
    questions = "".join(
        f"{size:x} {number:x} {len(stack):x}\0" + request(f"Z:{binary.path}", binary.identity, stack)
        for number, (size, stack) in enumerate([(48, [binary.malloc]), (60, [binary.hidden, binary.calloc])]))
    assert lab.ok(COMMAND, "symbolize", "types", input=questions).stdout == "Node\0Point[5]\0"


def test_a_function_that_is_not_exported_does_not_take_the_name_of_one_that_is(lab, built):
    binary = Binary(lab, built("gcc"))
    binary.strip()
    assert binary.frames(binary.malloc) == [("exported", "", 0)] and binary.is_unnamed(binary.calloc)


def test_a_linked_debug_file_is_used_only_if_its_checksum_holds(lab, built):
    binary, debug_file = Binary(lab, built("gcc")), lab.folder / "app.debug"
    output_of(f"{MINGW}-objcopy", "--only-keep-debug", binary.path, debug_file)
    binary.strip(f"--add-gnu-debuglink={debug_file}")
    assert binary.frames(binary.malloc) == AT_MALLOC
    debug_file.write_bytes(debug_file.read_bytes().replace(b"inlined", b"altered"))
    assert binary.frames(binary.malloc) == [("exported", "", 0)]


def test_an_edit_in_place_is_noticed(lab, built):
    binary = Binary(lab, built("gcc"))
    binary.path.write_bytes(binary.path.read_bytes().replace(b"inlined", b"altered"))
    assert build_id(binary.path) == binary.identity and binary.is_unnamed(binary.malloc)


@pytest.mark.parametrize("part", ["guid", "age"])
def test_a_pdb_of_another_build_is_not_used(lab, built, part):
    binary = Binary(lab, built("pdb"))
    ours = bytes.fromhex(binary.identity)
    other = bytes(16) + ours[16:] if part == "guid" else ours[:16] + struct.pack("<I", 2)
    binary.path.write_bytes(binary.path.read_bytes().replace(ours, other))
    binary.identity = other.hex()
    assert binary.is_unnamed(binary.malloc)


def test_drives_are_found_in_any_letter_case(lab, built):
    binary, drive = Binary(lab, built("gcc")), lab.folder / "prefix/drive_c"
    (drive / "Spiele für alle").mkdir(parents=True)
    (lab.folder / "prefix/dosdevices").mkdir()
    (lab.folder / "prefix/dosdevices/c:").symlink_to("../drive_c")
    binary.path.rename(drive / "Spiele für alle/App.EXE")
    path = "C:/SPIELE FÜR ALLE/app.exe"
    assert binary.frames(binary.malloc, path, env={"WINEPREFIX": lab.folder / "prefix"}) == AT_MALLOC
    assert binary.is_unnamed(binary.malloc, recorded_path=path, env={"WINEPREFIX": "", "HOME": lab.folder})
    (lab.folder / "prefix").rename(lab.folder / ".wine")
    assert binary.frames(binary.malloc, path, env={"WINEPREFIX": "", "HOME": lab.folder}) == AT_MALLOC


def test_damage_never_crashes_the_command(lab, built):
    binary, chance = Binary(lab, built("clang")), random.Random(1)
    whole, requests = binary.path.read_bytes(), ""
    for number in range(60):
        data = bytearray(whole[:chance.randrange(len(whole))] if number % 4 == 0 else whole)
        for _ in range(8 if data else 0):
            data[chance.randrange(min(len(data), 1200) if number % 2 else len(data))] = chance.randrange(256)
        # Each copy needs an id of its own, or only the first would be opened.
        identity = bytes([number]) + bytes.fromhex(binary.identity)[1:]
        (lab.folder / f"{number}.exe").write_bytes(data.replace(bytes.fromhex(binary.identity), identity))
        requests += request(f"Z:{lab.folder}/{number}.exe", identity.hex(), binary.calls)
    answer = lab.ok(COMMAND, "symbolize", input=requests).stdout
    assert 10 < len(re.findall("\0inlined\0", answer)) < 60
