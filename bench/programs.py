"""The workloads, built once and kept in the build folder."""
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from evidence import Work
from measure import ROOT, WORKLOADS, Word, compile_c
from targets import Bench

DUKTAPE = Path("/usr/share/duktape")
TRACED = "-finstrument-functions"


def built(name: str, *words: Word) -> Path:
    """Cached by the flags and the sources' modification times, since Duktape takes half a minute to compile."""
    recipe = [(word, word.stat().st_mtime_ns) if isinstance(word, Path) else word for word in words]
    target = ROOT / "build/bench" / f"{zlib.crc32(repr(recipe).encode()):08x}" / name
    if not target.exists():
        print(f"Compiling {name}", flush=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        compile_c(target.with_suffix(".partial"), *words).rename(target)
    return target


def preload(name: str, *words: Word) -> Path:
    return built(f"{name}.so", "-shared", "-fPIC", "-ftls-model=initial-exec", "-fno-semantic-interposition",
                 WORKLOADS / f"{name}.c", *words)


def reference_tracer(header: Path) -> Path:
    return preload("reference_tracer", f'-DREFERENCE_HEADER="{header.resolve()}"')


def calls(each: int, threads: int = 1) -> Work:
    return Work([built("calls", TRACED, WORKLOADS / "calls.c"), each, threads], calls=(each + 1) * threads + 1)


def churn(each: int, threads: int = 1) -> Work:
    return Work([built("churn", WORKLOADS / "churn.c"), each, threads], count=each * threads,
                bytes=268 * each * threads)


def js(rounds: int, *flags: str) -> Work:
    return Work([built("js", *flags, f"-I{DUKTAPE}", WORKLOADS / "js.c", DUKTAPE / "duktape.c", "-lm"), rounds])


def sqlite() -> Work:
    return Work(["sqlite3", ":memory:"], input=WORKLOADS / "load.sql")


def python() -> Work:
    return Work(["/usr/bin/python3", WORKLOADS / "objects.py"], {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"})


REAL: dict[str, Callable[[], Work]] = {"js.c": lambda: js(600), "load.sql": sqlite, "objects.py": python}
counted: dict[str, Work] = {}


def real(bench: Bench) -> Iterator[tuple[str, Work]]:
    """The real programs that were asked for, with their totals, which are counted once for all suites."""
    for name in bench.programs or REAL:
        if name not in counted:
            counted[name] = REAL[name]().counted(bench.folder)
        yield name, counted[name]


def rados() -> Work:
    return Work([built("rados", WORKLOADS / "rados.c", "-l:librados.so.2")])


def limits(kind: str, count: int) -> Work:
    return Work([built("limits", TRACED, f"-I{ROOT}/include", WORKLOADS / "limits.c"), kind, count])


def crowd(threads: int, live_blocks: int = 0) -> Work:
    return Work([built("crowd", TRACED, WORKLOADS / "crowd.c"), threads, live_blocks])
