"""Collects a query's rows, and fails as soon as they no longer fit in an XCom."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dagwright.runtime import values
from dagwright.sdk.exceptions import Refused


class Rows:
    def __init__(self, limit: int, keep: bool) -> None:
        self._limit = limit
        self._keep = keep
        self.clear()

    def clear(self) -> None:
        self.kept: list[list[Any]] = []
        self._size = len("[")

    def add(self, row: Sequence[Any]) -> None:
        if not self._keep:
            return
        cells = [_cell(cell) for cell in row]
        self._size += len(values.to_json(values.encode(cells))) + len(",")
        if self._size > self._limit:
            raise Refused(
                "XComTooLarge",
                f"the result passed the limit of {self._limit:,} bytes at row {len(self.kept) + 1:,}. "
                "Leave the rows in a table, and pass on its name or a count",
            )
        self.kept.append(cells)


def _cell(value: Any) -> Any:
    """Types that only one database has, such as ranges and addresses, come as text."""
    try:
        values.encode(value)
    except Refused:
        return [_cell(item) for item in value] if isinstance(value, list) else str(value)
    return value
