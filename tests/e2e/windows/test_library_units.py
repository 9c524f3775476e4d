"""The unit tests of the library, built for Windows. The others test the command, or Linux."""
import re

import pytest
from harness import ROOT
from wine import PREFIX

BUILD = PREFIX.parent
ARCHIVES = [BUILD / f"{folder}/lib{folder}.a" for folder in ("alloc", "settings", "format", "os")]


@pytest.mark.parametrize("unit", ["test_live", "test_sampler", "test_settings", "windows/test_paths", "windows/test_removal"])
def test_unit(lab, unit):
    source = ROOT / f"tests/unit/{unit}.c"
    program = lab.build(source, f"-I{ROOT}", f"-I{BUILD}", *ARCHIVES, "-lntdll", "-lsynchronization", linked=False)
    assert re.findall(r"\[ +OK \] (\w+)", lab.ok(program).stdout) == re.findall(r"(?m)^TEST\((\w+)\)", source.read_text())
