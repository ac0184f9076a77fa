"""The queue between a watch, which cannot be slowed down, and the handling of its objects, which can be slow.

Each namespace has its own workers, so its slow objects delay no other namespace. Memory is bounded however many events
arrive: an object is queued once, and past a budget only its name is kept, for the worker to fetch it again.
"""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import orjson

from dagwright.engine.background import Background
from dagwright.kube.objects import Key, Object, encoded

_WORKERS = 4
_BUDGET_BYTES = 8 * 2**20


class Event(NamedTuple):
    body: Object
    deleted: bool = False


class _Waiting(NamedTuple):
    text: bytes = b""
    """Empty if the object has to be fetched."""
    deleted: bool = False


class EventQueue:
    def __init__(self, handle: Callable[[Key, Event | None], Awaitable[None]], background: Background) -> None:
        """`handle` gets None in place of an event that was not kept."""
        self._handle, self._background = handle, background
        self._waiting: dict[str, dict[str, _Waiting]] = {}
        self._workers: Counter[str] = Counter()
        self._bytes = 0

    def __contains__(self, key: Key) -> bool:
        return key[1] in self._waiting.get(key[0], ())

    def keys_in(self, namespace: str) -> list[Key]:
        return [(namespace, name) for name in self._waiting.get(namespace, ())]

    def add(self, key: Key, event: Event | None = None) -> None:
        namespace, name = key
        waiting, entry = self._waiting.setdefault(namespace, {}), _Waiting()
        if name in waiting:
            # Events come from watches and from lists, so the later of two need not be the newer. Neither is kept.
            self._bytes -= len(waiting[name].text)
        elif event and (text := encoded(event.body)) and self._bytes + len(text) <= _BUDGET_BYTES:
            entry = _Waiting(text, event.deleted)
            self._bytes += len(text)
        waiting[name] = entry
        if self._workers[namespace] < _WORKERS:
            self._workers[namespace] += 1
            self._background.spawn(self._work(namespace, waiting))

    def take(self, key: Key) -> Event | None:
        """Removes the object from the queue, for the caller to handle."""
        text, deleted = self._waiting[key[0]].pop(key[1])
        self._bytes -= len(text)
        return Event(orjson.loads(text), deleted) if text else None

    async def _work(self, namespace: str, waiting: dict[str, _Waiting]) -> None:
        while waiting:
            key = namespace, next(iter(waiting))
            await self._handle(key, self.take(key))
        self._workers[namespace] -= 1
        if not self._workers[namespace]:
            del self._workers[namespace], self._waiting[namespace]
