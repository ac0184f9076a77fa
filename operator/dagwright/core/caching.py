"""A cache for the results of slow calls, in which callers that ask at the same time share one call."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

from cachetools import TTLCache

Result = TypeVar("Result")

_MOST_RESULTS = 10_000


class CallCache(Generic[Result]):
    """An error is never kept. Callers get the same object, so none may change it."""

    def __init__(self, seconds: float, falsy_seconds: float | None = None) -> None:
        """A result is kept for `seconds` from the start of its call, or for `falsy_seconds` if it is falsy."""
        self._seconds, self._falsy_seconds = seconds, seconds if falsy_seconds is None else falsy_seconds
        self._calls = TTLCache[Hashable, tuple[float, asyncio.Task[Result]]](_MOST_RESULTS, seconds, time.monotonic)

    async def get(
        self, key: Hashable, call: Callable[[], Coroutine[Any, Any, Result]], max_age: float | None = None
    ) -> Result:
        kept = self._calls.get(key)
        if kept is None or not self._is_good(*kept, self._seconds if max_age is None else max_age):
            kept = self._calls[key] = time.monotonic(), asyncio.create_task(call())
            # Reads the error, which asyncio would log if every caller has gone by then.
            kept[1].add_done_callback(lambda task: task.cancelled() or task.exception())
        return kept[1].result() if kept[1].done() else await asyncio.shield(kept[1])

    def _is_good(self, began: float, call: asyncio.Task[Result], max_age: float) -> bool:
        if not call.done():
            return True
        if call.cancelled() or call.exception():
            return False
        return time.monotonic() - began < (max_age if call.result() else min(max_age, self._falsy_seconds))
