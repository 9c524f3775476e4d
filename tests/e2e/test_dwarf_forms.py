"""DWARF in each of its encodings, plain and compressed, gives the same names and types."""
import re
import shutil

import pytest
from harness import COMMAND, ROOT, TARGET

pytestmark = pytest.mark.skipif(bool(TARGET), reason="it needs the host's binutils and unit tests")


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ("-gdwarf-2",)), ("gcc", ("-gdwarf-4", "-fdebug-types-section")), ("gcc", ("-gdwarf64",)),
    ("gcc", ("-flto",)), ("clang", ("-gdwarf-4",)), ("clang", ())], ids=str)
def test_the_walk_agrees_with_libdw(lab, compiler, flags):
    result = lab.ok(ROOT / "build/tests/test_die_walk", lab.build("names.c", *flags, compiler=compiler))
    assert re.findall(r"\[ +OK \] (\w+)", result.stdout) == ["visits_what_libdw_visits"]


def samples(lab, **options):
    (lab.folder / "out.capture/names").unlink(missing_ok=True)
    return lab.ok(COMMAND, "export", "out.capture", "--format=csv", "-o", "-", **options)


def compress_debug_file(lab, strip):
    lab.ok("objcopy", "--only-keep-debug", "--compress-debug-sections=zlib", "types", "types.debug")
    lab.ok("objcopy", strip, "--add-gnu-debuglink=types.debug", "types")


@pytest.fixture
def plain(lab):
    """What a capture of ./types exports while its DWARF is not compressed."""
    shutil.copy(lab.build("types_shares.c"), lab.folder / "types")
    lab.record("./types", flags=["--no-export"])
    exported = samples(lab).stdout
    assert "types_shares.c" in exported and '"Branch"' in exported
    return exported


def test_compressed_sections(lab, plain):
    lab.ok("objcopy", "--compress-debug-sections=zlib", "types")
    assert samples(lab).stdout == plain
    lab.ok("cc", "-shared", "-x", "c", "/dev/null", "-o", "libdeflate.so.0")
    assert samples(lab, env={"LD_LIBRARY_PATH": lab.folder}).stdout == plain


@pytest.mark.parametrize("strip", ["--strip-all", "--strip-debug"])
def test_a_compressed_debug_file(lab, plain, strip):
    compress_debug_file(lab, strip)
    assert samples(lab).stdout == plain


def test_a_damaged_compressed_section_is_reported(lab, plain):
    compress_debug_file(lab, "--strip-all")
    start = int(re.search(r"\.debug_info +PROGBITS +\w+ (\w+)", lab.ok("readelf", "-SW", "types.debug").stdout)[1], 16)
    with open(lab.folder / "types.debug", "r+b") as file:
        file.seek(start + 100)
        file.write(bytes(range(50)))
    assert re.search(r"types\.debug (is|has) damaged", samples(lab).stderr)
