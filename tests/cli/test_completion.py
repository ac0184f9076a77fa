"""Completion for `kubectl dag`."""

import os
import sys
from pathlib import Path

import pytest

from dagwright.cli.kubectl_completion import complete
from tests.support.machine import program, run


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (["va"], ["validate\tReport every error in Dag files.", ":4"]),
        (["graph", "-o", ""], ["table", "json", "mermaid", ":4"]),
        (["validate", "--st"], ["--strict\tFail on warnings too.", ":4"]),
        (["validate", ""], [":0"]),
    ],
)
def test_it_offers_commands_options_values_and_files(monkeypatch, capsys, words, lines):
    monkeypatch.setattr(sys, "argv", ["kubectl_complete-dag", *words])
    complete()
    assert capsys.readouterr().out.splitlines() == lines


@pytest.mark.cluster
def test_kubectl_finds_and_understands_it(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    assert run(program("kubectl"), "__complete", "dag", "graph", "-o", "m").stdout.split() == ["mermaid", ":4"]
