"""Times whole commands against each other. They take turns, so that a drifting machine favours none."""
import os
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ROOT / "bench/workloads"
COMMAND = ROOT / "build/spall-alloc"
LIBRARY = ROOT / "build/libspall-alloc.so"

Word = str | int | Path


@dataclass
class Contender:
    name: str
    command: list[Word]
    environment: dict[str, str] = field(default_factory=dict)
    seconds: list[float] = field(default_factory=list)
    output_bytes: int = 0

    def run(self, scratch: Path) -> float:
        scratch.mkdir()
        start = time.perf_counter()
        subprocess.run([str(word) for word in self.command], cwd=scratch, env=os.environ | self.environment, check=True,
                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        elapsed = time.perf_counter() - start
        self.output_bytes = sum(path.stat().st_size for path in scratch.rglob("*") if path.is_file())
        shutil.rmtree(scratch)
        return elapsed

    def peak_kib(self) -> int:
        # Not wait4 from here: a child of Python starts with Python's peak.
        result = subprocess.run(["time", "-f", "%M", *map(str, self.command)], check=True, capture_output=True, text=True)
        return int(result.stderr.split()[-1])


def race(title: str, contenders: list[Contender], rounds: int, folder: Path, shows_memory: bool = False) -> None:
    """Prints each one's time as a multiple of the first's: the median of the rounds, and their quartiles."""
    for contender in contenders:
        contender.run(folder / "scratch")
    for turn in range(rounds):
        for contender in contenders[::-1] if turn % 2 else contenders:
            contender.seconds.append(contender.run(folder / "scratch"))
    print(f"\n{title}")
    for contender in contenders:
        ratios = [ours / base for ours, base in zip(contender.seconds, contenders[0].seconds)]
        low, middle, high = statistics.quantiles(ratios, n=4)
        size = f"{contender.output_bytes / 2**20:8.1f} MiB" if contender.output_bytes else ""
        size += f"{contender.peak_kib() / 1024:8.1f} MiB resident" if shows_memory else ""
        seconds = statistics.median(contender.seconds)
        print(f"  {contender.name:34}{seconds:8.3f} s{middle:8.2f}x  ({low:.2f} to {high:.2f}){size}", flush=True)


def compile_c(target: Path, *words: Word) -> Path:
    subprocess.run(["gcc", "-O2", "-g", "-w", "-pthread", *map(str, words), "-o", str(target)], check=True)
    return target
