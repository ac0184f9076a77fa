"""Runs the JSON Schema checks of params where they cannot stall the operator, and remembers the outcomes."""

import asyncio
import json
from hashlib import sha256
from typing import cast
from weakref import WeakValueDictionary

from cachetools import LRUCache

from dagwright.core.failures import TaskError
from dagwright.core.pacing import MOST_STEPS, Pacer
from dagwright.core.params import Findings, findings_of
from dagwright.core.schemas import Check, Complaints, are_plain, run_checks
from dagwright.templates.workers import Workers, namespace_of

_CACHE_BYTES = 2**20
_ENTRY_BYTES = 1024
_STEPS_PER_CHECK = MOST_STEPS // 50


class ParamChecks:
    def __init__(self, workers: Workers, pacer: Pacer, value_bytes: int) -> None:
        self._workers, self._pacer, self._value_bytes = workers, pacer, value_bytes
        self._known: LRUCache[bytes, Findings] = LRUCache(_CACHE_BYTES, _cached_size)
        self._locks: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()

    async def run(self, checks: dict[str, Check], owner: str) -> Findings:
        """Does not suspend if there is nothing to check."""
        if not checks:
            return {}
        await self._pacer.wait(namespace_of(owner))
        key = self._key(checks)
        async with self._locks.setdefault(key, asyncio.Lock()):
            if key not in self._known:
                try:
                    self._known[key] = findings_of(checks, await self._complaints(list(checks.values()), owner))
                except TaskError:
                    return None
            return self._known[key]

    async def _complaints(self, checks: list[Check], owner: str) -> list[Complaints] | None:
        if are_plain(checks):
            self._pacer.charge(len(checks) * _STEPS_PER_CHECK)
            return run_checks(checks)
        reply = await self._workers.call({"check": checks, "value_bytes": self._value_bytes}, owner)
        return cast(list[Complaints] | None, reply.result)

    def _key(self, checks: dict[str, Check]) -> bytes:
        text = json.dumps(checks).encode()
        self._pacer.charge(len(text))
        return sha256(text).digest()


def _cached_size(findings: Findings) -> int:
    return min(_ENTRY_BYTES + len(repr(findings)), _CACHE_BYTES)
