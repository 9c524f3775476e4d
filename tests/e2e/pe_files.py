"""Builds Windows programs, and asks the command and LLVM about their addresses. Nothing here needs wine."""
import json
import re
import struct
import subprocess
from pathlib import Path

from harness import COMMAND

MINGW = "x86_64-w64-mingw32"


def compiler(kind, is_cxx=False):
    """`kind` is gcc or clang for DWARF, or pdb. A PDB gets the name of the program."""
    if kind == "gcc":
        return [f"{MINGW}-{'g++' if is_cxx else 'gcc'}-posix", "-g"]
    runtime = sorted(Path(f"/usr/lib/gcc/{MINGW}").glob("*-posix"))[-1]
    headers = [f"-isystem{runtime}/include/c++{rest}" for rest in ("", f"/{MINGW}")] if is_cxx else []
    return ["clang++" if is_cxx else "clang", f"--target={MINGW}", "-fuse-ld=lld", f"-L{runtime}", *headers, "-g",
            *(["-gcodeview", "-Wl,--pdb="] if kind == "pdb" else [])]


def output_of(*command, stdin=""):
    return subprocess.run([str(word) for word in command], input=stdin, capture_output=True, text=True, check=True).stdout


def image_base(path):
    data = path.read_bytes()
    return struct.unpack_from("<Q", data, struct.unpack_from("<I", data, 60)[0] + 48)[0]


def build_id(path):
    """As docs/capture-format.md defines it. No test program has the letters RSDS but in its CodeView record."""
    data = path.read_bytes()
    if b"RSDS" in data:
        return data[data.index(b"RSDS") + 4:][:20].hex()
    start = struct.unpack_from("<I", data, 60)[0]
    return "".join(data[start + offset:][:4].hex() for offset in (8, 80, 88, 40, 28, 12))


def return_addresses(path):
    """Relative to the image base."""
    listing = output_of(f"{MINGW}-objdump", "--disassemble", "--insn-width=16", path)
    calls = re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\tcall\s", listing, re.MULTILINE)
    base = image_base(path)
    return [int(address, 16) + len(code.split()) - base for address, code in calls]


def request(recorded_path, identity, addresses):
    return "".join(f"{address:x} 0 0 :{identity}\0{recorded_path}\0" for address in addresses)


def our_frames(lab, recorded_path, identity, addresses, **options):
    """For each address a list of (function, file, line), innermost first."""
    answer = lab.ok(COMMAND, "symbolize", input=request(recorded_path, identity, addresses), **options).stdout
    fields = iter(answer.split("\0"))
    return [[(next(fields), next(fields), int(next(fields))) for _ in range(int(next(fields)))] for _ in addresses]


def llvm_frames(path, addresses):
    # Newer versions ignore the PDB of a program that has any DWARF.
    if path.with_suffix(".pdb").exists():
        output_of("llvm-objcopy", "--strip-debug", path, path := path.with_suffix(".stripped"))
    answers = output_of("llvm-symbolizer", f"--obj={path}", "--output-style=JSON", "--relative-address",
                        stdin="".join(f"{address - 1:#x}\n" for address in addresses))
    return [[(frame["FunctionName"], frame["FileName"], frame["Line"]) for frame in json.loads(line)["Symbol"]]
            for line in answers.splitlines()]
