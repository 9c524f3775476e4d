"""Check that a manual-format .spall file opens whole in the stock spall viewers.

usage: python3 spall_lint.py [--dump] FILE
Prints one summary line and exits 0, or names the first broken rule and exits 1.
--dump first prints each span as a JSON line: pid, tid, name, args, begin, end (ns), parents.
"""
import json
import math
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator

MAGIC, VERSION = 0x0BADF00D, 3
BEGIN, END, NAME_PROCESS, NAME_THREAD = 3, 4, 8, 9
MAX_BUFFER = 4 << 20
MAX_THREADS = 1000


class Broken(Exception):
    pass


def need(holds: object, offset: int, rule: str) -> None:
    if not holds:
        raise Broken(f"byte {offset}: {rule}")


def text(raw: bytes, offset: int) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        raise Broken(f"byte {offset}: text is not UTF-8") from None


def events(data: bytes) -> Iterator[tuple[int, tuple[int, int], int, int, str, str]]:
    """Yield (offset, (pid, tid), kind, ticks, name, args) for each begin and end."""
    pos = 32
    while pos < len(data):
        need(pos + 20 <= len(data), pos, "the file ends inside a buffer header")
        size, tid, pid, _ = struct.unpack_from("<IIIQ", data, pos)
        need(size + 20 <= MAX_BUFFER, pos, "a buffer is larger than 4 MiB")
        pos += 20
        stop = pos + size
        need(stop <= len(data), pos, "the file ends inside a buffer")
        while pos < stop:
            at, kind = pos, data[pos]
            need(kind in (BEGIN, END, NAME_PROCESS, NAME_THREAD), at, f"viewers refuse event type {kind}")
            fixed = {BEGIN: 11, END: 9}.get(kind, 2)
            need(at + fixed <= stop, at, "an event crosses the end of its buffer")
            if kind == BEGIN:
                ticks, name_len, args_len = struct.unpack_from("<QBB", data, at + 1)
                split = at + 11 + name_len
                pos = split + args_len
                need(pos <= stop, at, "an event crosses the end of its buffer")
                yield at, (pid, tid), kind, ticks, text(data[at + 11:split], at), text(data[split:pos], at)
            elif kind == END:
                pos += 9
                yield at, (pid, tid), kind, struct.unpack_from("<Q", data, at + 1)[0], "", ""
            else:
                pos += 2 + data[at + 1]
                need(pos <= stop, at, "an event crosses the end of its buffer")
                need(at + 8 <= len(data), at, "an event starts in the file's last 7 bytes")
                text(data[at + 2:pos], at)


def check(data: bytes, dump: bool) -> str:
    need(len(data) >= 32, 0, "shorter than the header")
    magic, version, unit, reserved = struct.unpack_from("<QQdQ", data)
    need((magic, version, reserved) == (MAGIC, VERSION, 0), 0, "not a version 3 manual spall header")
    need(math.isfinite(unit) and unit > 0, 16, "the time unit is not a positive number")
    stacks: dict[tuple[int, int], list[tuple[int, str, str]]] = defaultdict(list)
    latest: dict[tuple[int, int], int] = defaultdict(int)
    spans = marks = 0
    for at, thread, kind, ticks, name, args in events(data):
        need(latest[thread] <= ticks < 1 << 63, at, "time goes backwards on a thread")
        latest[thread] = ticks
        stack = stacks[thread]
        if kind == BEGIN:
            stack.append((ticks, name, args))
            continue
        need(stack, at, "an end has no begin")
        begin, name, args = stack.pop()
        spans += 1
        marks += args.startswith("size=")
        if dump:
            print(json.dumps({"pid": thread[0], "tid": thread[1], "name": name, "args": args, "begin": begin * unit,
                              "end": ticks * unit, "parents": [frame[1] for frame in stack[-64:]]}))
    need(len(stacks) <= MAX_THREADS, len(data), f"{len(stacks)} threads: the web viewer dies past about {MAX_THREADS}")
    need(not any(stacks.values()), len(data), "a begin has no end")
    return f"ok: {len(stacks)} threads, {spans} spans, {marks} of them allocations"


def main() -> int:
    paths = [arg for arg in sys.argv[1:] if arg != "--dump"]
    if len(paths) != 1:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        with open(paths[0], "rb") as file:
            print(check(file.read(), "--dump" in sys.argv), file=sys.stderr)
    except (Broken, OSError) as error:
        print(f"{paths[0]}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
