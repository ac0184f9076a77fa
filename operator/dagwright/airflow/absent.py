"""What a file gets for a name of Airflow's that Dagwright lacks: it can be imported, and is refused when it is used.

Teams' files and shared modules import much that a given DAG never touches. An import that the file guards with `try`
still fails, so that the file takes the way out that it has prepared.
"""

from __future__ import annotations

import ast
import functools
from abc import ABCMeta
from collections.abc import Iterator
from typing import Any, NoReturn

from dagwright.sdk.declaring import UnsupportedName, caller

_IMPORTS = (ast.Import, ast.ImportFrom)


class _Absent(ABCMeta):
    """An `ABCMeta`, so that a class can have one beside an abstract base."""

    _problem: str

    def _refuse(cls, *_: object, **__: object) -> NoReturn:
        raise UnsupportedName(cls._problem)

    __call__ = __str__ = __fspath__ = __bool__ = __iter__ = __add__ = __radd__ = _refuse

    def __getattr__(cls, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        cls._refuse()

    def __getitem__(cls, parameters: object) -> _Absent:
        """For an annotation such as `Generic[T]`."""
        return cls


@functools.cache
def absent(path: str, problem: str) -> Any:
    """A class, so that it can be named in an annotation, among bases, in `isinstance` and after `except`."""
    return _Absent(path.rpartition(".")[2], (Exception,), {"_problem": problem})


def is_plainly_imported() -> bool:
    """Whether the user's line that is running is an import with no way out."""
    origin = caller(within=("dagwright.", "importlib.", "_frozen_importlib"))
    return origin.line in _lines_of_imports(origin.file)


@functools.cache
def _lines_of_imports(file: str) -> set[int]:
    try:
        with open(file, "rb") as source:
            tree = ast.parse(source.read())
    except OSError:  # The code was given to `exec`.
        return set()
    return {line for node in plain_imports(tree) for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def plain_imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    """The imports for whose failure the code has made no provision."""
    if isinstance(node, _IMPORTS):
        yield node
    elif not isinstance(node, ast.expr):
        guarded = node.body if isinstance(node, ast.Try) and _guards_imports(node) else ()
        for child in ast.iter_child_nodes(node):
            if child not in guarded:
                yield from plain_imports(child)


def _guards_imports(block: ast.Try) -> bool:
    """A handler that takes any error is meant for an import only if the block does little else."""
    caught = " ".join(ast.dump(handler.type) for handler in block.handlers if handler.type)
    only_imports = all(isinstance(statement, (*_IMPORTS, ast.Assign)) for statement in block.body)
    return "ImportError" in caught or "ModuleNotFoundError" in caught or (bool(block.handlers) and only_imports)
