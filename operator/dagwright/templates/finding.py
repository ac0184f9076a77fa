"""Finds the templates in a task or a value. A large one is searched off the event loop, and a task only once."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from weakref import ref

from cachetools import LRUCache
from pydantic import BaseModel

from dagwright.core.threads import InThread, call_inline
from dagwright.resources.modes import Mode
from dagwright.resources.problems import FieldPath, Problem
from dagwright.resources.task import Task
from dagwright.templates.fields import Field, fields_in, fields_to_render
from dagwright.templates.rendering import Source

# Searching this many members of lists, dicts and models takes about a millisecond.
_MOST_MEMBERS = 2000
_CACHE_BYTES = 4 * 2**20
_FIELD_BYTES = 400


@dataclass(frozen=True, slots=True)
class Templates:
    fields: list[Field]
    sources: list[Source]


@dataclass(frozen=True, slots=True)
class _Entry:
    task: ref[Task]
    """Tells the task from a later one that got the same `id`."""
    templates: Templates


class Finder:
    def __init__(self, in_thread: InThread) -> None:
        self._in_thread = in_thread
        self._known: LRUCache[int, _Entry] = LRUCache(_CACHE_BYTES, _cached_size)
        self._searching = asyncio.Lock()

    async def in_task(self, task: Task) -> Templates:
        if templates := self._cached(task):
            return templates
        if not _is_large(task):
            return await self._search(task, call_inline)
        async with self._searching:
            return self._cached(task) or await self._search(task, self._in_thread)

    async def in_value(self, value: Any, mode: Mode = Mode.ITEMS, within: FieldPath = ()) -> Templates:
        """`within` is where the value stands, for error messages."""
        return await self.runner_for(value)(_listed, lambda: fields_in(value, (), mode), within)

    def runner_for(self, value: Any) -> InThread:
        """Where to run work that grows with the members of this value."""
        return self._in_thread if _is_large(value) else call_inline

    def _cached(self, task: Task) -> Templates | None:
        entry = self._known.get(id(task))
        return entry.templates if entry and entry.task() is task else None

    async def _search(self, task: Task, run: InThread) -> Templates:
        templates = await run(_listed, lambda: fields_to_render(task))
        self._known[id(task)] = _Entry(ref(task), templates)
        return templates


def _listed(find: Callable[[], Iterable[Field]], within: FieldPath = ()) -> Templates:
    fields = list(find())
    return Templates(fields, [(_where(field, within), field.source, field.mode) for field in fields])


def _where(field: Field, within: FieldPath) -> str:
    return str(Problem((*within, *field.path), "")).removesuffix(": ") or field.source.strip()[:80]


def _is_large(value: Any) -> bool:
    """Looks at no more than `_MOST_MEMBERS` of its members."""
    holders, count = [value], 0
    for holder in holders:
        members = vars(holder) if isinstance(holder, BaseModel) else holder
        if isinstance(members, dict | list):
            if (count := count + len(members)) > _MOST_MEMBERS:
                return True
            holders += filter(None, members.values() if isinstance(members, dict) else members)
    return False


def _cached_size(entry: _Entry) -> int:
    size = _FIELD_BYTES + sum(_FIELD_BYTES + len(field.source) for field in entry.templates.fields)
    return min(size, _CACHE_BYTES // 2)
