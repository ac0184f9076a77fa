"""Follows the objects of one kind, and passes on each change of a spec and each deletion.

Events may be late, repeated or missing. Even so, no version is passed on twice or after a newer one, and `resync` finds
what the watch has missed. An error in handling one object affects no other.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple
from weakref import WeakValueDictionary

from dagwright.engine.background import Background
from dagwright.kube.api import METADATA_LIST, Api, path_of
from dagwright.kube.isolation import isolated
from dagwright.kube.load_budget import LoadBudget
from dagwright.kube.objects import Key, Object, key_of
from dagwright.kube.queueing import Event, EventQueue
from dagwright.resources.base import Metadata
from dagwright.resources.status import FINISHED

_TOMBSTONES = 10_000
_LOADED_AT_ONCE = 16


@dataclass(frozen=True)
class Kind:
    """Which objects to follow, and whom to tell about them."""

    plural: str
    apply: Callable[[Object], Awaitable[None]]
    gone: Callable[[Metadata], Awaitable[None]]
    failed: Callable[[Object, str], None]
    """Called with the cause when `apply` has raised. That version of the object is not applied again."""
    label: str = ""
    """Only objects with this label count."""
    unfinished: str = ""
    """A field selector that leaves finished objects out of a resync."""
    created: Callable[[], Iterable[Metadata]] = tuple
    """Objects that the operator has created and no watch has shown yet. A resync checks that they still exist."""
    refers_to: Callable[[Object], Iterable[tuple[str, str | None]]] = lambda _: ()
    """The plurals and names of objects whose edits, if any has been seen, are applied before this object.

    None stands for all names of the namespace.
    """
    labelled: Callable[[Object], None] = lambda _: None
    """Gets each object's metadata whenever it is seen, in any order. A change of labels is no new generation."""


class _Known(NamedTuple):
    uid: str
    version: int
    finished: bool
    first_seen: int
    """A resourceVersion. Any earlier object of the same name had only lower ones, since they are etcd's revisions."""


class Mirror:
    def __init__(
        self,
        api: Api,
        kind: Kind,
        others: Mapping[str, "Mirror"],
        budget: LoadBudget,
        background: Background,
        excluded: str | None = None,
    ) -> None:
        """`others` has the mirrors by their plurals. Objects in the namespace `excluded` are never applied."""
        self._api, self.kind, self._others, self._budget, self._excluded = api, kind, others, budget, excluded
        self._queue = EventQueue(self._handle, background)
        self._known: dict[Key, _Known] = {}
        self._outdated: set[Key] = set()
        self._deleted_uids: dict[str, None] = {}
        self._locks: WeakValueDictionary[Key, asyncio.Lock] = WeakValueDictionary()
        self._pacing = asyncio.Lock()

    def on_event(self, body: Object, deleted: bool = False, abridged: bool = False) -> None:
        """Takes an event of a watch, and returns at once. An `abridged` object is fetched, if it has changed."""
        key = key_of(body)
        if key[0] in self._budget.late:
            return
        if deleted or _is_terminating(body):
            self._queue.add(key, _deletion(key, body["metadata"]["uid"]))
            return
        self._note_labels(body)
        # Most events only echo a write of the status, and are dropped here.
        if self._is_new(body) or self._known[key].finished != _is_finished(body):
            self._queue.add(key, None if abridged else Event(body))

    def on_listed(self, body: Object) -> None:
        """Takes an item of the list that a watch starts from. Only its metadata is needed."""
        if _is_terminating(body):
            self.on_event(body)
        elif self._is_new(body):
            self.on_event(body, abridged=True)
        else:
            self._note_labels(body)

    async def load(self, namespace: str | None, within_budget: bool = False) -> None:
        """Returns once every object that exists has been applied. Holds one page of them at a time."""
        async for page in self._api.pages(path_of(self.kind.plural, namespace), labelSelector=self.kind.label):
            for owner, bodies in groupby(page["items"] or (), lambda body: key_of(body)[0]):
                handle = partial(self._handle_all, list(bodies))
                await (self._budget.spend(owner, handle) if within_budget else handle())
            if within_budget and namespace in self._budget.late:
                return

    def apply_again(self, key: Key) -> None:
        """For an object that has not changed, while something that it refers to has."""
        self._outdated.add(key)
        self._queue.add(key)

    async def catch_up(self, namespace: str, name: str | None) -> None:
        """Returns once what has been seen of this object is applied, or without a name of all in the namespace."""
        for key in self._unapplied(namespace) if name is None else [(namespace, name)]:
            if key in self._queue:
                await self._handle(key, self._queue.take(key))
            elif lock := self._locks.get(key):
                async with lock:
                    pass

    def _unapplied(self, namespace: str) -> list[Key]:
        return [*(key for key in self._locks if key[0] == namespace), *self._queue.keys_in(namespace)]

    async def resync(self, namespace: str | None) -> int:
        """Queues the changes that the watch has not delivered, and returns their number."""
        self._note_created()
        suspects = {
            key
            for key, known in self._known.items()
            if namespace in (None, key[0]) and not (self.kind.unfinished and known.finished)
        }
        selectors = {"labelSelector": self.kind.label, "fieldSelector": self.kind.unfinished}
        missed = 0
        async for body in self._api.list(path_of(self.kind.plural, namespace), METADATA_LIST, **selectors):
            key = key_of(body)
            if _is_terminating(body):
                continue
            suspects.discard(key)
            self._note_labels(body)
            if self._is_new(body) and key not in self._queue and key[0] not in self._budget.late:
                missed += 1
                self._queue.add(key)
        for key in sorted(suspects):  # Each has been deleted, or has finished.
            if key not in self._queue and (event := await self._fetch(key)):
                missed += event.deleted or self._is_new(event.body)
                self.on_event(*event)
        return missed

    async def forget(self, namespace: str) -> None:
        """Reports every object of a deleted namespace as gone."""
        self._note_created()
        for key, known in [item for item in self._known.items() if item[0][0] == namespace]:
            await self._handle(key, _deletion(key, known.uid))

    async def _handle_all(self, bodies: list[Object]) -> None:
        for start in range(0, len(bodies), _LOADED_AT_ONCE):
            batch = bodies[start : start + _LOADED_AT_ONCE]
            await asyncio.gather(*(self._handle(key_of(body), Event(body)) for body in batch))

    async def _handle(self, key: Key, event: Event | None) -> None:
        async with self._locks.setdefault(key, asyncio.Lock()):
            with isolated(f"handle {self.kind.plural} {'/'.join(key)}"):
                if event := event or await self._fetch(key):
                    # One object starts in each iteration of the event loop, so that a burst does not block it.
                    async with self._pacing:
                        await asyncio.sleep(0)
                    await self._update(key, event.body, event.deleted or _is_terminating(event.body))

    async def _fetch(self, key: Key) -> Event | None:
        """The object as it is now, or its deletion. None if there is nothing to report."""
        known, label = self._known.get(key), self.kind.label
        body = await self._api.retry_until_done("GET", path_of(self.kind.plural, *key), accept=(404,))
        if body and not _is_terminating(body) and (not label or label in body["metadata"].get("labels", {})):
            return Event(body)
        return _deletion(key, known.uid) if known and self._known.get(key) is known else None

    async def _update(self, key: Key, body: Object, deleted: bool) -> None:
        metadata, known = body["metadata"], self._known.get(key)
        uid = metadata["uid"]
        if uid in self._deleted_uids:
            return
        if known and known.uid != uid and (deleted or int(metadata["resourceVersion"]) < known.first_seen):
            return  # A late event about an earlier object of the same name.
        if known and (deleted or known.uid != uid):
            await self._remove(key)
        if deleted:
            return
        is_new = self._is_new(body) or (key in self._outdated and _version(body) == self._known[key].version)
        if is_new:
            self._outdated.discard(key)
        known = self._known.get(key) or _Known(uid, 0, False, int(metadata["resourceVersion"]))
        self._known[key] = known._replace(version=max(known.version, _version(body)), finished=_is_finished(body))
        if is_new and key[0] != self._excluded:
            with isolated(f"apply {self.kind.plural} {'/'.join(key)}", lambda cause: self.kind.failed(body, cause)):
                for plural, name in self.kind.refers_to(body):
                    await self._others[plural].catch_up(key[0], name)
                self._note_labels(body)
                await self.kind.apply(body)
        else:
            self._note_labels(body)

    def _note_labels(self, body: Object) -> None:
        known, metadata = self._known.get(key := key_of(body)), body["metadata"]
        if known and known.uid == metadata["uid"] and key[0] != self._excluded:
            self.kind.labelled(metadata)

    async def _remove(self, key: Key) -> None:
        uid = self._known.pop(key).uid
        self._outdated.discard(key)
        if not self.kind.label:  # An object that has only lost its label may come back.
            self._deleted_uids[uid] = None
            if len(self._deleted_uids) > _TOMBSTONES:
                del self._deleted_uids[next(iter(self._deleted_uids))]
        with isolated(f"handle the deletion of {self.kind.plural} {'/'.join(key)}"):
            await self.kind.gone(Metadata(namespace=key[0], name=key[1], uid=uid))

    def _note_created(self) -> None:
        for made in self.kind.created():
            self._known.setdefault((made.namespace, made.name), _Known(made.uid, 0, False, 0))

    def _is_new(self, body: Object) -> bool:
        known = self._known.get(key_of(body))
        return known is None or known.uid != body["metadata"]["uid"] or known.version < _version(body)


def _deletion(key: Key, uid: str) -> Event:
    return Event({"metadata": {"namespace": key[0], "name": key[1], "uid": uid}}, deleted=True)


def _is_terminating(body: Object) -> bool:
    return "deletionTimestamp" in body["metadata"]


def _is_finished(body: Object) -> bool:
    """False while the status does not cover the latest edit, since that edit may reopen the run."""
    status = body.get("status") or {}
    return status.get("phase") in FINISHED and status.get("observedGeneration") == body["metadata"].get("generation")


def _version(body: Object) -> int:
    """A ConfigMap has no generation."""
    return int(body["metadata"].get("generation") or body["metadata"]["resourceVersion"])
