"""The check that a release starts with."""

from importlib.metadata import version

import pytest

from tests.support.machine import ROOT
from tools.release import notes


def test_the_package_the_chart_and_the_changelog_agree_on_the_version():
    text = notes(ROOT, f"v{version('dagwright')}")
    assert text
    assert "\n## " not in text


def test_another_tag_is_refused():
    with pytest.raises(ValueError, match=r"the tag is v99\.0\.0, but pyproject\.toml is .* appVersion is"):
        notes(ROOT, "v99.0.0")
