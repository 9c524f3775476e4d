"""Records programs with --trace."""
from collections import Counter

COVERAGE = "--trace patched"


def trace(lab, patterns, *command, flags=(), allow=(), **options):
    """Requires the same output and exit status as without the profiler."""
    plain = lab.run(*command, **{key: options[key] for key in ("input", "env") if key in options})
    assert plain.returncode == 0, (plain.stdout, plain.stderr)
    recording = lab.record(*command, flags=["--trace", patterns, *flags], allow=[COVERAGE, *allow], **options)
    assert (recording.process.returncode, recording.process.stdout) == (0, plain.stdout), recording.process.stderr
    return recording


def chains(recording):
    return Counter(" > ".join([*span.parents, span.name]) for span in recording.timeline.spans if span.name[0] not in "[~")


def refused(recording):
    return {row["name"]: row["reason"] for module in recording.info["trace"]["modules"] for row in module["refused"]}
