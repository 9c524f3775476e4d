"""The functions, lines and inlined frames at a binary's calls, against llvm-symbolizer's."""
import json
import os
import random
import re
from dataclasses import dataclass
from pathlib import Path

from .subject import Subject, Verdict, output_of

MAX_ADDRESSES = 2000


@dataclass(frozen=True)
class Frame:
    function: str
    file: str
    line: int


def return_addresses(binary: Path) -> list[int]:
    listing = output_of("objdump", "--disassemble", "--section=.text", "--insn-width=16", binary)
    calls = re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(?:call|bl|blr)\s(?!.*__cyg_profile)", listing, re.MULTILINE)
    addresses = [int(address, 16) + len(code.replace(" ", "")) // 2 for address, code in calls]
    return sorted(random.Random(1).sample(addresses, min(len(addresses), MAX_ADDRESSES)))


def our_frames(subject: Subject, addresses: list[int]) -> list[list[Frame]]:
    path, status = subject.symbolized, subject.symbolized.stat()
    build_id = "".join(re.findall(r"Build ID: (\w+)", output_of("readelf", "--notes", path)))
    request = "".join(f"{address:x} {status.st_size:x} {status.st_mtime_ns:x} :{build_id}\0{path}\0" for address in addresses)
    fields = iter(subject.ask("symbolize", stdin=request).split("\0"))
    return [[Frame(next(fields), next(fields), int(next(fields))) for _ in range(int(next(fields)))] for _ in addresses]


def their_frames(binary: Path, addresses: list[int]) -> list[list[Frame]]:
    answers = output_of("llvm-symbolizer", f"--obj={binary}", "--output-style=JSON", "--no-demangle",
                        stdin="".join(f"{address - 1:#x}\n" for address in addresses))
    stacks = [json.loads(line)["Symbol"] for line in answers.splitlines()]
    symbols = sorted({frame["FunctionName"] for stack in stacks for frame in stack})
    # Suffixes such as .part.0 and .llvm.123 mark the compiler's copies of a function.
    plain = [re.sub(r"(?<=\w)\.(part|cold|isra|constprop|lto_priv|llvm|localalias|\d)\b.*", "", symbol) for symbol in symbols]
    names = dict(zip(symbols, output_of("c++filt", "--no-verbose", stdin="\n".join(plain) + "\n").split("\n")))
    return [[Frame(names[frame["FunctionName"]], frame["FileName"], frame["Line"]) for frame in stack] for stack in stacks]


def identifiers(name: str) -> list[str]:
    """Those outside all brackets, since template arguments and parameters have many spellings."""
    name = re.sub(r"operator(\(\)|\[\]|<=>|<<=?|>>=?|[<>]=?|[-+*/%^&|~!=,]+)", "operator", name.replace("->", ""))
    count = 1
    while count:
        name, count = re.subn(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]|\{[^{}]*\}", "", name)
    without_return_type = re.sub(r"\bconst\b|[&*]", " ", name).split()[-1:]
    return re.findall(r"\w+", "".join(without_return_type))


def is_same(ours: Frame, theirs: Frame) -> bool:
    """Our name may have scopes that theirs lacks, or list several functions that were merged."""
    words = iter(re.findall(r"\w+", ours.function))
    # After gcc's LTO, llvm-symbolizer may take the symbol that marks a file's debug information for a function.
    is_marker = re.search(r"\.c(pp)?\.[0-9a-f]{8}$", theirs.function)
    is_named = bool(is_marker) or all(word in words for word in identifiers(theirs.function))
    return is_named and ours.line == theirs.line and (
        not theirs.line or os.path.basename(ours.file) == os.path.basename(theirs.file))


def check(subject: Subject) -> Verdict:
    addresses = return_addresses(subject.symbolized)
    verdict = Verdict()
    for address, ours, theirs in zip(addresses, our_frames(subject, addresses), their_frames(subject.symbolized, addresses)):
        if not any(frame.line for frame in theirs):
            continue
        verdict.compared += 1
        different = [(our, their) for our, their in zip(ours, theirs) if not is_same(our, their)]
        if len(ours) != len(theirs):
            verdict.faults.append(f"{address:#x}: {len(ours)} frames, and llvm-symbolizer has {len(theirs)}, in {theirs[-1]}")
        elif different:
            verdict.faults.append(f"{address:#x}: {different[0][0]}, and llvm-symbolizer has {different[0][1]}")
    return verdict
