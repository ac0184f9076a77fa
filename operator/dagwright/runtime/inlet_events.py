"""`inlet_events`, for Python tasks and for templates: the past updates of assets, read a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timezone
from itertools import islice
from typing import Any, Optional

from dagwright.sdk.assets import ALIAS, AssetAlias

# Takes an asset, whether the newest come first, and where to go on from. Gives some updates, and the next such place.
ReadPage = Callable[[str, bool, Optional[int]], "tuple[list[Any], int | None]"]


class ByAsset:
    """A mapping whose keys may be given as an `Asset`, an `AssetAlias` or a name."""

    def __getitem__(self, asset: Any) -> Any:
        raise NotImplementedError

    def for_asset(self, *, name: str | None = None, uri: str | None = None) -> Any:
        if not (name or uri):
            raise ValueError("for_asset needs a name or a uri")
        return self[name or uri]

    def for_asset_alias(self, *, name: str) -> Any:
        return self[ALIAS + name]


def key_of(asset: Any) -> str:
    """As a manifest names it."""
    return str(getattr(asset, "key", asset))


class InletEvents(ByAsset):
    def __init__(self, read: ReadPage, inlets: Callable[[], Sequence[Any]]) -> None:
        self._read, self._inlets = read, inlets

    def __getitem__(self, asset: Any) -> History:
        if isinstance(asset, int):
            if not -len(self) <= asset < len(self):
                raise ValueError(f"there is no inlet {asset} here. Name the asset, as in inlet_events['orders']")
            asset = self._inlets()[asset]
        elif isinstance(asset, str) and asset and AssetAlias(asset) in self._inlets():
            asset = ALIAS + asset
        return History(self._read, key_of(asset))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._inlets())

    def __len__(self) -> int:
        return len(self._inlets())

    def __repr__(self) -> str:
        return "<inlet_events>"


class History(Sequence):  # type: ignore[type-arg]
    """One asset's updates, oldest first. Those near either end are found without reading the rest."""

    def __init__(self, read: ReadPage, asset: str) -> None:
        self._read, self._asset = read, asset
        self._pages: dict[tuple[bool, int | None], tuple[list[Any], int | None]] = {}
        self._tests: dict[str, Callable[[Any], bool]] = {}
        self._newest_first = False
        self._limit: int | None = None

    def after(self, after: str | datetime) -> History:
        first = _as_time(after)
        self._tests["after"] = lambda event: event["timestamp"] >= first
        return self

    def before(self, before: str | datetime) -> History:
        last = _as_time(before)
        self._tests["before"] = lambda event: event["timestamp"] <= last
        return self

    def extra(self, key: str, value: Any) -> History:
        self._tests[f"extra {key}"] = lambda event: key in event["extra"] and event["extra"][key] == value
        return self

    def ascending(self, ascending: bool = True) -> History:
        self._newest_first = not ascending
        return self

    def limit(self, limit: int) -> History:
        self._limit = limit
        return self

    def _walk(self, newest_first: bool) -> Iterator[Any]:
        past = None
        while True:
            if (newest_first, past) not in self._pages:
                self._pages[newest_first, past] = self._read(self._asset, newest_first, past)
            events, past = self._pages[newest_first, past]
            yield from (event for event in events if all(test(event) for test in self._tests.values()))
            if past is None:
                return

    def __iter__(self) -> Iterator[Any]:
        return islice(self._walk(self._newest_first), self._limit)

    def __reversed__(self) -> Iterator[Any]:
        return self._walk(not self._newest_first) if self._limit is None else reversed(list(self))

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, int):
            return list(self)[index]
        for event in islice(self, index, None) if index >= 0 else islice(reversed(self), -index - 1, None):
            return event
        raise IndexError(f"{self._asset} has no update {index}")

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return any(True for _ in self)

    def __repr__(self) -> str:
        return f"<the updates of {self._asset}>"


def _as_time(given: str | datetime) -> datetime:
    time = datetime.fromisoformat(given.replace("Z", "+00:00")) if isinstance(given, str) else given
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)
