import textwrap
from contextlib import closing

import pytest

from dagwright.manifests.python import CompileError, Compiler
from dagwright.resources.dag import Dag

IMPORTS = "from datetime import date, datetime, time, timedelta; from dagwright import *"


@pytest.fixture(scope="session")
def compile_file():
    with closing(Compiler()) as compiler:
        yield compiler.compile


@pytest.fixture
def write(tmp_path):
    """Writes a file whose first line has the imports, so that its text starts on line 2."""

    def write(text, name="flow.py", imports=IMPORTS):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(imports + textwrap.dedent(text), encoding="utf-8")
        return path

    return write


def _without_source(spec):
    return {field: value for field, value in spec.items() if field != "source"}


@pytest.fixture
def specs(write, compile_file):
    """Compiles a file, and gives the spec of each of its Dags, which the models must accept, less `source`."""

    def specs(text, imports=IMPORTS, **options):
        manifests = [each.manifest for each in compile_file(write(text, imports=imports), **options)]
        return {Dag.model_validate(manifest).metadata.name: _without_source(manifest["spec"]) for manifest in manifests}

    return specs


@pytest.fixture
def tasks(specs):
    """The tasks of a file's one Dag by name, each with the Dag's defaults."""

    def tasks(text, **options):
        [spec] = specs(text, **options).values()
        return {task.pop("name"): spec.get("defaults", {}) | task for task in spec["tasks"]}

    return tasks


@pytest.fixture
def errors(write, tmp_path, compile_file):
    def errors(text):
        with pytest.raises(CompileError) as raised:
            compile_file(write(text))
        return str(raised.value).replace(f"{tmp_path}/", "").splitlines()

    return errors
