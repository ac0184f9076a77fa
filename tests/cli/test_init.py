"""`dagwright init`."""

import pytest
from click.testing import CliRunner

from dagwright.cli.main import main
from dagwright.manifests.loading import load


@pytest.fixture
def dagwright(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, words)


@pytest.mark.parametrize(
    ("given", "written", "name"),
    [
        ((), "my-dag.yaml", "my-dag"),
        ((".",), "my-dag.yaml", "my-dag"),
        (("no",), "no.yaml", "no"),
        (("dags/nightly_load.py",), "dags/nightly_load.py", "nightly-load"),
    ],
)
def test_the_starter_is_valid_and_named_after_its_file(dagwright, tmp_path, given, written, name):
    assert dagwright("init", *given).stdout == f"{written}\n"
    assert dagwright("validate", "--strict", written).output == "Valid: 1 Dag\n"
    assert f"dagwright run {written} " in (tmp_path / written).read_text()
    assert load([tmp_path / written]).dag().metadata.name == name


def test_it_never_writes_over_a_file_or_through_a_link(dagwright, tmp_path):
    (tmp_path / "mine.yaml").write_text("mine")
    (tmp_path / "link.yaml").symlink_to("elsewhere")
    for name in ("mine.yaml", "link.yaml"):
        result = dagwright("init", name)
        assert (result.exit_code, f"{name}: exists already" in result.stderr) == (2, True)
    assert (tmp_path / "mine.yaml").read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()


def test_another_ending_is_refused(dagwright):
    assert "must end in .yaml or .py" in dagwright("init", "dag.txt").stderr
