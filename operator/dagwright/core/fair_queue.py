"""A semaphore that serves namespaces in rotation, so that one with many requests cannot starve the others."""

import asyncio
import math
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class FairQueue:
    def __init__(self, capacity: int, share: float = math.inf, amount: int = 1) -> None:
        """Each holder takes `amount` of `capacity`. A namespace that holds `share` or more has to wait."""
        self._free, self._share, self._amount = capacity, share, amount
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    def has_room(self, namespace: str) -> bool:
        return self._free >= self._amount and self._held[namespace] < self._share

    @asynccontextmanager
    async def hold(self, namespace: str) -> AsyncIterator[Callable[[int], None]]:
        """Does not suspend if there is room. Gives a function with which the holder lowers its amount."""
        await self._acquire(namespace)
        held = self._amount

        def lower_to(amount: int) -> None:
            nonlocal held
            released = max(held - amount, 0)
            held -= released
            self._release(namespace, released)

        try:
            yield lower_to
        finally:
            lower_to(0)

    async def _acquire(self, namespace: str) -> None:
        if self.has_room(namespace):
            self._take(namespace, self._amount)
            return
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(namespace, deque()).append(granted)
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self._release(namespace, self._amount)
            raise

    def _take(self, namespace: str, amount: int) -> None:
        self._free -= amount
        self._held[namespace] += amount
        if not self._held[namespace]:
            del self._held[namespace]

    def _release(self, namespace: str, amount: int) -> None:
        self._take(namespace, -amount)
        while self._free >= self._amount and (first := next(filter(self.has_room, self._waiting), None)) is not None:
            queue = self._waiting.pop(first)
            if not (granted := queue.popleft()).cancelled():
                self._take(first, self._amount)
                granted.set_result(None)
            if queue:
                self._waiting[first] = queue
