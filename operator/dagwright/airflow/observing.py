"""Where providers report their metrics and lineage. Nothing collects either, as in an Airflow with no plugins."""

from __future__ import annotations

import contextlib
from typing import Any


def _discard(*_args: Any, **_kwargs: Any) -> None:
    pass


class Stats:
    incr = decr = gauge = timing = staticmethod(_discard)

    @staticmethod
    def timer(*_args: Any, **_kwargs: Any) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()


class _LineageCollector:
    add_input_asset = add_output_asset = add_input_dataset = add_output_dataset = add_extra = staticmethod(_discard)


def get_hook_lineage_collector() -> _LineageCollector:
    return _LineageCollector()


def hookimpl(function: Any = None, **_: Any) -> Any:
    """Marks a listener's or a policy's function. Only a plugin could register one, so it is never called."""
    return hookimpl if function is None else function
