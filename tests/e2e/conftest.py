import gc
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("attaching", "control", "harness", "messages", "timeline", "wine")

from emulation import SKIPPED  # noqa: E402
from harness import ROOT, SETUPS, TARGET, WINDOWS, Lab  # noqa: E402
from wine import WINDOWS_SETUPS, WineLab, applies_to_windows  # noqa: E402

collect_ignore = [] if WINDOWS else ["windows"]

NOT_UNDER_ASAN = ("test_units.py", "test_install.py", "test_shipping.py", "test_layers.py", "test_scripts.py",
                  "test_cross_check.py")
FEWER_CASES_UNDER_ASAN = ("test_early_export.py", "test_types.py")
LIBRARY_TESTS = r"test_(hazards_|call_figures|waits|ring|filters|long_running|api|footprint)"
WINDOWS_LIBRARY_TESTS = r"windows/test_(allocations|processes|stacks)"
# These ask little of the command, and repeating them under ASan takes minutes, so it needs TEST_THOROUGH.
RECORDING_TESTS = LIBRARY_TESTS + (r"|test_(attach|trace_shapes|real_programs|recording|other_ways|interposed|rss|daemons|"
                                   r"relays|harness|leak_scenarios)")

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
# A timeline can be a million objects with no cycle. Collecting garbage often would take longer than reading it.
gc.set_threshold(2_000_000)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Built programs, shared between parallel workers, and between the passes of scripts/test."""
    base = tmp_path_factory.getbasetemp()
    folder = Path(os.environ.get("TEST_CACHE") or (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base)) / "programs"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture
def lab(tmp_path, cache):
    lab = (WineLab if WINDOWS else Lab)(tmp_path, cache)
    yield lab
    lab.end_all()
    if not os.environ.get("TEST_KEEP_FILES"):
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture(params=WINDOWS_SETUPS if WINDOWS else SETUPS, ids=str)
def setup(request):
    return request.param


@pytest.fixture(scope="session")
def libcxx_flags():
    """The flags with which clang builds against libc++: the installed one, or else one that is unpacked under build/."""
    if TARGET:
        pytest.skip("libc++ is only there for the host")
    return tuple(subprocess.check_output([ROOT / "scripts/libcxx-flags"], text=True).splitlines())


def pytest_collection_modifyitems(items):
    """Marks what runs again under ASan, and with assertions. Each takes one set-up of a test that has several."""
    if WINDOWS:
        items[:] = filter(applies_to_windows, items)
    for item in items:
        setup = getattr(item, "callspec", None) and item.callspec.params.get("setup")
        is_wanted = os.environ.get("TEST_THOROUGH") or not re.match(RECORDING_TESTS, item.path.name)
        if is_wanted and item.path.name not in NOT_UNDER_ASAN and setup in (None, SETUPS[2]):
            item.add_marker("command")
            if item.path.name not in FEWER_CASES_UNDER_ASAN:
                item.add_marker("same_under_asan")
        is_of_library = re.match(LIBRARY_TESTS, item.path.name) or re.search(WINDOWS_LIBRARY_TESTS, str(item.path))
        if is_of_library and setup in (None, SETUPS[1], WINDOWS_SETUPS[0]):
            item.add_marker("library")
        for reason, pattern in SKIPPED.items() if TARGET else ():
            if re.search(pattern, item.name):
                item.add_marker(pytest.mark.skip(reason=reason))
