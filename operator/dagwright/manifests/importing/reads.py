"""Finds the names that a project's files read from their surroundings or set there. It runs none of them."""

import ast
import re
import warnings
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from dagwright.manifests.folders import all_files_in
from dagwright.manifests.variables import variables_in_template

_TEST_FILE = re.compile(r"(test_.*|.*_test|conftest)\.py")
_GETS_ENVIRONMENT = re.compile(r"(\w+\.)?(getenv|environ\.get)")
_CHANGES = ("set", "update", "delete")


@dataclass
class NamesRead:
    """Each name, with the first place that reads it."""

    env: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    top_level_variables: dict[str, str] = field(default_factory=dict)
    """Those that are read outside any function but a DAG's."""
    changed_variables: dict[str, str] = field(default_factory=dict)
    computed_changes: list[str] = field(default_factory=list)
    """The places that change a variable whose key is not written out."""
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
        if not _TEST_FILE.fullmatch(file.name):
            for node in ast.walk(tree):
                _note(node, found, f"{file.relative_to(folder)}:{getattr(node, 'lineno', 1)}")
            _note_variables(tree, found, file.relative_to(folder))
    return found


def _note_variables(tree: ast.Module, found: NamesRead, file: Path) -> None:
    nodes, constants = list(ast.walk(tree)), _constants(tree)
    classes = {"Variable", *(each.asname for each in nodes if isinstance(each, ast.alias) and each.name == "Variable")}
    in_tasks = {inner for each in nodes if _runs_later(each) for inner in ast.walk(each)}
    for call in (each for each in nodes if isinstance(each, ast.Call)):
        owner, _, method = _dotted(call.func).rpartition(".")
        if owner.rpartition(".")[2] not in classes:
            continue
        key, place = _key_of(call, constants), f"{file}:{call.lineno}"
        if method in _CHANGES and key is None:
            found.computed_changes.append(place)
        elif method in _CHANGES and key:
            found.changed_variables.setdefault(key, place)
        elif method == "get" and key:
            found.variables.setdefault(key, place)
            if call not in in_tasks:
                found.top_level_variables.setdefault(key, place)


def _runs_later(node: ast.AST) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return isinstance(node, ast.Lambda)
    decorators = (_dotted(each.func if isinstance(each, ast.Call) else each) for each in node.decorator_list)
    return not any(name.rpartition(".")[2] in ("dag", "task_group") for name in decorators)


def _constants(tree: ast.Module) -> dict[str, str]:
    """The names that the file binds once, and to a text."""
    bound: Counter[str] = Counter()
    texts = {}
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                bound[name] += 1
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str(text)))
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.Constant(value=str(text)))
            ):
                texts[name] = text
    return {name: text for name, text in texts.items() if bound[name] == 1}


def _key_of(call: ast.Call, constants: dict[str, str]) -> str | None:
    match [*call.args, *(each.value for each in call.keywords if each.arg == "key")]:
        case [ast.Constant(value=str(key)), *_]:
            return key
        case [ast.Name(id=name), *_]:
            return constants.get(name)
    return None


def _note(node: ast.AST, found: NamesRead, place: str) -> None:
    match node:
        case ast.Call(func=called, args=[ast.Constant(value=str(name)), *_]):
            if _GETS_ENVIRONMENT.fullmatch(_dotted(called)):
                found.env.setdefault(name, place)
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
