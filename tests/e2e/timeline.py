"""Reads a .spall file, independently of the product, and checks the rules of the stock viewers."""
import struct
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Span:
    pid: int
    tid: int
    name: str
    args: str
    begin: int
    parent: "Span | None" = field(repr=False)
    depth: int
    end: int = 0

    @property
    def parents(self):
        """The names of the enclosing spans, outermost first."""
        names, span = [], self.parent
        while span:
            names.append(span.name)
            span = span.parent
        return names[::-1]

    @property
    def fields(self):
        return dict(part.split("=", 1) for part in self.args.split("; ") if "=" in part)

    @property
    def size(self):
        return int(self.args[5:self.args.index(";")])

    @property
    def stack(self):
        return self.fields["stack"].split(" < ")


class Timeline:
    def __init__(self, path):
        self.spans, self.allocations, self.process_names, self.thread_names = [], [], {}, {}
        self.lanes, self.waits = {}, []  # waits are apart from the spans, since they depend on the machine's load
        data = path.read_bytes()
        assert struct.unpack_from("<QQdQ", data) == (0x0BADF00D, 3, 1.0, 0)
        at = 32
        while at < len(data):
            size, tid, pid, _ = struct.unpack_from("<IIIQ", data, at)
            assert 0 < size < 4 << 20 and at + 20 + size <= len(data)
            self._read_buffer(data, at + 20, at + 20 + size, pid, tid)
            at += 20 + size
        assert len(self.lanes) <= 1000
        assert all(top is None for top, _ in self.lanes.values()), "a span has no end"

    def _read_buffer(self, data, at, stop, pid, tid):
        top, latest = self.lanes.get((pid, tid), (None, 0))
        while at < stop:
            kind = data[at]
            if kind in (8, 9):
                assert at + 8 <= len(data) and not self.spans and not self.allocations
                name = data[at + 2:at + 2 + data[at + 1]].decode()
                (self.process_names if kind == 8 else self.thread_names)[pid if kind == 8 else (pid, tid)] = name
                at += 2 + data[at + 1]
                continue
            time = int.from_bytes(data[at + 1:at + 9], "little")
            assert kind in (3, 4) and time >= latest
            latest = time
            if kind == 4:
                top.end, top, at = time, top.parent, at + 9
                continue
            middle = at + 11 + data[at + 9]
            end = middle + data[at + 10]
            top = Span(pid, tid, data[at + 11:middle].decode(), data[middle:end].decode(), time, top,
                       top.depth + 1 if top else 1)
            is_wait = top.name.startswith(("[blocked", "[pre-empted"))
            (self.allocations if top.args.startswith("size=") else self.waits if is_wait else self.spans).append(top)
            at = end
        assert at == stop
        self.lanes[pid, tid] = top, latest

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def sized(self, size):
        prefix = f"size={size};"
        return [span for span in self.allocations if span.args.startswith(prefix)]

    def only(self, size):
        (span,) = self.sized(size)
        return span

    def places(self, size):
        """How many allocations of a size were made under each chain of calls."""
        counts = {}
        for span in self.sized(size):
            chain = " > ".join(span.parents)
            counts[chain] = counts.get(chain, 0) + 1
        return counts
