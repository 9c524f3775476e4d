"""The bytes that `calls` charges to each function, against those whose own backtraces contain it."""
import re
from collections import Counter

from .subject import Subject, Verdict

MESSAGES = ("traced calls and backtraces disagree", "the compiler merged code of these traced functions")


def bytes_by_backtrace(subject: Subject) -> Counter[str]:
    totals: Counter[str] = Counter()
    for line in subject.ask("export", subject.exact, "--format=folded", "--no-fold", "-o", "-").splitlines():
        stack, size = line.rsplit(" ", 1)
        for function in set(stack.split(";")):
            totals[function] += int(size)
    return totals


def find_announced(excess: dict[str, int], messages: list[str]) -> set[str]:
    """`excess` is each function's bytes by its calls, less those by backtraces."""
    over = {name for name in excess if excess[name] > 0}
    named = {name for name in over if any(re.search(f"[:,] {re.escape(name)}(,|$)", message) for message in messages)}
    unlisted = sum(int(count) for message in messages for count in re.findall(r", and (\d+) more$", message))
    announced = over if len(over - named) <= unlisted else named
    # The bytes that merged functions lose in backtraces go to those that are named in their place.
    lost = sum(excess[name] for name in announced) if any(line.startswith(MESSAGES[1]) for line in messages) else 0
    return announced | {name for name in excess if -lost <= excess[name] < 0}


def check(subject: Subject) -> Verdict:
    document = subject.json("calls", subject.exact)
    if not document["rows"]:  # rustc cannot instrument calls
        return Verdict()
    messages = [line for line in document["warnings"] + document["notes"] if line.startswith(MESSAGES)]
    rows_named = Counter(row["name"] for row in document["rows"])
    # Functions that share a name may call each other, so their rows cannot be summed.
    by_calls = {row["name"]: row["bytes"] for row in document["rows"] if rows_named[row["name"]] == 1}
    by_backtrace = bytes_by_backtrace(subject)
    excess = {name: size - by_backtrace[name] for name, size in by_calls.items() if size or by_backtrace[name]}
    announced = find_announced(excess, messages)
    if any("lost their outer frames" in line for line in document["warnings"]):
        announced |= {name for name in excess if excess[name] > 0}
    verdict = Verdict(len(excess))
    for name in filter(excess.get, excess):
        (verdict.announced if name in announced else verdict.faults).append(
            f"{name}: {by_calls[name]:,} bytes by its calls, and {by_backtrace[name]:,} by backtraces")
    if not any(excess.values()):
        verdict.faults += [f"a false alarm: {message}" for message in messages]
    verdict.announced[:0] = [f"warning: {line}" for line in document["warnings"]]
    return verdict
