"""Keeps finished pods from piling up where removing them is slower than creating new ones.

Each namespace counts for itself, so that a webhook that holds up the deletions in one stops no creates in another.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

_AT_ONCE = 8


class Removals:
    def __init__(self, most: int) -> None:
        self.turns: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_AT_ONCE))
        self._most = most
        self._pending: Counter[str] = Counter()
        self._one_done = asyncio.Event()

    @contextmanager
    def counting(self, namespace: str) -> Iterator[None]:
        self._pending[namespace] += 1
        try:
            yield
        finally:
            self._pending[namespace] -= 1
            self._one_done.set()

    async def catch_up(self, namespace: str) -> None:
        while self._pending[namespace] > self._most:
            self._one_done.clear()
            await self._one_done.wait()
