"""Finds the names that a project's files read from their surroundings. It runs none of them."""

import ast
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path

from dagwright.manifests.folders import all_files_in
from dagwright.manifests.variables import variables_in_template

_TEST_FILE = re.compile(r"(test_.*|.*_test|conftest)\.py")
_GETS_ENVIRONMENT = re.compile(r"(\w+\.)?(getenv|environ\.get)")
_GETS_VARIABLE = re.compile(r"(\w+\.)*Variable\.get")


@dataclass
class NamesRead:
    """Each name, with the first place that reads it."""

    env: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    has_sdk: bool = False
    """Whether a file imports `airflow.sdk`."""
    has_schedule_interval: bool = False


def names_read_in(folder: Path) -> NamesRead:
    """A name that the code computes is not found. `validate` reports those that top-level code needs."""
    found = NamesRead()
    for file in all_files_in(folder, (".py",)):
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(file.read_bytes())
        except (OSError, RecursionError, SyntaxError, ValueError):
            continue  # `validate` reports it.
        for node in () if _TEST_FILE.fullmatch(file.name) else ast.walk(tree):
            _note(node, found, f"{file.relative_to(folder)}:{getattr(node, 'lineno', 1)}")
    return found


def _note(node: ast.AST, found: NamesRead, place: str) -> None:
    match node:
        case ast.Call(func=called, args=[ast.Constant(value=str(name)), *_]):
            if _GETS_ENVIRONMENT.fullmatch(_dotted(called)):
                found.env.setdefault(name, place)
            elif _GETS_VARIABLE.fullmatch(_dotted(called)):
                found.variables.setdefault(name, place)
        case ast.Subscript(value=holder, slice=ast.Constant(value=str(name)), ctx=ast.Load()):
            if _dotted(holder).rpartition(".")[2] == "environ":
                found.env.setdefault(name, place)
        case ast.Constant(value=str(text)):
            for key in variables_in_template(text):
                found.variables.setdefault(key, place)
        case ast.ImportFrom(module=str(module)):
            found.has_sdk |= module.startswith("airflow.sdk")
        case ast.keyword(arg="schedule_interval"):
            found.has_schedule_interval = True


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"
