"""Airflow takes SQL as a script with the driver's placeholders. A `sql` task takes statements with named ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any


def named_statements(scripts: Iterable[str], parameters: Any, split: bool | None) -> tuple[list[str], Any]:
    """The statements, and their parameters by name."""
    texts = list(scripts) if split is False else [statement for script in scripts for statement in _split(script)]
    if not isinstance(parameters, (list, tuple)):
        return texts, parameters
    return list(map(_number_parameters, texts)), {f"p{at}": value for at, value in enumerate(parameters, start=1)}


def _split(script: str) -> list[str]:
    """A script with a Jinja block stays whole, as the block may span statements."""
    if "{%" in script or ";" not in script.strip().rstrip(";"):
        return [script.strip()]
    import sqlparse

    pieces = sqlparse.split(script)
    return [piece for piece in pieces if sqlparse.format(piece, strip_comments=True).strip(" ;\n")]


def _number_parameters(statement: str) -> str:
    """Turns each `%s` and `?` outside quotes and comments into `:p1`, `:p2` and so on."""
    from sqlparse import lexer, tokens

    numbers = itertools.count(1)
    return "".join(
        f":p{next(numbers)}" if kind is tokens.Name.Placeholder and text in ("%s", "?") else text
        for kind, text in lexer.tokenize(statement)  # type: ignore[no-untyped-call]
    )


def fetch_all_handler(cursor: Any) -> Any:
    return None if cursor.description is None else cursor.fetchall()


def fetch_one_handler(cursor: Any) -> Any:
    return None if cursor.description is None else cursor.fetchone()
