import re

from tests.support.machine import ROOT


def test_each_failure_mode_names_tests_that_exist():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs" / "failure-modes.md").read_text()))
    written = {name for file in ROOT.glob("tests/**/test_*.py") for name in re.findall(r"def (\w+)", file.read_text())}

    assert named
    assert named - written == set()
