"""The samples in the docs, and the examples, compile to Dags that the operator accepts."""

import re

from click.testing import CliRunner

from dagwright.cli.main import main
from tests.support.machine import ROOT


def test_samples_and_examples_are_valid(tmp_path):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    for number, sample in enumerate(samples):
        (tmp_path / f"sample_{number}.py").write_text(sample)
    examples = ROOT / "examples/python"
    result = CliRunner().invoke(main, ["validate", "--strict", str(tmp_path), str(examples)])
    assert result.output == f"Valid: {len(samples) + len(list(examples.glob('*.py')))} Dags\n"
