"""Airflow's `macros`."""

from __future__ import annotations

import importlib
from datetime import date, datetime, timedelta

__all__ = ["datetime", "ds_add", "ds_format", "timedelta"]


def ds_add(ds: str, days: int) -> str:
    return (date.fromisoformat(str(ds)) + timedelta(days=days)).isoformat()


def ds_format(ds: str, input_format: str, output_format: str) -> str:
    return datetime.strptime(str(ds), input_format).strftime(output_format)  # noqa: DTZ007


def __getattr__(name: str) -> object:
    """The macros that are slow to import, or that the image may not have."""
    if name not in ("dateutil", "json", "random", "time", "uuid"):
        raise AttributeError(f"there is no macro {name!r}")
    module = importlib.import_module(name)
    return module.random if name == "random" else module
