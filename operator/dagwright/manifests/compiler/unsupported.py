"""Finds where a module uses a name of Airflow's that Dagwright lacks, which would otherwise fail only in a pod."""

import ast
from collections.abc import Container, Iterator, Mapping

from dagwright.runtime.airflow_absent import plain_imports
from dagwright.runtime.airflow_imports import is_module, unsupported

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Airflow's names in the context that have no value here.
_NOT_IN_CONTEXT = {
    "inlet_events": "The updates that started the run are in triggering_asset_events",
    "asset_state_store": "Push an XCom, and pull it in a later run with include_prior_dates=True",
}


def unsupported_uses(tree: ast.Module, running: Container[ast.AST]) -> Iterator[tuple[int, str]]:
    """Each line with its problem. Only the nodes in `running` count."""
    paths = {}
    for node in plain_imports(tree):
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                paths[alias.asname or alias.name] = "." * node.level + f"{node.module}.{alias.name}"
            else:
                top = alias.name.partition(".")[0]
                paths[alias.asname or top] = alias.name if alias.asname else top
    yield from _uses(tree, {name: path for name, path in paths.items() if path.split(".")[0] == "airflow"}, running)


def _uses(node: ast.AST, paths: Mapping[str, str], running: Container[ast.AST]) -> Iterator[tuple[int, str]]:
    if isinstance(node, _SCOPES) and paths:
        # `conf = dag_run.conf` hides an import of Airflow's `conf`.
        own = set(map(_bound, ast.walk(node)))
        paths = {name: path for name, path in paths.items() if name not in own}
    if node in running:
        match node:
            case ast.arg(arg=name) | ast.Subscript(slice=ast.Constant(value=str(name))) if name in _NOT_IN_CONTEXT:
                yield node.lineno, f"{name} is not supported. {_NOT_IN_CONTEXT[name]}"
            case ast.Name(ctx=ast.Load()) | ast.Attribute() if (path := _path(node, paths)) and unsupported(path):
                yield node.lineno, str(unsupported(path))
    for child in ast.iter_child_nodes(node):
        yield from _uses(child, paths, running)


def _bound(node: ast.AST) -> str | None:
    match node:
        case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()):
            return name
    return None


def _path(node: ast.AST, paths: Mapping[str, str]) -> str | None:
    """What a name, or an attribute of a module, stands for."""
    if isinstance(node, ast.Attribute):
        module = _path(node.value, paths)
        return f"{module}.{node.attr}" if module and is_module(module) else None
    return paths.get(node.id) if isinstance(node, ast.Name) else None
