"""Finds the paths that a module builds from `__file__`, without running the functions that do so."""

import ast
import glob
import os
from collections.abc import Container, Iterator, Mapping
from pathlib import PurePath
from types import ModuleType
from typing import Any, NamedTuple

# Stands for a part that only a running task knows. No path can contain it.
_UNKNOWN = "\0"
_JOINING = {"Path", "PurePath", "str", "fspath", "abspath", "realpath", "normpath", "join"}
_JOINING_METHODS = {"joinpath", "glob", "resolve", "absolute", "as_posix"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class DataPath(NamedTuple):
    pattern: str
    """An absolute glob pattern."""
    is_in_function: bool


def data_paths(tree: ast.Module, top_level: Mapping[str, Any], running: Container[ast.AST]) -> set[DataPath]:
    """The paths among the nodes in `running`. `top_level` has the module's values, or at least its `__file__`."""
    found = set(_Scope(top_level, tree, None).paths_in(tree, running))
    # A folder that is only a step on the way to another path is not wanted whole.
    return {each for each in found if not any(other.pattern.startswith(f"{each.pattern}/") for other in found)}


class _Scope:
    def __init__(self, values: Mapping[str, Any], body: ast.AST, outer: "_Scope | None") -> None:
        self._values, self._outer = values, outer
        statements = ast.walk(body) if outer else ast.iter_child_nodes(body)
        self._assigned = {
            node.targets[0].id: node.value
            for node in statements
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        }

    def paths_in(self, node: ast.AST, running: Container[ast.AST]) -> Iterator[DataPath]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, _FUNCTIONS):
                yield from _Scope(self._values, child, self).paths_in(child, running)
            elif child in running and not isinstance(child, ast.Constant) and (text := self._text(child))[:1] == "/":
                yield DataPath(os.path.normpath(text).replace(_UNKNOWN, "*"), self._outer is not None)
            else:
                yield from self.paths_in(child, running)

    def _text(self, node: ast.AST) -> str:
        """The node's value as a pattern."""
        match node:
            case ast.Constant(value=str(text)):
                return text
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
                return self._text(left) + self._text(right)
            case ast.JoinedStr(values=parts):
                return "".join(map(self._text, parts))
            case ast.FormattedValue(value=value):
                return self._text(value)
            case ast.Call(func=ast.Attribute(value=path, attr="with_name"), args=[name_node]):
                return f"{self._up(path, 1)}/{self._text(name_node)}"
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
        if (not self._outer and name in self._values) or name not in self._assigned:
            return self._outer._named(name) if self._outer else _known(self._values.get(name))
        # Its own value may mention it.
        value = self._assigned.pop(name)
        text = self._text(value)
        self._assigned[name] = value
        return text

    def _joined(self, parts: list[ast.expr]) -> str:
        return "/".join(map(self._text, parts)) or _UNKNOWN

    def _up(self, node: ast.AST, levels: int) -> str:
        text = self._text(node)
        return os.path.normpath(text + "/.." * levels) if text.startswith("/") else _UNKNOWN


def _known(value: object) -> str:
    return glob.escape(str(value)) if type(value) is str or isinstance(value, PurePath) else _UNKNOWN
