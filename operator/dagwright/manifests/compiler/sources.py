"""Static analysis of a DAG file and its helpers: what they import, and which connections each task uses."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from dagwright.airflow.absent import unguarded_imports
from dagwright.airflow.compiling.old_names import PREVIOUS_RUN_NAMES
from dagwright.airflow.compiling.provider_connections import ids_of_call, is_id, provider_class
from dagwright.airflow.compiling.unsupported import airflow_names, unsupported_uses
from dagwright.airflow.imports import is_module
from dagwright.airflow.mail import default_connection
from dagwright.manifests.compiler.data_paths import DataPath, data_paths, names_from_file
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
_MAIL_SENDERS = ("send_email", "send_email_smtp", "send_mime_email")
_SETS = ("set", "frozenset")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)


def imports_of(tree: ast.AST, package: str | None) -> Iterator[str]:
    """The dotted path of each thing that is imported anywhere in a module. Relative imports need its `package`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package is not None or not node.level):
            parents = package.split(".")[: package.count(".") + 2 - node.level] if package and node.level else []
            module = ".".join(filter(None, [*parents, node.module]))
            yield from (f"{module}.{alias.name}".removesuffix(".*") for alias in node.names)


class _Summary(NamedTuple):
    """A summary of the code defined under one name: the names, connection ids and constants in it."""

    names: set[str]
    conn_ids: list[ast.AST]
    constants: list[tuple[str, object]]
    calls: list[ast.Call]
    """Those of the project's own functions and classes."""
    classes: set[type]
    """The providers' classes that it builds."""


class Sources:
    def __init__(self) -> None:
        self._texts: dict[Path, str] = {}
        self._trees: dict[Path, ast.Module] = {}
        self._task_functions = {"execute", "poke"}
        self._summaries: dict[str, _Summary] = {}
        self._connects = cache(lambda name: any(self._summary(each).conn_ids for each in self._reachable([name])))

    def add(self, path: Path, text: str) -> ast.Module:
        self._texts[path] = text
        self._trees[path] = ast.parse(text, str(path))
        return self._trees[path]

    def mentions(self, word: str) -> bool:
        return any(word in text for text in self._texts.values())

    def imports(self, guarded_too: bool) -> Iterator[str]:
        """The dotted path of each absolute import. One under a `try` may be there for a package that is missing."""
        for tree in self._trees.values():
            for node in [tree] if guarded_too else unguarded_imports(tree):
                yield from imports_of(node, None)

    def has_keyword(self, names: Container[str | None]) -> bool:
        nodes = (node for tree in self._trees.values() for node in ast.walk(tree))
        return any(isinstance(node, ast.keyword) and node.arg in names for node in nodes)

    def unsupported_uses(self) -> list[tuple[Origin, str]]:
        """The unsupported Airflow names in code that may run."""
        running = self._running_nodes()
        found = (
            (Origin(str(path), line), problem)
            for path, tree in self._trees.items()
            for line, problem in unsupported_uses(tree, running)
        )
        return sorted(set(found))

    def data_paths(self) -> Iterator[tuple[Path, DataPath]]:
        """The paths that code which may run builds from `__file__`, each with the module that does so."""
        running, loaded = self._running_nodes(), {Path(each["__file__"]): each for each in self._namespaces}
        from_file = names_from_file(self._trees.values())
        for path, tree in self._trees.items():
            top_level = loaded.get(path, {"__file__": path})
            yield from ((path, each) for each in data_paths(tree, top_level, running, from_file))

    def _running_nodes(self) -> set[ast.AST]:
        """Top-level code, tasks, and whatever those call."""
        running = {node for tree in self._trees.values() for node in _running(tree, _DEFINITIONS)}
        for name in self._reachable([*self._task_functions, *map(_name, running)]):
            running.update(self._nodes(name))
        return running

    def mark_task_functions(self, functions: Iterable[str]) -> None:
        """Marks functions that run only in pods, so that the analysis of the declaring code skips them."""
        self._task_functions.update(functions)

    def _declaring(self) -> Iterator[ast.AST]:
        pending: list[ast.AST] = list(self._trees.values())
        while pending:
            node = pending.pop()
            if not (isinstance(node, _FUNCTIONS) and node.name in self._task_functions):
                yield node
                pending += ast.iter_child_nodes(node)

    def may_vary(self) -> bool:
        """Whether the declaring code may read the clock or a random number."""
        return any(_VARYING.fullmatch(_name(node)) for node in self._declaring())

    @cached_property
    def builds_sets(self) -> bool:
        """Whether the declaring code builds a set, whose order could then affect the DAG."""
        return any(isinstance(node, ast.Set | ast.SetComp) or _name(node) in _SETS for node in self._declaring())

    @cached_property
    def _imports_airflows_mail(self) -> bool:
        """A `send_email` of the project's own needs no connection."""
        paths = self.imports(guarded_too=True)
        return self.mentions("_email") and any(path.startswith("airflow.utils.email") for path in paths)

    def connections(self, names: Iterable[str], arguments: Mapping[str, Any]) -> list[str]:
        """The connections that the named functions and classes may get, given the values in `arguments`."""
        if not self._names_connections:
            return []
        uses = list(map(self._summary, self._reachable(names)))
        conn_ids = [node for use in uses for node in use.conn_ids]
        if not conn_ids:
            return []
        holders = set(map(_name, conn_ids))
        passed = [pair for use in uses for call in use.calls for pair in self._passed_on(call)]
        while more := {node.id for name, node in passed if name in holders and isinstance(node, ast.Name)} - holders:
            holders |= more
        values = [*arguments.items(), *(pair for use in uses for pair in use.constants)]
        values += [(name, node.value) for name, node in passed if isinstance(node, ast.Constant)]
        values += [(name, namespace[name]) for namespace in self._namespaces for name in holders & namespace.keys()]
        found: list[object] = [text for node in conn_ids for text in self._texts_of(node)]
        found += [value for name, value in values if name in (*holders, "default_conn_name") or is_id(name)]
        return sorted({value for value in found if type(value) is str and re.fullmatch(r"[\w.-]+", value)})

    def _texts_of(self, node: ast.AST) -> set[str]:
        """The texts that an expression may give, if it only joins constants and top-level values."""
        match node:
            case ast.Constant(value=str(text)):
                return {text}
            case ast.Name(id=name):
                return {each[name] for each in self._namespaces if type(each.get(name)) is str}
            case ast.FormattedValue(value=value):
                return self._texts_of(value)
            case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
                parts = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
                return set(map("".join, product(*map(self._texts_of, parts))))
        return set()

    def storage_connections(self, names: Iterable[str]) -> set[str]:
        """Those of the `ObjectStoragePath`s that the named functions may return."""
        reached = self._reachable(names) if self.mentions("ObjectStoragePath") else set()
        return set(self.connections([name for name in reached if self._builds_path(name)], {}))

    def _builds_path(self, name: str) -> bool:
        return any(isinstance(n, ast.Call) and _name(n.func) == "ObjectStoragePath" for n in self._nodes(name))

    def provider_classes(self, names: Iterable[str]) -> set[type]:
        """The providers' classes that the named functions and classes may build."""
        reached = self._reachable(names) if self._names_connections else ()
        return {cls for name in reached for cls in self._summary(name).classes}

    @cached_property
    def _namespaces(self) -> list[dict[str, Any]]:
        """The top-level values of the modules that have been imported."""
        loaded = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
        return [each for each in loaded if Path(str(each.get("__file__"))) in self._trees]

    @cached_property
    def _imported(self) -> dict[str, set[str]]:
        """What each name that is imported from Airflow stands for, in any of the modules."""
        found = defaultdict(set)
        for node in (node for tree in self._trees.values() for node in ast.walk(tree)):
            for name, path in airflow_names(node):
                found[name].add(path)
        return dict(found)

    def _paths(self, node: ast.AST) -> set[str]:
        if isinstance(node, ast.Attribute):
            return {f"{path}.{node.attr}" for path in self._paths(node.value) if is_module(path)}
        return self._imported.get(_name(node), set())

    def _provider_classes(self, node: ast.AST) -> list[type]:
        """The providers' classes that a name stands for, or that the class of that name has as its bases."""
        own = (each for each in self._definitions.get(_name(node), ()) if isinstance(each, ast.ClassDef))
        named = (node, *(base for each in own for base in each.bases))
        return [cls for each in named for path in sorted(self._paths(each)) if (cls := provider_class(path))]

    @cached_property
    def _definitions(self) -> dict[str, list[ast.AST]]:
        definitions: dict[str, list[ast.AST]] = defaultdict(list)
        for tree in self._trees.values():
            for parent in ast.walk(tree):
                for node in () if isinstance(parent, ast.ClassDef) else ast.iter_child_nodes(parent):
                    if isinstance(node, _DEFINITIONS):
                        definitions[node.name].append(node)
                    elif isinstance(node, ast.Lambda):
                        definitions["<lambda>"].append(node)
                    elif isinstance(node, ast.alias) and node.asname:
                        definitions[node.asname].append(ast.Name(node.name))
                    elif isinstance(node, ast.Assign) and (parent is tree or isinstance(node.value, ast.Constant)):
                        definitions[_name(node.targets[0])].append(node)
        return definitions

    @cached_property
    def previous_names(self) -> list[str]:
        """Airflow 2's names for the previous run that the code has as a parameter or a key."""
        nodes = (node for tree in self._trees.values() for node in ast.walk(tree)) if self.mentions("prev_") else ()
        words = {n.arg if isinstance(n, ast.arg) else n.value for n in nodes if isinstance(n, ast.arg | ast.Constant)}
        return [name for name in PREVIOUS_RUN_NAMES if name in words]

    @cached_property
    def _names_connections(self) -> bool:
        return any(
            map(
                self.mentions,
                ("onnection", "conn_id", "Hook", "_email", "airflow.providers", "airflow.contrib", "ObjectStoragePath"),
            )
        )

    def _nodes(self, name: str) -> Iterator[ast.AST]:
        return (node for definition in self._definitions[name] for node in _running(definition))

    def _summary(self, name: str) -> _Summary:
        if name not in self._summaries:
            nodes = list(self._nodes(name))
            built = [(cls, n) for n in nodes if isinstance(n, ast.Call) for cls in self._provider_classes(n.func)]
            ids = [each for node in nodes if (each := _connection_argument(node, self._imports_airflows_mail))]
            self._summaries[name] = _Summary(
                set(map(_name, nodes)),
                [*ids, *(argument for cls, call in built for argument in ids_of_call(cls, call))],
                [pair for node in nodes for pair in _constants_given(node)],
                [node for node in nodes if isinstance(node, ast.Call) and self._definitions.get(_name(node.func))],
                {cls for cls, _ in built},
            )
        return self._summaries[name]

    def _passed_on(self, call: ast.Call) -> Iterator[tuple[str, ast.AST]]:
        """If what it calls may open a connection, the call's arguments with their parameters' names."""
        if not self._connects(_name(call.func)):
            return
        yield from ((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg)
        for called in self._definitions[_name(call.func)]:
            is_class = isinstance(called, ast.ClassDef)
            for function in ast.iter_child_nodes(called) if is_class else [called]:
                if isinstance(function, _FUNCTIONS) and (not is_class or function.name == "__init__"):
                    names = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
                    yield from zip(names[is_class:], call.args, strict=False)

    def _reachable(self, names: Iterable[str]) -> set[str]:
        """The definitions reachable from these names. Matching is by name alone, so it may include too many."""
        seen: set[str] = set()
        pending = list(names)
        while pending:
            if (name := pending.pop()) and name in self._definitions and name not in seen:
                seen.add(name)
                pending += self._summary(name).names
        return seen


def _running(root: ast.AST, left_out: tuple[type[ast.AST], ...] = ()) -> Iterator[ast.AST]:
    """The nodes under `root` that may run. Annotations and `operator_extra_links` never do."""
    pending = [root]
    while pending:
        node = pending.pop()
        is_link = isinstance(node, ast.Assign) and _name(node.targets[0]) == "operator_extra_links"
        if not is_link and not isinstance(node, left_out):
            yield node
            hint = getattr(node, "annotation", None) or getattr(node, "returns", None)
            pending += (child for child in ast.iter_child_nodes(node) if child is not hint)


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _connection_argument(node: ast.AST, sends_mail: bool) -> ast.AST | None:
    """If the node is a call that opens a connection, the argument that gives its id."""
    if not isinstance(node, ast.Call):
        return None
    called = _name(node.func)
    named = (keyword.value for keyword in node.keywords if (keyword.arg or "").endswith("conn_id"))
    if called in _SQL_USERS:
        return next(named, None) or next(iter(node.args), None) or ast.Constant(_SQL_USERS[called])
    if called == "ObjectStoragePath":
        found = re.search(r"://([\w.-]+)@", ast.unparse(node.args[0])) if node.args else None
        return next(named, None) or (ast.Constant(found[1]) if found else None)
    if called in _MAIL_SENDERS and sends_mail:
        return next(named, None) or ast.Constant(default_connection())
    if called in ("get_connection", "get_connection_from_secrets", "get_hook") or (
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
