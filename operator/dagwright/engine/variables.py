"""Variables: the keys of the ConfigMaps that are labelled for it, and the other keys that tasks have set.

A fixed value comes first, then what a task has stored, and then an initial value.
"""

from typing import TypeVar

from dagwright.core.failures import TaskError
from dagwright.core.records import VariableRecord
from dagwright.engine.background import Clock
from dagwright.engine.journal import Journal
from dagwright.engine.quotas import Quotas
from dagwright.engine.reading import SharedReads
from dagwright.resources.base import INITIAL, VARIABLES_LABEL
from dagwright.store.usage_triggers import cost_of
from dagwright.store.variables import costs_of_variables, read_variable

T = TypeVar("T")

# Stored for a deleted variable, whose initial value would otherwise count again. No text has this encoding.
_DELETED = b"\xff"
_MOST_STORED = 1000
_LONGEST_KEY = 250


class _ConfigMaps:
    def __init__(self) -> None:
        self._data: dict[str, dict[str, dict[str, str]]] = {}

    def put(self, namespace: str, name: str, data: dict[str, str]) -> None:
        self._data.setdefault(namespace, {})[name] = data

    def remove(self, namespace: str, name: str) -> None:
        self._data.get(namespace, {}).pop(name, None)

    def source_of(self, namespace: str, key: str) -> str | None:
        """Where several ConfigMaps have the key, the last by name counts."""
        return max((name for name, data in self._data.get(namespace, {}).items() if key in data), default=None)

    def get(self, namespace: str, key: str) -> str | None:
        source = self.source_of(namespace, key)
        return None if source is None else self._data[namespace][source][key]


class Variables:
    def __init__(self, journal: Journal, reads: SharedReads, quotas: Quotas, value_bytes: int, now: Clock) -> None:
        self._journal, self._reads, self._quotas = journal, reads, quotas
        self._value_bytes, self._now = value_bytes, now
        self._fixed, self._initial = _ConfigMaps(), _ConfigMaps()
        self._costs: dict[str, dict[str, int]] = {}
        """By namespace, the stored keys, so that a variable that does not exist costs no read. Until a restart it
        also has those that retention has deleted."""

    def apply(self, namespace: str, config_map: str, data: dict[str, str], is_initial: bool = False) -> None:
        self.remove(namespace, config_map)
        (self._initial if is_initial else self._fixed).put(namespace, config_map, data)

    def remove(self, namespace: str, config_map: str) -> None:
        self._fixed.remove(namespace, config_map)
        self._initial.remove(namespace, config_map)

    async def get(self, namespace: str, key: str) -> str | None:
        return await self.get_or(namespace, key, None)

    async def get_or(self, namespace: str, key: str, untouched: T) -> str | T | None:
        """Gives `untouched` if nothing is known of the key, and None if a deletion hides its initial value."""
        if (fixed := self._fixed.get(namespace, key)) is not None:
            return fixed
        is_stored = key in await self._stored(namespace)
        if is_stored and (stored := await self._reads.call(read_variable, namespace, key)) is not None:
            return None if stored == _DELETED else stored.decode()
        initial = self._initial.get(namespace, key)
        return untouched if initial is None else initial

    async def put(self, namespace: str, key: str, text: str | None, has_initial: bool = False) -> None:
        """None deletes the variable. Returns once that is committed. Raises TaskError.

        `has_initial` says that the task knows of an initial value which the operator cannot see, as in a Secret.
        """
        value = _DELETED if text is None else text.encode()
        self._check(namespace, key, value)
        costs = await self._stored(namespace)
        if text is None and not has_initial and self._initial.get(namespace, key) is None:
            costs.pop(key, None)
            self._journal.put_variable(namespace, key, None)
        else:
            cost = cost_of("", key, len(value))
            await self._quotas.reserve_growth(namespace, cost - costs.get(key, 0))
            if key not in costs and len(costs) >= _MOST_STORED:
                message = f"Tasks may set {_MOST_STORED:,} variables in a namespace. Delete some, or push XComs"
                raise TaskError("TooManyKeys", message)
            costs[key] = cost
            self._journal.put_variable(namespace, key, VariableRecord(namespace, key, cost, self._now(), value))
        await self._journal.committed()

    def _check(self, namespace: str, key: str, value: bytes) -> None:
        if not (0 < len(key) <= _LONGEST_KEY and key.isprintable()):
            raise TaskError("InvalidKey", f"A key is 1 to {_LONGEST_KEY} printable characters, and {key[:40]!r} is not")
        if (source := self._fixed.source_of(namespace, key)) is not None:
            raise TaskError(
                "VariableFixed",
                f"The variable {key!r} comes from {f'the ConfigMap {source}' if source else 'a ConfigMap'}, "
                f"so no task can change it. Move that key to a ConfigMap labelled {VARIABLES_LABEL}: {INITIAL}",
            )
        if len(value) > self._value_bytes:
            message = f"The variable {key!r} is {len(value):,} bytes, and the limit is {self._value_bytes:,}"
            raise TaskError("XComTooLarge", message)

    async def _stored(self, namespace: str) -> dict[str, int]:
        if namespace not in self._costs:
            self._costs.setdefault(namespace, await self._journal.call(costs_of_variables, namespace))
        return self._costs[namespace]
