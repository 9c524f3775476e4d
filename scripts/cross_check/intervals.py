"""Each site's 95% intervals over many seeds, against its exact figures; and `diff` between those equal runs."""
import math
from collections import Counter
from pathlib import Path
from typing import Any

from .subject import Subject, Verdict

SAMPLES_PER_RUN = 40  # few, since that is where intervals are hard to get right
FALSE_ALARMS = 0.001  # the chance that correct intervals fail the whole check


def is_too_often(misses: int, runs: int, comparisons: int) -> bool:
    """Whether something with a chance of 5% is very unlikely to happen so often."""
    chance = sum(math.comb(runs, k) * 0.05 ** k * 0.95 ** (runs - k) for k in range(misses, runs + 1))
    return chance < FALSE_ALARMS / comparisons


def rows_by_site(subject: Subject, capture: Path) -> dict[str, Any]:
    document = subject.json("report", capture, "--by=site", "--top=0")
    return {"total": document["total"]} | {f"{row['name']} {row['file']}:{row['line']}": row for row in document["rows"]}


def check(subject: Subject) -> Verdict:
    exact = rows_by_site(subject, subject.exact)
    rate = f"--rate={max(exact['total']['bytes'] // SAMPLES_PER_RUN, 64)}B"
    captures = [subject.record(f"seed-{seed}", rate, f"--seed={seed}", "--max-depth=1") for seed in range(subject.seeds)]
    misses: Counter[tuple[str, str]] = Counter()
    for capture in captures:
        for site, row in rows_by_site(subject, capture).items():
            for key in ("bytes", "count"):
                truth = exact[site][key] if site in exact else 0
                low, high = row[f"{key}_ci"]
                misses[site, key] += not low <= truth <= high
    verdict = Verdict(len(misses) + 1)
    for (site, key), count in misses.items():
        if is_too_often(count, len(captures), verdict.compared):
            verdict.faults.append(f"{site}: its {key} was outside the interval in {count} of {len(captures)} runs")
    changed = sum(bool(subject.json("diff", subject.exact, capture)["rows"]) for capture in captures)
    if is_too_often(changed, len(captures), verdict.compared):
        verdict.faults.append(f"diff found a change in {changed} of {len(captures)} runs of the same program")
    return verdict
