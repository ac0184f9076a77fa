"""Finds where a module uses a name of Airflow's that Dagwright lacks, which would otherwise fail only in a pod."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator, Mapping

from dagwright.airflow.absent import unguarded_imports
from dagwright.airflow.imports import is_module, unsupported
from dagwright.airflow.sessions import NO_DATABASE

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Attributes that query Airflow's database, whatever object they are read from.
_QUERIES = {
    **dict.fromkeys(
        ("get_previous_ti", "previous_ti", "get_previous_dagrun", "get_previous_scheduled_dagrun", "get_last_dagrun"),
        "Use prev_start_date_success and its kin in the context, or xcom_pull with include_prior_dates=True",
    ),
    **dict.fromkeys(
        ("get_task_states", "get_ti_count", "get_dr_count", "get_dagrun_state"),
        "Read this run with dag_run.get_task_instances(), and wait for another with ExternalTaskSensor",
    ),
}
_MODELS = ("DagRun", "TaskInstance", "Connection", "Variable")


def unsupported_uses(tree: ast.Module, running: Container[ast.AST]) -> Iterator[tuple[int, str]]:
    """Yields the line and the message for each unsupported use among the nodes in `running`."""
    yield from _uses(tree, dict(pair for node in unguarded_imports(tree) for pair in airflow_names(node)), running)


def airflow_names(node: ast.AST) -> Iterator[tuple[str, str]]:
    """If the node imports from Airflow, each name that it binds, with the dotted path that the name stands for."""
    if isinstance(node, ast.ImportFrom):
        bound = [(each.asname or each.name, "." * node.level + f"{node.module}.{each.name}") for each in node.names]
    else:
        names = node.names if isinstance(node, ast.Import) else ()
        bound = [(each.asname, each.name) if each.asname else (top := each.name.split(".")[0], top) for each in names]
    return ((name, path) for name, path in bound if path.split(".")[0] == "airflow")


def _uses(node: ast.AST, paths: Mapping[str, str], running: Container[ast.AST]) -> Iterator[tuple[int, str]]:
    if isinstance(node, _SCOPES) and paths:
        # `conf = dag_run.conf` hides an import of Airflow's `conf`.
        own = set(map(_assigned_name, ast.walk(node)))
        paths = {name: path for name, path in paths.items() if name not in own}
    if node in running and isinstance(node, ast.expr):
        if not _assigned_name(node) and (path := _path(node, paths)) and (problem := unsupported(path)):
            yield node.lineno, problem
        elif isinstance(node, ast.Attribute) and node.attr in _QUERIES and not _is_own(node):
            yield node.lineno, f"{node.attr} is not supported. {_QUERIES[node.attr]}"
        elif isinstance(node, ast.Call) and _queries_a_model(node, paths):
            yield node.lineno, NO_DATABASE
    for child in ast.iter_child_nodes(node):
        yield from _uses(child, paths, running)


def _is_own(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")


def _queries_a_model(call: ast.Call, paths: Mapping[str, str]) -> bool:
    """Whether it is `DagRun.find(...)`, or `session.query(DagRun)` or the like."""
    if not isinstance(call.func, ast.Attribute):
        return False
    subjects = {"find": [call.func.value], "query": call.args}.get(call.func.attr, [])
    return any(_names_a_model(subject, paths) for subject in subjects)


def _names_a_model(node: ast.AST, paths: Mapping[str, str]) -> bool:
    """Whether it has a model or one's column. What a method gives, as `Variable.get(...)` does, is neither."""
    if (_path(node, paths) or "").rpartition(".")[2] in _MODELS:
        return True
    parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return any(_names_a_model(part, paths) for part in parts)


def _assigned_name(node: ast.AST) -> str:
    """The name that a parameter or an assignment binds. Empty for any other node."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    return node.arg if isinstance(node, ast.arg) else ""


def _path(node: ast.AST, paths: Mapping[str, str]) -> str | None:
    """What a name, or an attribute of a module, stands for."""
    if isinstance(node, ast.Attribute):
        module = _path(node.value, paths)
        return f"{module}.{node.attr}" if module and is_module(module) else None
    return paths.get(node.id) if isinstance(node, ast.Name) else None
