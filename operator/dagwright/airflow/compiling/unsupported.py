"""Finds where a module uses a name of Airflow's that Dagwright lacks, which would otherwise fail only in a pod."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator, Mapping

from dagwright.airflow.absent import unguarded_imports
from dagwright.airflow.imports import is_module, unsupported

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Airflow's names in the context that have no value here.
_NOT_IN_CONTEXT = {
    "asset_state_store": "Push an XCom, and pull it in a later run with include_prior_dates=True",
}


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
    if node in running and isinstance(node, (ast.arg, ast.expr)):
        if (name := _context_name(node)) in _NOT_IN_CONTEXT:
            yield node.lineno, f"{name} is not supported. {_NOT_IN_CONTEXT[name]}"
        elif not _assigned_name(node) and (path := _path(node, paths)) and (problem := unsupported(path)):
            yield node.lineno, problem
    for child in ast.iter_child_nodes(node):
        yield from _uses(child, paths, running)


def _context_name(node: ast.AST) -> str:
    """The name that a parameter or a `context["name"]` asks for. Empty for any other node."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        return str(node.slice.value)
    return node.arg if isinstance(node, ast.arg) else ""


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
