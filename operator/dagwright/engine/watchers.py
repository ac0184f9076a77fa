"""Waking whoever waits for something of another run, without polling."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar

T = TypeVar("T")


class Watchers:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, dict[asyncio.Event, None]] = {}

    def notify(self, *keys: Hashable) -> None:
        for key in keys:
            for event in self._waiting.get(key, ()):
                event.set()

    async def until(self, check: Callable[[], Awaitable[T | None]], *keys: Hashable) -> T:
        """Checks now and whenever one of the keys is notified, until the check gives something."""
        event = asyncio.Event()
        for key in keys:
            self._waiting.setdefault(key, {})[event] = None
        try:
            while (result := await check()) is None:
                await event.wait()
                event.clear()
            return result
        finally:
            for key in set(keys):
                del self._waiting[key][event]
                if not self._waiting[key]:
                    del self._waiting[key]
