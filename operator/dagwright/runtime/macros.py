"""Airflow's `macros`, and the ways in which it writes a time."""

from __future__ import annotations

import importlib
from datetime import date, datetime, timedelta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__all__ = ["DATE_FORMATS", "datetime", "ds_add", "ds_format", "timedelta"]

DATE_FORMATS: dict[str, Callable[[Any], str]] = {
    "ds": lambda time: time.strftime("%Y-%m-%d"),
    "ds_nodash": lambda time: time.strftime("%Y%m%d"),
    "ts": lambda time: time.isoformat(),
    "ts_nodash": lambda time: time.strftime("%Y%m%dT%H%M%S"),
    # Only the date's dashes go: a third one is the sign of the offset.
    "ts_nodash_with_tz": lambda time: time.isoformat().replace("-", "", 2).replace(":", ""),
}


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
