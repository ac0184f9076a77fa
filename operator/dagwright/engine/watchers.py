"""Waking whoever waits for something of another run, without polling."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar

from dagwright.engine.background import Background

T = TypeVar("T")


_WOKEN_AT_ONCE = 500


class Watchers:
    def __init__(self, background: Background) -> None:
        self._to_wake: OrderedDict[asyncio.Event, None] = OrderedDict()
        self._wake_soon = background.coalesced(self._wake)
        self._waiting: dict[Hashable, dict[asyncio.Event, None]] = {}

    def notify(self, *keys: Hashable) -> None:
        for key in keys:
            if events := self._waiting.get(key):
                self._to_wake.update(events)
                self._wake_soon()

    def _wake(self) -> None:
        """In batches, since all that are woken run before the event loop looks at anything else."""
        for _ in range(min(len(self._to_wake), _WOKEN_AT_ONCE)):
            self._to_wake.popitem(last=False)[0].set()
        if self._to_wake:
            self._wake_soon()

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
