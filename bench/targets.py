"""The options of a benchmark run, and its table of figures beside their targets."""
from dataclasses import dataclass, field, replace
from pathlib import Path

from measure import Contender, Figure, race


def status_against(figure: Figure, target: float, is_minimum: bool) -> str:
    passes = [value >= target if is_minimum else value <= target for value in (figure.low, figure.value, figure.high)]
    if len(set(passes)) == 1 and not figure.is_range:
        return "met" if passes[1] else "MISSED"
    return f"undecided, median {'meets' if passes[1] else 'misses'}"


@dataclass
class Bench:
    folder: Path
    reference: Path | None
    rounds: int | None
    has_slow_peers: bool
    shares_core: bool
    programs: list[str]  # the real programs to run; empty for all
    rows: list[tuple[str, str, str, str]] = field(default_factory=list)

    def race(self, title: str, contenders: list[Contender], usual_rounds: int, shows_memory: bool = False) -> None:
        chosen = [contender for contender in contenders if self.has_slow_peers or not contender.is_slow]
        race(title, chosen, self.rounds or usual_rounds, self.folder, shows_memory, self.shares_core)

    def judge_close_race(self, title: str, contenders: list[Contender], usual_rounds: int,
                         targets: list[tuple[str, Contender, Contender, float]]) -> None:
        """For targets that are within the noise of wall time: each is also judged by CPU time on a shared core."""
        self.race(title, contenders, usual_rounds)
        copies = {contender.name: replace(contender, seconds={}, cpu_seconds={})
                  for contender in contenders if not contender.is_slow and not self.shares_core}
        if copies:
            race(title, list(copies.values()), self.rounds or 6, self.folder, shares_core=True)
        for work, ours, base, target in targets:
            self.at_most(work, ours.over(base), target)
            if copies:
                self.at_most("  by CPU time on a shared core", copies[ours.name].over(copies[base.name]), target)

    def at_most(self, work: str, figure: Figure, target: float, digits: int = 3, unit: str = "x") -> None:
        self.rows.append((work, figure.text(digits, unit), f"at most {target:g}{unit}", status_against(figure, target, False)))

    def at_least(self, work: str, figure: Figure, target: float, digits: int = 1, unit: str = "x") -> None:
        self.rows.append((work, figure.text(digits, unit), f"at least {target:g}{unit}", status_against(figure, target, True)))

    def show(self, work: str, figure: Figure, digits: int = 2, unit: str = "x") -> None:
        self.rows.append((work, figure.text(digits, unit), "", ""))

    def show_peer(self, work: str, peer: Contender, base: Contender) -> None:
        if peer.seconds:
            self.show(f"{work}: {peer.name} / {base.name}", peer.over(base))

    def skip(self, work: str, reason: str) -> None:
        self.rows.append((work, "", "", f"not measured: {reason}"))

    def print_table(self) -> None:
        if not self.rows:
            return
        rows = [("Work", "Median (95% interval)", "Target", ""), *self.rows]
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        print()
        for row in rows:
            print("  ".join([*(cell.ljust(width) for cell, width in zip(row, widths)), row[3]]).rstrip())
        if self.shares_core:
            print("\nThese are CPU times on a shared core. The targets are for wall time, without --shared-core.")
