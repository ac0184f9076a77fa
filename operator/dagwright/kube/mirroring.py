"""Passing resources to the engine: each version once, in order, and every deletion, whatever the watch has missed."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from pydantic import ValidationError

from dagwright.core.nesting import is_deeper
from dagwright.engine.engine import Engine
from dagwright.engine.ports import Ref
from dagwright.engine.reporting import condition, stalled
from dagwright.engine.state import Subject
from dagwright.kube.api import Api, path_of
from dagwright.kube.objects import DEEPEST, Object
from dagwright.resources.backfill import Backfill
from dagwright.resources.base import API_VERSION, VARIABLES_LABEL, Metadata
from dagwright.resources.dag import Dag
from dagwright.resources.dagrun import DagRun
from dagwright.resources.pool import Pool
from dagwright.resources.problems import InvalidError, problems_of
from dagwright.resources.status import FINISHED, DagRunStatus, DagStatus, Phase, Status

_METADATA_LIST = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
_TOMBSTONES = 10_000
_AT_ONCE = 16


class _Known(NamedTuple):
    uid: str
    version: int
    finished: bool
    first_seen: int
    """A resourceVersion. Any earlier object of the same name had only lower ones, since they are etcd's revisions."""


@dataclass(eq=False)
class Mirror:
    """Of one kind."""

    api: Api
    plural: str
    apply: Callable[[Object], Awaitable[None]]
    gone: Callable[[Metadata], Awaitable[None]]
    labels: str = ""
    unfinished: str = ""
    """A field selector that leaves out what a resync need not look at."""
    created: Callable[[], Iterable[Metadata]] = tuple
    """What the operator has created itself, and may never hear of."""
    _known: dict[tuple[str, str], _Known] = field(default_factory=dict)
    _deleted: dict[str, None] = field(default_factory=dict)
    _turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def on_event(self, body: Object, deleted: bool = False) -> None:
        metadata = body["metadata"]
        key, uid = (metadata["namespace"], metadata["name"]), metadata["uid"]
        async with self._turns.setdefault(key, asyncio.Lock()):
            if uid in self._deleted:
                return
            deleted |= "deletionTimestamp" in metadata
            known = self._known.get(key)
            if known and known.uid != uid and (deleted or int(metadata["resourceVersion"]) < known.first_seen):
                return  # A watch that is catching up tells of a namesake that is long gone.
            if known and (deleted or known.uid != uid):
                await self._remove(key)
            if not deleted:
                is_news = self._is_news(metadata)
                known = self._known.get(key) or _Known(uid, 0, False, int(metadata["resourceVersion"]))
                finished = _is_finished(body)
                self._known[key] = known._replace(version=max(known.version, _version(metadata)), finished=finished)
                if is_news:
                    await self.apply(body)

    def is_echo(self, body: Object) -> bool:
        """Whether only the status has changed, and not in a way that matters here. Most events are such."""
        metadata = body["metadata"]
        if self._is_news(metadata) or "deletionTimestamp" in metadata:
            return False
        return self._known[metadata["namespace"], metadata["name"]].finished == _is_finished(body)

    async def forget(self, namespace: str) -> None:
        """The namespace is gone."""
        self._note_created()
        for key, known in [item for item in self._known.items() if item[0][0] == namespace]:
            await self._missing(key, known)

    async def load(self, namespace: str | None) -> None:
        batch = []
        async for body in self.api.list(path_of(self.plural, namespace), labelSelector=self.labels):
            batch.append(body)
            if len(batch) == _AT_ONCE:
                await asyncio.gather(*map(self.on_event, batch))
                batch.clear()
        await asyncio.gather(*map(self.on_event, batch))

    async def resync(self, namespace: str | None) -> int:
        """Returns how many changes the watch had not brought."""
        self._note_created()
        suspects = {
            key
            for key, known in self._known.items()
            if namespace in (None, key[0]) and not (self.unfinished and known.finished)
        }
        path = path_of(self.plural, namespace)
        async for body in self.api.list(path, _METADATA_LIST, labelSelector=self.labels, fieldSelector=self.unfinished):
            metadata = body["metadata"]
            key = metadata["namespace"], metadata["name"]
            (suspects.add if self._is_news(metadata) and "deletionTimestamp" not in metadata else suspects.discard)(key)
        missed = 0
        for key in suspects:
            known = self._known.get(key)
            found = await self.api.retry_until_done("GET", path_of(self.plural, *key), accept=(404,))
            if found and self.labels and self.labels not in found["metadata"].get("labels", {}):
                found = None
            if known and self._known.get(key) is known and (not found or found["metadata"]["uid"] != known.uid):
                missed += 1
                await self._missing(key, known)
            if found:
                missed += self._is_news(found["metadata"]) and "deletionTimestamp" not in found["metadata"]
                await self.on_event(found)
        return missed

    def _note_created(self) -> None:
        for made in self.created():
            self._known.setdefault((made.namespace, made.name), _Known(made.uid, 0, False, 0))

    async def _missing(self, key: tuple[str, str], known: _Known) -> None:
        await self.on_event({"metadata": {"namespace": key[0], "name": key[1], "uid": known.uid}}, deleted=True)

    def _is_news(self, metadata: Object) -> bool:
        known = self._known.get((metadata["namespace"], metadata["name"]))
        return known is None or known.uid != metadata["uid"] or known.version < _version(metadata)

    async def _remove(self, key: tuple[str, str]) -> None:
        uid = self._known.pop(key).uid
        if not self.labels:  # One that has only lost its label may come back.
            self._deleted[uid] = None
            if len(self._deleted) > _TOMBSTONES:
                del self._deleted[next(iter(self._deleted))]
        await self.gone(Metadata(namespace=key[0], name=key[1], uid=uid))


def _is_finished(body: Object) -> bool:
    """A change that the status does not cover yet may take the run up again."""
    status = body.get("status", {})
    return status.get("phase") in FINISHED and status.get("observedGeneration") == body["metadata"].get("generation")


def _version(metadata: Object) -> int:
    return int(metadata.get("generation") or metadata["resourceVersion"])


def mirrors(api: Api, engine: Engine) -> list[Mirror]:
    """In the order in which a starting engine needs them."""

    async def apply_variables(body: Object) -> None:
        engine.variables.apply(body["metadata"]["namespace"], body["metadata"]["name"], body.get("data") or {})

    async def remove_variables(metadata: Metadata) -> None:
        engine.variables.remove(metadata.namespace, metadata.name)

    def parsing(model: Any, apply: Callable[[Any], Awaitable[None]]) -> Callable[[Object], Awaitable[None]]:
        async def parse(body: Object) -> None:
            if is_deeper(body.get("spec"), DEEPEST):
                _refuse(engine, model, body, f"spec: a value is nested more than {DEEPEST} deep. Flatten it")
                return
            try:
                manifest = model.model_validate(body | {"apiVersion": API_VERSION, "kind": model.__name__})
            except ValidationError as error:
                _refuse(engine, model, body, str(InvalidError(problems_of(error)[:20])))
            else:
                await apply(manifest)

        return parse

    unfinished = ",".join(f"status.phase!={phase}" for phase in sorted(FINISHED))
    return [
        Mirror(api, "configmaps", apply_variables, remove_variables, labels=VARIABLES_LABEL),
        Mirror(api, "pools", parsing(Pool, engine.capacity.apply), engine.capacity.gone),
        Mirror(api, "dags", parsing(Dag, engine.dags.apply), engine.dags.gone),
        Mirror(
            api,
            "dagruns",
            parsing(DagRun, engine.dagruns.apply),
            engine.dagruns.gone,
            unfinished=unfinished,
            created=engine.dagruns.created_unseen,
        ),
        Mirror(api, "backfills", parsing(Backfill, engine.backfills.apply), engine.backfills.gone),
    ]


def _refuse(engine: Engine, model: Any, body: Object, problem: str) -> None:
    """For what the CRD's schema lets through and the model does not."""
    metadata = Metadata.model_validate(body["metadata"])
    if model is Dag:
        engine.dags.refuse(metadata, DagStatus.model_validate(body.get("status", {})), problem)
        return
    ref = Ref(model.__name__, metadata.namespace, metadata.name, metadata.uid)
    status = Status(conditions=stalled("InvalidSpec", problem))
    if model is DagRun:  # What can be wrong with one cannot be changed, so this is its end.
        finished = condition("Finished", True, "InvalidSpec", problem)
        status = DagRunStatus(conditions=[*status.conditions, finished], phase=Phase.FAILED)
    if body.get("status", {}).get("observedGeneration") != metadata.generation:
        engine.reporter.touch(ref, Subject(generation=metadata.generation), lambda: status)
        engine.reporter.announce(ref, "InvalidSpec", problem, warning=True)
