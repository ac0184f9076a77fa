"""Binds a SQL statement's parameters. Strings, quoted names and comments stay as written."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from sqlalchemy import bindparam, text
from sqlalchemy.types import NullType

from dagwright.sdk.sql_scripts import quotes_and_comments

if TYPE_CHECKING:
    from collections.abc import Mapping

    from sqlalchemy import BindParameter, TextClause

_PARAMETER = r"(?P<within>\b[Ii][Nn]\s+)?(?:(?<![:\w]):(?P<name>\w+)|%\((?P<airflow_name>\w+)\)s)"


def bind(statement: str, parameters: Mapping[str, Any], dialect: str) -> TextClause:
    """Binds `:name` and `%(name)s`. A list after IN is spread, and an object is sent as JSON."""
    bound: dict[str, BindParameter[Any]] = {}

    def rewrite(match: re.Match[str]) -> str:
        name = match["name"] or match["airflow_name"]
        if name not in parameters:
            # SQLAlchemy would take any colon for the start of a parameter, also in '{"a":1}'.
            return match[0].replace(":", r"\:")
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

    pattern = "|".join((quotes_and_comments(dialect), _PARAMETER, ":"))
    return text(re.sub(pattern, rewrite, statement, flags=re.DOTALL)).bindparams(*bound.values())
