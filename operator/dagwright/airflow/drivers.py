"""Keeps the PostgreSQL provider on the driver that it has under Airflow 2.

The provider takes psycopg 3 wherever that and SQLAlchemy 2 are installed, and installing Dagwright brings both.
Airflow 2 allows only SQLAlchemy 1.4, so its files count on psycopg2, whose results and parameters differ.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from dagwright.sdk.context import get_current_context, in_task


@contextlib.contextmanager
def as_in_airflow(module: str) -> Iterator[None]:
    """Wrap the import of a provider's module in this."""
    is_airflow_2 = in_task() and getattr(get_current_context(), "airflow", None) == 2
    if not (is_airflow_2 and module == "airflow.providers.postgres.hooks.postgres" and find_spec("psycopg2")):
        yield
        return
    loaded = sys.modules.get("psycopg")
    sys.modules["psycopg"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["psycopg"]
        if loaded:
            sys.modules["psycopg"] = loaded
