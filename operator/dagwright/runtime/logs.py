"""Sends `logging` to the task's log from INFO up."""

from __future__ import annotations

from dagwright.runtime.importing import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def show_logging() -> None:
    when_imported("logging", _configure)


def _configure(logging: Any) -> None:
    # The handler of last resort, and not one on the root, so that the task's own `basicConfig` still takes effect.
    logging.root.setLevel(logging.INFO)
    logging.lastResort.setLevel(logging.NOTSET)
    logging.lastResort.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
