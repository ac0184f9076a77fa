"""Collects a query's rows, and fails as soon as they no longer fit in an XCom."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from dagwright.runtime import values
from dagwright.sdk.exceptions import Refused


class Rows:
    def __init__(self, limit: int, keep: bool, by_name: bool = False, used: int = 0, tuples: bool = False) -> None:
        """With `by_name` a row is a dict. `used` is the part of the limit that other results have taken."""
        self._limit, self._keep, self._by_name, self._used = limit, keep, by_name, used
        self._row: Any = tuple if tuples else list
        self.begin(())

    def begin(self, columns: Iterable[str]) -> None:
        """Drops the rows of any earlier query."""
        self.kept: list[Any] = []
        self.size = self._used + len("[")
        self._columns = list(columns)

    def add(self, row: Sequence[Any]) -> None:
        if not self._keep:
            return
        cells = dict(zip(self._columns, map(_cell, row))) if self._by_name else self._row(map(_cell, row))
        self.size += len(values.to_json(values.encode(cells))) + len(",")
        if self.size > self._limit:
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
