"""Keeps finished pods from piling up where removing them is slower than creating new ones.

Each namespace has its own, so that a webhook that holds up the deletions in one stops no creates in another.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from dagwright.kube.api import ApiError

# Twice a Dag's creates, since a removal takes two requests.
_AT_ONCE = 16
_TIMEOUT = 30


class Removals:
    def __init__(self, most: int) -> None:
        self.limit = asyncio.Semaphore(_AT_ONCE)
        self._most, self._pending = most, 0
        self._one_done = asyncio.Event()
        self._overdue_at = 0.0

    @contextmanager
    def counting(self) -> Iterator[None]:
        if self._pending == self._most:
            self._overdue_at = asyncio.get_running_loop().time() + _TIMEOUT
        self._pending += 1
        try:
            yield
        finally:
            self._pending -= 1
            self._one_done.set()

    async def catch_up(self) -> None:
        """Waits until few enough removals are pending. Times out, so that a task can say why it waits."""
        try:
            while self._pending > self._most:
                self._one_done.clear()
                async with asyncio.timeout_at(self._overdue_at):
                    await self._one_done.wait()
        except TimeoutError:
            message = "Finished pods of this namespace are not being removed, and new ones wait for that"
            raise ApiError(503, "RemovalsBehind", message) from None
