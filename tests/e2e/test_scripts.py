"""The scripts that install packages, on a machine whose package manager is a fake."""
import os
import re
import shutil

import pytest
from harness import ROOT

# Like the real one, it removes what conflicts unless it is forbidden to.
APT_GET = r"""#!/bin/bash
[[ " $* " == *" install "* ]] || exit 0
[[ " $* " != *" $UNKNOWN "* ]] || { echo "E: Unable to locate package $UNKNOWN" >&2; exit 100; }
conflicts=1
for package in $CONFLICTING; do [[ " $* " == *" $package "* ]] || conflicts=0; done
case "$conflicts $* " in
1*" --simulate "*) printf 'Remv %s [1.0]\n' precious precious-doc ;;
0*" --simulate "*) ;;
1*" --no-remove "*) echo "E: Packages need to be removed but remove is disabled." >&2; exit 100 ;;
1*) echo removed >>"$CHANGES"; exit 1 ;;
0*) echo "installed $*" >>"$CHANGES" ;;
esac
"""
DPKG_QUERY = """#!/bin/sh
echo 'installed gcc, '
echo 'installed pkgconf, pkg-config (= 0.29-1), other'
echo 'config-files two, '
"""
NO_CHANGE = "No package was installed or removed."


@pytest.fixture
def machine(lab):
    """Runs a command beside a copy of the scripts."""
    shutil.copytree(ROOT / "scripts", lab.folder / "scripts")
    for folder in ("bench", "bin"):
        (lab.folder / folder).mkdir()
    for name in ("run", "view"):
        shutil.copy(ROOT / "bench" / name, lab.folder / "bench")
    fakes = {"apt-get": APT_GET, "dpkg-query": DPKG_QUERY, "sudo": '#!/bin/sh\nexec "$@"\n'}
    for name, text in fakes.items():
        (lab.folder / "bin" / name).write_text(text)
        (lab.folder / "bin" / name).chmod(0o755)
    changes = lab.folder / "changes"
    changes.touch()

    def run(*command, conflicting, unknown="nothing"):
        result = lab.run(*command, env={"PATH": f"{lab.folder}/bin:{os.environ['PATH']}", "CHANGES": changes,
                                        "CONFLICTING": conflicting, "UNKNOWN": unknown})
        return result, changes.read_text()
    return run


def install(*packages):
    return "bash", "-euo", "pipefail", "-c", 'source scripts/packages.sh; install_packages "$@"', "-", *packages


@pytest.mark.parametrize("script", ["scripts/demo", "scripts/test", "scripts/lint", "scripts/fuzz", "scripts/soak",
                                    "scripts/test-aarch64", "bench/run", "bench/view"])
def test_a_conflict_stops_the_script_and_changes_nothing(machine, script):
    result, changes = machine(script, conflicting="libdw-dev")
    assert (result.returncode, changes) == (1, "") and "Building" not in result.stdout
    assert re.findall("Installing .*", result.stderr) == ["Installing libdw-dev would remove: precious precious-doc"]
    assert NO_CHANGE in result.stderr


def test_packages_that_conflict_only_together(machine):
    result, changes = machine(*install("one", "two"), conflicting="one two")
    assert (result.returncode, changes) == (1, "")
    assert "Installing one two together would remove: precious precious-doc" in result.stderr


def test_another_failure_is_not_called_a_conflict(machine):
    result, changes = machine(*install("one", "two"), conflicting="one", unknown="two")
    assert (result.returncode, changes, result.stderr) == (1, "", "E: Unable to locate package two\n")


def test_only_missing_packages_are_installed(machine):
    result, changes = machine(*install("one", "gcc", "pkg-config", "two"), conflicting="pkg-config")
    assert result.returncode == 0 and changes.endswith(" install one two\n") and changes.count("\n") == 1


def test_no_script_installs_without_forbidding_removal():
    scripts = [path for path in [*(ROOT / "scripts").iterdir(), ROOT / "bench/run", ROOT / "bench/view"] if path.is_file()]
    lines = [line for path in scripts for line in path.read_text().replace("\\\n", "").splitlines()]
    commands = [line for line in lines if re.search(r"(apt-get|\$\{apt\[@\]\}\") +-.* (install|build-dep) ", line)]
    assert len(commands) >= 4 and [line for line in commands if not re.search("--no-remove|--simulate", line)] == []
