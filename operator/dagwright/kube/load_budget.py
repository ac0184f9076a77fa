"""Bounds how long one namespace's resources can delay the operator's start for the others."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from dagwright.engine.background import Background

_SECONDS_EACH = 5.0


class LoadBudget:
    def __init__(self, background: Background) -> None:
        self._background = background
        self._seconds_left: dict[str, float] = defaultdict(lambda: _SECONDS_EACH)
        self.late: set[str] = set()
        """The namespaces that have used up their time. They are loaded after the start, and ignored until then."""

    async def spend(self, namespace: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Does the work while the namespace has time left. Work that outlasts that goes on in the background."""
        if namespace not in self.late:
            began, task = self._background.loop.time(), self._background.spawn(work())
            await asyncio.wait([task], timeout=max(self._seconds_left[namespace], 0))
            self._seconds_left[namespace] -= self._background.loop.time() - began
            if not task.done():
                self.late.add(namespace)
