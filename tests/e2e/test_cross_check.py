"""The quick part of scripts/cross-check. Each witness must agree with us, and must notice an answer that is false."""
import dataclasses
import re
import sys

import pytest
from harness import COMMAND, ROOT

sys.path.insert(0, str(ROOT / "scripts"))
from cross_check.__main__ import QUICK, QUICK_SEEDS, WITNESSES, make_subject  # noqa: E402
from cross_check.programs import PROGRAMS  # noqa: E402
from cross_check.subject import Subject  # noqa: E402

# For each witness: the command whose answer is falsified, and how.
LIES = {
    "calls": ("calls", r'"bytes": (\d+)', r'"bytes": 1\1'),
    "totals": ("report", r'"count": (\d+)', r'"count": 1\1'),
    "names": ("symbolize", r"(\.h\0)(\d+)", r"\g<1>1\2"),
    "intervals": ("report", r'("count_ci": \[\s*)(\d+),\s*\d+', r"\1\2, \2"),
}


@dataclasses.dataclass
class Replayed(Subject):
    """Asks each question once, so that checking a lie costs nothing more."""
    answers: dict = dataclasses.field(default_factory=dict)
    lie: tuple = ("", "", "")

    def ask(self, *words, stdin=""):
        if words not in self.answers:
            self.answers[words] = super().ask(*words, stdin=stdin)
        command, pattern, replacement = self.lie
        return re.sub(pattern, replacement, self.answers[words]) if words[0] == command else self.answers[words]


@pytest.mark.parametrize("name, build", QUICK)
def test_witnesses_agree_and_can_disagree(lab, name, build):
    subject = Replayed(**vars(make_subject(PROGRAMS[name], build, COMMAND, lab.cache, lab.folder, QUICK_SEEDS)))
    for witness, check in WITNESSES.items():
        subject.lie = Replayed.lie
        verdict = check(subject)
        assert verdict.compared >= 4 and not verdict.faults, witness
        subject.lie = LIES[witness]
        assert check(subject).faults, witness
