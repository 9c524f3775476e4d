"""Checks what spall-alloc prints on standard error during a recording.

Any line of ours that is not routine fails the test, unless the test names it by a phrase, or a list of phrases:
  expect=  each phrase must be in some line.
  allow=   the line may be there or not. This is for messages that depend on timing or on the set-up.
"""
import re

PREFIX = "spall-alloc: "
# What a recording prints when nothing is wrong. None of these can match a line that starts with "warning:".
ROUTINE = re.compile("|".join([
    r"[\d,]+ calls? and [\d,]+ allocation sample",
    r"open .*spall-alloc report ",
    r"recorded .*spall-alloc export ",
    r"tracing .*SPALL_ALLOC_MUTE",
    r"note: no calls were traced",
    r"note: no allocation was sampled",
    r"note: the program made no allocations",
]))

# Phrases of the messages that several tests cause on purpose.
EMPTY = "is empty"
FILTERED = "calls were left out"
MUTING = "muted, and only the first calls"
NO_TABLES = "no unwind tables"
NO_TIMELINE = "no timeline"
NOT_RECORDED = "not recorded"
RING = "the ring"
RUNNING = "still running"
UNMAPPED = "not mapped"


def phrases(given):
    return [given] if isinstance(given, str) else list(given)


def our_lines(stderr):
    """The program may have left a line unfinished, so ours need not start one."""
    return re.findall(f"{PREFIX}(.*)", stderr)


def program_lines(stderr):
    return [line for line in (stderr or "").splitlines() if not line.startswith(PREFIX)]


def check_messages(stderr, expect=(), allow=()):
    """`stderr` is None if the test sent it elsewhere."""
    lines = our_lines(stderr or "")
    named = phrases(expect) + phrases(allow)
    assert all(named), "an empty phrase would match every message"
    unexpected = [line for line in lines if not ROUTINE.match(line) and not any(phrase in line for phrase in named)]
    assert not unexpected, "unexpected message:\n" + "\n".join(unexpected)
    missing = [phrase for phrase in phrases(expect) if not any(phrase in line for line in lines)]
    assert not missing, f"missing message: {missing} in:\n{stderr}"
