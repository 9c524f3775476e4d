"""Which blocks a leak scan calls lost, against LeakSanitizer."""
import re

import pytest
from leak_scans import BEYOND_WITNESS, JEMALLOC, NEEDS_PTRACE, SCENARIOS, command_for, lost_sizes, scan

pytestmark = NEEDS_PTRACE


def witness(lab, scenario):
    options = f"report_objects=1:exitcode=0:symbolize=0:log_path={lab.folder}/witness"
    lab.ok(*command_for(lab, scenario, "-DFOR_WITNESS", "-fsanitize=leak"), env={"LSAN_OPTIONS": options})
    found = {"Direct": [], "Indirect": []}
    for log in lab.folder.glob("witness.*"):
        for kind, objects in re.findall(r"(Direct|Indirect) leak of .*?Objects leaked above:\n(.*?)\n\n", log.read_text(), re.S):
            found[kind] += map(int, re.findall(r"\((\d+) bytes\)", objects))
    return sorted(found["Direct"]), sorted(found["Indirect"])


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_lost_blocks_are_leak_sanitizers(lab, scenario):
    assert scan(lab, scenario).process.returncode == 0
    assert lost_sizes(lab) == SCENARIOS[scenario]
    assert scenario in BEYOND_WITNESS or witness(lab, scenario) == SCENARIOS[scenario]


@pytest.mark.parametrize("scenario", ["chain", "freed_holder", "large", "ended_thread", "thread_stack", "usable_size"])
def test_lost_blocks_on_jemalloc(lab, scenario):
    scan(lab, scenario, *JEMALLOC)
    assert lost_sizes(lab) == SCENARIOS[scenario]
