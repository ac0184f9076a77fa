"""What `import dagwright` offers, and what it costs."""

import ast
import subprocess
from pathlib import Path

import dagwright

PACKAGE = Path(dagwright.__file__).parent


def test_type_checkers_see_the_names_that_exist():
    imports = (
        node for node in ast.walk(ast.parse((PACKAGE / "__init__.py").read_text())) if type(node) is ast.ImportFrom
    )
    typed = {alias.name: node.module for node in imports for alias in node.names}
    assert typed == {
        name: getattr(dagwright, name).__module__ for name in (*dagwright.__all__, "Client", "ClientError")
    }


def test_it_needs_only_the_standard_library_and_loads_little_of_that(pythons):
    code = f"""
import sys
sys.path.insert(0, {str(PACKAGE.parent)!r})
import dagwright
assert [name for name in sys.modules if name.startswith("dagwright.")] == []
from dagwright import DAG, task
with DAG("d"):
    task(print)()
assert not {{"inspect", "logging", "pathlib", "dataclasses", "subprocess", "asyncio"}} & set(sys.modules)
from dagwright import *
"""
    for python in pythons:
        subprocess.run([python, "-I", "-B", "-c", code], check=True)
