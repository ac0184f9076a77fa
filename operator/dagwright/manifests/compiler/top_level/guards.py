"""Catches the uses of a placeholder that it cannot see itself: `is None`, and looking at text that was made from it.

The user's modules are compiled with a check around each value that they compare, test, look up or take apart.
"""

import ast
import builtins
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from dagwright.manifests.compiler.files import is_users
from dagwright.manifests.compiler.top_level.placeholders import INSPECTING, Placeholder, issued, within

_INSPECTED, _TESTED, _IDENTIFIED = "__dagwright_inspected__", "__dagwright_tested__", "__dagwright_identified__"
# Around a statement or a script, these leave a placeholder as it is.
_TRIMMING = {"strip", "lstrip", "rstrip"}
_INSPECTING_CALLS = {"bool", "eval", "float", "int", "len", "literal_eval", "loads", "get"}


def _inspected(value: Any) -> Any:
    # A placeholder itself knows which uses it allows.
    if issued and type(value) is str and (placeholder := within(value)):
        placeholder.reject()
    return value


def _tested(value: Any) -> Any:
    return issued.get(value, value) if type(value) is str else value


def _identified(value: Any) -> Any:
    if isinstance(value, Placeholder) and value.may_be_none:
        value.reject()
    return value


def _checked(check: str, node: ast.expr) -> ast.expr:
    if isinstance(node, ast.Constant | ast.Slice | ast.Tuple | ast.Starred | ast.Compare):
        return node
    return ast.copy_location(ast.Call(ast.copy_location(ast.Name(check, ast.Load()), node), [node], []), node)


class _Guards(ast.NodeTransformer):
    def visit(self, node: Any) -> Any:
        # An annotation may be kept as text, which libraries evaluate later.
        hints = {name: hint for name in ("annotation", "returns") if (hint := getattr(node, name, None))}
        vars(node).update(dict.fromkeys(hints))
        self.generic_visit(node)
        vars(node).update(hints)
        match node:
            case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
                node.left = _checked(_IDENTIFIED, node.left)
            case ast.Compare():
                node.left = _checked(_INSPECTED, node.left)
                node.comparators = [_checked(_INSPECTED, each) for each in node.comparators]
            case ast.If() | ast.IfExp() | ast.While():
                node.test = _checked(_TESTED, node.test)
            case ast.Match():
                node.subject = _checked(_IDENTIFIED, _checked(_INSPECTED, node.subject))
            case ast.Subscript(ctx=ast.Load()):
                node.value, node.slice = _checked(_INSPECTED, node.value), _checked(_INSPECTED, node.slice)
            case ast.Call(func=ast.Attribute(attr=name)) if name in INSPECTING - _TRIMMING:
                node.func.value = _checked(_INSPECTED, node.func.value)  # type: ignore[attr-defined]
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=[first, *_]):
                node.args[0] = _checked(_INSPECTED, first) if name in _INSPECTING_CALLS else first
        return node


def install() -> None:
    """Guards each of the user's modules that this process imports from now on."""
    vars(builtins).update({_INSPECTED: _inspected, _TESTED: _tested, _IDENTIFIED: _identified})
    unguarded = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if not is_users(loader.path):
            return unguarded(loader, name)
        tree = ast.parse(loader.get_data(loader.path), loader.path)
        # A chain such as `a >> b >> c` is as deep as it is long, and each level takes two calls.
        sys.setrecursionlimit((limit := sys.getrecursionlimit()) * 8)
        try:
            return compile(_Guards().visit(tree), loader.path, "exec", dont_inherit=True)
        finally:
            sys.setrecursionlimit(limit)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
