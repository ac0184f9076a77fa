"""Commit, then act.

The engine changes its memory first and notes each change here. Changes are committed in order and in groups, and
nothing is done or said outside the process before the changes that came before it are committed. So a crash at any
point loses only what nobody has seen. While the database is away, the same commit is tried again, and effects wait.

The exception is what a restart would find out again, such as that a pod runs. That is noted `at_leisure`.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from dagwright.core.pauses import pauses
from dagwright.core.records import Record, Value
from dagwright.engine.background import Background, Timer
from dagwright.store.changes import Changes, ValueGroup
from dagwright.store.database import UNAVAILABLE, Database
from dagwright.store.volume import is_full

P = ParamSpec("P")
T = TypeVar("T")
# Runs blocking calls one at a time, in order.
Worker = Callable[[Callable[[], Any]], Awaitable[Any]]

# From a task's end to its successor's attempt takes this many turns of the loop. Both should share one commit.
_TURNS_TO_GATHER = 4
_LEISURE = 1

log = logging.getLogger(__name__)


def on_own_thread() -> Worker:
    return partial(asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1, "database"))


class Journal:
    def __init__(self, database: Database, background: Background, worker: Worker) -> None:
        self.database = database
        self.trouble: str | None = None
        """Why the database cannot be used just now."""
        self.disk_full = asyncio.Event()
        """Set while a commit waits for room on the database's disk."""
        self.changes_noted = 0
        self._background = background
        self._worker = worker
        self._changes = Changes()
        self._effects: list[Callable[[], object]] = []
        self._leisurely_effects: list[Callable[[], object]] = []
        self._flushing = self._must_commit = self._at_leisure = False
        self._leisure_ends: Timer | None = None

    @property
    def changes(self) -> Changes:
        """The next commit, to add to."""
        self.changes_noted += 1
        if self._at_leisure:
            self._leisure_ends = self._leisure_ends or self._background.at(
                self._background.now() + _LEISURE, self.hurry
            )
        else:
            self.hurry()
        return self._changes

    def save(self, record: Record) -> None:
        self.changes.saved[record] = None

    def after(self, effect: Callable[[], object]) -> None:
        """Runs the effect once all changes so far are committed. Only one noted at leisure waits for such changes."""
        if self._at_leisure and self._changes:
            self._leisurely_effects.append(effect)
        else:
            self._effects.append(effect)
            self._wake()

    @contextmanager
    def at_leisure(self, applies: bool = True) -> Iterator[None]:
        """These changes start no commit. They go with the next one, which comes within a second."""
        before, self._at_leisure = self._at_leisure, applies
        try:
            yield
        finally:
            self._at_leisure = before

    def hurry(self) -> None:
        self._must_commit = True
        self._wake()

    def uncommitted(self, group: ValueGroup, key: str) -> Value | None:
        """A value that the next commit stores."""
        return self._changes.values.get(group, {}).get(key)

    async def committed(self) -> None:
        if self._flushing:
            done = asyncio.Event()
            self.after(done.set)
            await done.wait()

    async def call(self, function: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls a function of the store, which sees all changes so far but those noted at leisure."""
        await self.committed()
        return await self._retry_until_done(partial(function, self.database, *args, **kwargs))

    async def call_now(self, function: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Like `call`, but it does not wait for a commit, and raises if the database is unavailable."""
        result: T = await self._worker(partial(function, self.database, *args, **kwargs))
        return result

    def _wake(self) -> None:
        if not self._flushing:
            self._flushing = True
            self._background.spawn(self._flush())

    async def _flush(self) -> None:
        while self._must_commit or self._effects:
            for _ in range(_TURNS_TO_GATHER if self._must_commit else 0):
                await asyncio.sleep(0)
            effects, self._effects = self._effects, []
            if self._must_commit:
                effects += self._leisurely_effects
                await self._commit()
            for effect in effects:
                effect()
        self._flushing = False

    async def _commit(self) -> None:
        if self._leisure_ends:
            self._leisure_ends.cancel()
        changes, self._changes, self._leisurely_effects = self._changes, Changes(), []
        self._must_commit, self._leisure_ends = False, None
        if changes:
            await self._retry_until_done(changes.freeze(self.database), is_commit=True)
            self.disk_full.clear()

    async def _retry_until_done(self, call: Callable[[], T], is_commit: bool = False) -> T:
        delays = pauses(0.05, 2)
        while True:
            try:
                result: T = await self._worker(call)
            except UNAVAILABLE as error:
                trouble = str(getattr(error, "orig", error)).partition("\n")[0]
                if trouble != self.trouble:
                    log.error("Waiting for the database: %s", trouble)
                self.trouble = trouble
                if is_commit and is_full(error):
                    self.disk_full.set()
                await asyncio.sleep(next(delays))
            else:
                if self.trouble:
                    log.info("The database is back")
                self.trouble = None
                return result
