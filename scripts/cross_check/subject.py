"""One built program, and what spall-alloc says about it."""
import json
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any


@dataclass
class Verdict:
    compared: int = 0
    faults: list[str] = field(default_factory=list)
    announced: list[str] = field(default_factory=list)  # disagreements that spall-alloc warned of


def output_of(*command: str | Path, stdin: str = "") -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} ended with status {result.returncode}:\n{result.stderr}")
    return result.stdout


@dataclass
class Subject:
    command: Path  # spall-alloc
    binary: Path
    arguments: tuple[str, ...]
    folder: Path  # for its captures
    symbolized: Path  # the binary or library whose names are compared
    seeds: int

    def ask(self, *words: str | Path, stdin: str = "") -> str:
        """Every answer of spall-alloc's comes through here."""
        return output_of(self.command, *words, stdin=stdin)

    def json(self, *words: str | Path) -> Any:
        return json.loads(self.ask(*words, "--json"))

    def record(self, name: str, *flags: str) -> Path:
        self.ask("run", "--no-export", "-o", self.folder / name, *flags, "--", self.binary, *self.arguments)
        return self.folder / f"{name}.capture"

    @cached_property
    def exact(self) -> Path:
        """A capture of every call and every allocation."""
        return self.record("exact", "--rate=1")
