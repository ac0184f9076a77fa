"""Timers and background tasks. An unexpected error in one stops the engine, since its memory may now be wrong."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from dagwright.engine.ports import Clock

T = TypeVar("T")

# The loop's clock drifts from the wall clock, and stands still while a machine sleeps.
_LONGEST_SLEEP = 900


class Background:
    def __init__(self, clock: Clock = time.time, threaded: bool = True) -> None:
        self.now = clock
        self._threaded = threaded
        self.loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[None] = self.loop.create_future()
        self._tasks: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self.loop.create_task(work)
        if self.failure.done():
            task.cancel()
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    async def in_thread(self, function: Callable[..., T], *args: Any) -> T:
        """Runs pure CPU work off the event loop. Without `threaded` it runs inline, as virtual time needs."""
        return await asyncio.to_thread(function, *args) if self._threaded else function(*args)

    def soon(self, callback: Callable[[], object]) -> None:
        self.loop.call_soon(self.guard, callback)

    def at(self, moment: float, callback: Callable[[], object]) -> "Timer":
        return Timer(self, moment, callback)

    async def sleep_until(self, moment: float) -> None:
        while (left := moment - self.now()) > 0:
            await asyncio.sleep(_nap(left))

    def guard(self, callback: Callable[[], object]) -> None:
        try:
            if not self.failure.done():
                callback()
        except Exception as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_exception(error)
            for task in self._tasks:
                task.cancel()

    async def close(self) -> None:
        self.failure.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)


class Timer:
    """Fires at a time of the wall clock, never before it, and never within the call that made it."""

    __slots__ = ("_background", "_callback", "_handle", "_moment")

    def __init__(self, background: Background, moment: float, callback: Callable[[], object]) -> None:
        self._background, self._moment, self._callback = background, moment, callback
        self._sleep()

    def cancel(self) -> None:
        self._handle.cancel()

    def _sleep(self) -> None:
        self._handle = self._background.loop.call_later(_nap(self._moment - self._background.now()), self._wake)

    def _wake(self) -> None:
        if self._background.now() < self._moment:
            self._sleep()
        else:
            self._background.guard(self._callback)


def _nap(left: float) -> float:
    return min(max(left, 0.001), _LONGEST_SLEEP)
