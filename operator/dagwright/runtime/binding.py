"""Binds a SQL statement's parameters. Strings, quoted names and comments hold none."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from sqlalchemy import bindparam, text
from sqlalchemy.types import NullType

from dagwright.sdk.sql_scripts import quotes_and_comments

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from sqlalchemy import BindParameter, TextClause

_PARAMETER = r"(?P<within>\b[Ii][Nn]\s+)?(?:(?<![:\w]):(?P<name>\w+)|%\((?P<airflow_name>\w+)\)s)"


def escapes_percent(statements: Sequence[str], parameters: Mapping[str, Any], dialect: str, paramstyle: str) -> bool:
    """Whether `%%` stands for one percent sign in these statements, also in strings.

    For Airflow's drivers of PostgreSQL and MySQL it does as soon as there are parameters, used or not. SQL with only
    `:name` was not written for those drivers.
    """
    pattern = f"{quotes_and_comments(dialect)}|%%|{_PARAMETER}"
    found = [match for statement in statements for match in re.finditer(pattern, statement, re.DOTALL)]
    if any(match["airflow_name"] in parameters for match in found):
        return True
    has_colons = any(match["name"] in parameters for match in found)
    return bool(parameters) and not has_colons and paramstyle in ("format", "pyformat")


def bind(statement: str, parameters: Mapping[str, Any], dialect: str, percent_is_escaped: bool) -> TextClause:
    """Binds `:name` and `%(name)s`. A list after IN is spread, and an object is sent as JSON."""
    bound: dict[str, BindParameter[Any]] = {}

    def rewrite(match: re.Match[str]) -> str:
        name = match["name"] or match["airflow_name"]
        if name not in parameters:
            literal = match[0].replace("%%", "%") if percent_is_escaped else match[0]
            # SQLAlchemy would take any colon for the start of a parameter, also in '{"a":1}'.
            return literal.replace(":", r"\:")
        value = parameters[name]
        spread = bool(match["within"]) and isinstance(value, (list, tuple, set))
        if spread or (dialect == "postgresql" and isinstance(value, (list, tuple, set))):
            value = list(value)
        elif isinstance(value, (dict, list)):
            value = json.dumps(value, ensure_ascii=False)
        own_name = f"p{len(bound)}"
        # Without a type, so that the database reads "2026-03-01" as a date wherever it expects one.
        bound[own_name] = bindparam(own_name, value, type_=NullType(), expanding=spread)
        # The space keeps SQLAlchemy from misreading `:day::date`.
        return f"{match['within'] or ''}:{own_name} "

    pattern = "|".join((quotes_and_comments(dialect), "%%", _PARAMETER, ":"))
    return text(re.sub(pattern, rewrite, statement, flags=re.DOTALL)).bindparams(*bound.values())
