"""Runs SQL for Python code, such as a hook or an operator's `execute`. SQLAlchemy is imported on first use."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from dagwright.runtime import values
from dagwright.sdk.declaring import as_list
from dagwright.sdk.sql_scripts import named_statements


def execute_sql(conn_id: str, sql: str | Sequence[str], parameters: Any, split: bool | None) -> Any:
    """Runs the SQL in one transaction, and returns the last statement's rows, or how many it changed."""
    from dagwright.runtime.sql import run_sql

    statements, named = named_statements(as_list(sql), parameters, split)
    request = {"connection": conn_id, "statements": statements, "parameters": values.encode(dict(named or {}))}
    result = run_sql(request, limit=sys.maxsize, keep=True)
    return list(map(tuple, result)) if isinstance(result, list) else result
