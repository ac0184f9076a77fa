"""Runs SQL for Python code, such as a hook or an operator's `execute`. SQLAlchemy is imported on first use."""

from __future__ import annotations

import sys
from typing import Any

from dagwright.runtime import values


def execute_sql(settings: dict[str, Any]) -> Any:
    """Takes the settings of a `sql` task, and gives its result. A row is a tuple, as the drivers give it."""
    from dagwright.runtime.sql import run_sql

    parameters = values.encode(dict(settings.get("parameters") or {}))
    return run_sql({**settings, "parameters": parameters, "tuples": True}, limit=sys.maxsize, keep=True)
