"""Reads that many instances make alike. They share one, so a mapped task does not cost the square of its size."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar, cast

from dagwright.core.records import RunRecord
from dagwright.engine.journal import Journal
from dagwright.engine.state import Run
from dagwright.resources.status import State
from dagwright.store import queries

T = TypeVar("T")

# The results of the largest mapped task come in 26 pages.
_KEPT = 40


@dataclass(slots=True)
class _Answer:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    found: list[Any] = field(default_factory=list)


class SharedReads:
    """Nobody may change what these give."""

    def __init__(self, journal: Journal, live: dict[int, Run]) -> None:
        self._journal, self._live = journal, live
        self._answer = lru_cache(_KEPT)(lambda *_: _Answer())

    async def call(self, function: Callable[..., T], *args: Hashable, version: Hashable = None) -> T:
        """As `Journal.call`. The answer holds for as long as `version` is the same, or by default until any change."""
        answer = self._answer(function, args, (self._journal.changes_noted,) if version is None else version)
        async with answer.turn:
            if not answer.found:
                answer.found.append(await self._journal.call(function, *args))
        return cast(T, answer.found[0])

    async def states_of(self, record: RunRecord, task: str) -> set[State]:
        if (run := self._live.get(record.id)) and run.started:
            return run.progress.states_of(task) if task in run.plan.tasks else set()
        return await self.call(queries.states_of, record.id, task, version=record.revision)
