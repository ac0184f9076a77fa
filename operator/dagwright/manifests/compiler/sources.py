"""What the text of a DAG file and its helpers tells: what they import, and which connections a task asks for."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dagwright.runtime.airflow_imports import unsupported
from dagwright.sdk.declaring import Origin

_VARYING = re.compile(
    r"(utc)?now|today|yesterday|tomorrow|days_ago|(gm|local|c)?time(_ns)?|strftime|getpid"
    r"|u?rand\w+|choices?|shuffle|sample|uuid\d?|secrets|mk[sd]?temp"
)
# The classes that reach a database from a task's code, each with the connection that it uses by default.
_SQL_USERS = {
    **dict.fromkeys(("DbApiHook", "SQLExecuteQueryOperator", "SQLCheckOperator", "SQLValueCheckOperator", "SqlSensor")),
    **{
        name + kind: f"{name.lower()}_default"
        for name in ("Postgres", "MySql", "Sqlite")
        for kind in ("Hook", "Operator")
    },
}
_NOT_IN_CONTEXT = ("outlet_events", "inlet_events")
_ASSET_DETAILS = "An update of an asset carries no data. Keep that beside the asset, or read triggering_asset_events"
_SETS = ("set", "frozenset")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def imports_of(tree: ast.AST, package: str) -> Iterator[tuple[str, int]]:
    """The dotted path of each thing that is imported anywhere in a module, with its line."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            module = ".".join(filter(None, [*parents, node.module]))
            yield from ((f"{module}.{alias.name}".removesuffix(".*"), node.lineno) for alias in node.names)


class Sources:
    def __init__(self) -> None:
        self._texts: dict[Path, str] = {}
        self._trees: dict[Path, ast.Module] = {}
        self._task_functions = {"execute", "poke"}
        self._reached: dict[frozenset[str], list[ast.AST]] = {}

    def add(self, path: Path, text: str) -> ast.Module:
        self._texts[path] = text
        self._trees[path] = ast.parse(text, str(path))
        return self._trees[path]

    def mention(self, word: str) -> bool:
        return any(word in text for text in self._texts.values())

    def unsupported_imports(self) -> Iterator[tuple[Origin, str]]:
        """Those inside functions, which would otherwise fail only in the pod. One under `try` has a way out."""
        for path, tree in self._trees.items():
            found = [(name, line) for name, line in imports_of(tree, "") if name.startswith("airflow.")]
            for name, line in found:
                if (problem := unsupported(name)) and not _is_guarded(tree, line):
                    yield Origin(str(path), line), problem

    def unsupported_context(self) -> Iterator[tuple[Origin, str]]:
        """The names of Airflow's context that a task would otherwise miss only when it runs."""
        for path, tree in self._trees.items() if self.mention("let_events") else ():
            for node in ast.walk(tree):
                match node:
                    case ast.arg(arg=name) | ast.Subscript(slice=ast.Constant(value=name)) if name in _NOT_IN_CONTEXT:
                        yield Origin(str(path), node.lineno), f"{name!s} is not supported. {_ASSET_DETAILS}"

    def leave_to_pods(self, functions: Iterable[str]) -> None:
        """Names functions that run only as tasks, and so have no say in the declarations."""
        self._task_functions.update(functions)

    def _declaring(self) -> Iterator[ast.AST]:
        pending: list[ast.AST] = list(self._trees.values())
        while pending:
            node = pending.pop()
            if not (isinstance(node, _FUNCTIONS) and node.name in self._task_functions):
                yield node
                pending += ast.iter_child_nodes(node)

    def may_vary(self) -> bool:
        """Whether the clock or chance may have had a say in the declarations."""
        return any(_VARYING.fullmatch(_name(node)) for node in self._declaring())

    def build_sets(self) -> bool:
        """Whether the order of a set may have had one."""
        return any(isinstance(node, ast.Set | ast.SetComp) or _name(node) in _SETS for node in self._declaring())

    def connections(self, names: Iterable[str], arguments: Mapping[str, Any]) -> list[str]:
        """The connections that the named functions and classes may get, given the values in `arguments`."""
        nodes = self._reach(frozenset(names))
        asked = [argument for node in nodes if (argument := _connection_argument(node))]
        if not asked:
            return []
        holders = set(map(_name, asked))
        values = [*arguments.items(), *(pair for node in nodes for pair in _constants_given(node))]
        found: list[object] = [node.value for node in asked if isinstance(node, ast.Constant)]
        found += [value for name, value in values if name in holders or name.lower().endswith("conn_id")]
        return sorted({value for value in found if type(value) is str and re.fullmatch(r"[\w.-]+", value)})

    @cached_property
    def _definitions(self) -> dict[str, list[ast.AST]]:
        definitions: dict[str, list[ast.AST]] = defaultdict(list)
        for tree in self._trees.values():
            for parent in ast.walk(tree):
                for node in () if isinstance(parent, ast.ClassDef) else ast.iter_child_nodes(parent):
                    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                        definitions[node.name].append(node)
                    elif isinstance(node, ast.Lambda):
                        definitions["<lambda>"].append(node)
                    elif isinstance(node, ast.alias) and node.asname:
                        definitions[node.asname].append(ast.Name(node.name))
                    elif isinstance(node, ast.Assign) and (parent is tree or isinstance(node.value, ast.Constant)):
                        definitions[_name(node.targets[0])].append(node)
        return definitions

    def _reach(self, names: frozenset[str]) -> list[ast.AST]:
        """All the code that these names lead to. It goes by name alone, so it may take in too much."""
        if names not in self._reached:
            nodes = self._reached[names] = []
            seen, pending = {""}, list(names) if any(map(self.mention, ("onnection", "conn_id", "Hook"))) else []
            while pending:
                if (name := pending.pop()) not in seen:
                    seen.add(name)
                    new = [node for definition in self._definitions.get(name, ()) for node in ast.walk(definition)]
                    nodes += new
                    pending += map(_name, new)
        return self._reached[names]


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _connection_argument(node: ast.AST) -> ast.AST | None:
    if not isinstance(node, ast.Call):
        return None
    called = _name(node.func)
    named = (keyword.value for keyword in node.keywords if (keyword.arg or "").endswith("conn_id"))
    if called in _SQL_USERS:
        return next(named, None) or next(iter(node.args), None) or ast.Constant(_SQL_USERS[called])
    if called in ("get_connection", "get_connection_from_secrets") or (
        called == "get" and isinstance(node.func, ast.Attribute) and _name(node.func.value) == "Connection"
    ):
        return next(iter([*node.args, *(keyword.value for keyword in node.keywords)]), None)
    return None


def _constants_given(node: ast.AST) -> Iterator[tuple[str, object]]:
    """The names to which this node gives a constant: by assignment, as a keyword, or as a default."""
    pairs: list[tuple[str, ast.AST | None]] = []
    if isinstance(node, ast.Assign):
        pairs = [(_name(node.targets[0]), node.value)]
    elif isinstance(node, ast.keyword):
        pairs = [(node.arg or "", node.value)]
    elif isinstance(node, ast.arguments):
        last = zip(reversed(node.args), reversed(node.defaults), strict=False)
        pairs = [(arg.arg, value) for arg, value in (*last, *zip(node.kwonlyargs, node.kw_defaults, strict=True))]
    return ((name, value.value) for name, value in pairs if isinstance(value, ast.Constant))


def _is_guarded(tree: ast.AST, line: int) -> bool:
    guards = (
        node
        for node in ast.walk(tree)
        if (isinstance(node, ast.Try) and node.handlers)
        or (isinstance(node, ast.If) and _name(node.test) == "TYPE_CHECKING")
    )
    return any(guard.lineno <= line <= (guard.end_lineno or 0) for guard in guards)
