"""The page's sessions, typed as they stand. Each line that it shows is among those that the command prints."""

import os
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import samples


def on_the_page(language):
    return [sample.text for sample in samples(language) if sample.place.startswith("docs/getting-started.md")]


def test_the_commands_print_what_is_shown(tmp_path):
    [dag] = on_the_page("yaml")
    (tmp_path / "orders.yaml").write_text(dag)
    env = os.environ | {"DAGWRIGHT_HOME": str(tmp_path / "home")}
    steps, run = "".join(on_the_page("console")).split("$ dagwright ")[1:], ""
    assert steps
    for command, *shown in map(str.splitlines, steps):
        words = [Path(sys.executable).with_name("dagwright"), *command.replace("RUN", run).split()]
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert set(shown) <= {*done.stdout.splitlines(), *done.stderr.splitlines()}, done
        run = done.stdout.split()[0]
