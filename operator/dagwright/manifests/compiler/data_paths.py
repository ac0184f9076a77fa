"""Finds the paths that a module builds from `__file__`, without running the functions that do so."""

import ast
import glob
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Set
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, NamedTuple

# Stands for a part that only a running task knows. It is no NUL, at which `normpath` may cut a path off.
_UNKNOWN = "\x01"
_JOINING = {"Path", "PurePath", "str", "fspath", "abspath", "realpath", "normpath", "join"}
_JOINING_METHODS = {"joinpath", "glob", "resolve", "absolute", "as_posix"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_DEEPEST = 50
_LONGEST_PATH = 4096


class DataPath(NamedTuple):
    pattern: str
    """An absolute glob pattern."""
    is_in_function: bool

    @property
    def start(self) -> Path:
        """The path up to the first wildcard."""
        return Path(re.sub(r"\[([\[*?])\]", r"\1", re.split(r"(?<!\[)[*?]", self.pattern)[0]))


def names_from_file(trees: Iterable[ast.Module]) -> set[str]:
    """`__file__`, and the names whose values may be built from it. Matching is by name alone."""
    gives = defaultdict(set)
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.Assign(targets=targets):
                bound = {name for target in targets for name in _names_in(target)}
            case ast.AnnAssign(target=target) | ast.NamedExpr(target=target) | ast.For(target=target):
                bound = _names_in(target)
            case ast.FunctionDef(name=name):
                bound = {name}
            case ast.alias(name=name, asname=str(other)):
                gives[name].add(other)
                continue
            case _:
                continue
        for name in _names_in(node.iter if isinstance(node, ast.For) else node):
            gives[name] |= bound
    found, pending = set(), ["__file__"]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += gives[name]
    return found


def data_paths(
    tree: ast.Module, top_level: Mapping[str, Any], running: Container[ast.AST], from_file: Set[str]
) -> set[DataPath]:
    """The paths among the nodes in `running` that use a name of `from_file`.

    `top_level` has the module's values, or at least its `__file__`.
    """
    found = set()
    pending: list[tuple[ast.AST, _Scope]] = [(tree, _Scope(top_level, tree, None))]
    while pending:
        node, scope = pending.pop()
        if isinstance(node, _FUNCTIONS):
            scope = _Scope(top_level, node, scope)
        elif node in running and (text := scope.text(node))[:1] == "/" and _names_in(node) & from_file:
            found.add(DataPath(os.path.normpath(re.sub(f"{_UNKNOWN}+", "*", text)), scope.outer is not None))
            continue
        pending += ((child, scope) for child in ast.iter_child_nodes(node))
    # A folder that is only a step on the way to another path is not wanted whole.
    steps = {str(folder) for each in found for folder in PurePath(each.pattern).parents}
    return {each for each in found if each.pattern not in steps}


def _names_in(root: ast.AST) -> set[str]:
    nodes = (node for node in ast.walk(root) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in nodes}


class _Scope:
    def __init__(self, values: Mapping[str, Any], body: ast.AST, outer: "_Scope | None") -> None:
        self._values, self.outer = values, outer
        nodes = list(ast.walk(body) if outer else ast.iter_child_nodes(body))
        self._assigned = {
            node.targets[0].id: node.value
            for node in nodes
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        }
        self._local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        self._local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        self._texts: dict[ast.AST, str] = {}
        self._depth = 0

    def text(self, node: ast.AST) -> str:
        """The node's value as a pattern. Each node is worked out once."""
        if node not in self._texts and self._depth < _DEEPEST:
            self._texts[node] = _UNKNOWN  # Its own value may mention it.
            self._depth += 1
            text = self._evaluated(node)
            self._depth -= 1
            self._texts[node] = text if len(text) <= _LONGEST_PATH else _UNKNOWN
        return self._texts.get(node, _UNKNOWN)

    def _evaluated(self, node: ast.AST) -> str:
        match node:
            case ast.Constant(value=str(text)):
                return text if "*" in text or "?" in text else glob.escape(text)
            case ast.Name(id=name):
                return self._named(name)
            case ast.Attribute(value=path, attr="parent"):
                return self._up(path, 1)
            case ast.Subscript(value=ast.Attribute(value=path, attr="parents"), slice=ast.Constant(value=int(index))):
                return self._up(path, index + 1)
            case ast.Attribute(value=ast.Name(id=name)) if isinstance(module := self._values.get(name), ModuleType):
                return _known(vars(module).get(node.attr))
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return self._joined([left, right])
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self.text(left) + self.text(right)
            case ast.JoinedStr(values=parts):
                return "".join(map(self.text, parts))
            case ast.FormattedValue(value=value):
                return self.text(value)
            case ast.Call(func=ast.Attribute(value=path, attr="with_name"), args=[name_node]):
                return f"{self._up(path, 1)}/{self.text(name_node)}"
            case ast.Call(func=ast.Attribute(value=path, attr="rglob"), args=[pattern]):
                return self._joined([path, ast.Constant("**"), pattern])
            case ast.Call(func=ast.Attribute(value=path, attr=name)) if name in _JOINING_METHODS:
                is_module = isinstance(path, ast.Name) and path.id == "glob"
                return self._joined(node.args if is_module else [path, *node.args])
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *_]):
                if name == "dirname":
                    return self._up(first, 1)
                return self._joined(node.args) if name in _JOINING else _UNKNOWN
        return _UNKNOWN

    def _named(self, name: str) -> str:
        if name in self._assigned and (self.outer or name not in self._values):
            return self.text(self._assigned[name])
        text = self.outer._named(name) if self.outer else _known(self._values.get(name))
        # A parameter hides a name outside, though one for a folder is mostly given that very folder.
        return _UNKNOWN if name in self._local and not text.startswith("/") else text

    def _joined(self, parts: list[ast.expr]) -> str:
        return "/".join(map(self.text, parts)) or _UNKNOWN

    def _up(self, node: ast.AST, levels: int) -> str:
        text = self.text(node)
        return os.path.normpath(text + "/.." * levels) if text.startswith("/") else _UNKNOWN


def _known(value: object) -> str:
    return glob.escape(str(value)) if type(value) is str or isinstance(value, PurePath) else _UNKNOWN
