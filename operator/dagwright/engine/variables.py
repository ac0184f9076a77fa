"""Variables: the keys of the ConfigMaps that are labelled for it, and the other keys that tasks have set."""

from dagwright.core.failures import TaskError
from dagwright.core.records import VariableRecord
from dagwright.engine.background import Clock
from dagwright.engine.journal import Journal
from dagwright.engine.quotas import Quotas
from dagwright.engine.reading import SharedReads
from dagwright.store.usage_triggers import cost_of
from dagwright.store.variables import costs_of_variables, read_variable

_MOST_STORED = 1000
_LONGEST_KEY = 250


class Variables:
    def __init__(self, journal: Journal, reads: SharedReads, quotas: Quotas, value_bytes: int, now: Clock) -> None:
        self._journal, self._reads, self._quotas = journal, reads, quotas
        self._value_bytes, self._now = value_bytes, now
        self._maps: dict[str, dict[str, dict[str, str]]] = {}
        self._costs: dict[str, dict[str, int]] = {}
        """By namespace, the stored keys, so that a variable that does not exist costs no read. Until a restart it
        also has those that retention has deleted."""

    def apply(self, namespace: str, config_map: str, data: dict[str, str]) -> None:
        self._maps.setdefault(namespace, {})[config_map] = data

    def remove(self, namespace: str, config_map: str) -> None:
        self._maps.get(namespace, {}).pop(config_map, None)

    async def get(self, namespace: str, key: str) -> str | None:
        if (source := self._source_of(namespace, key)) is not None:
            return self._maps[namespace][source][key]
        is_stored = key in await self._stored(namespace)
        return await self._reads.call(read_variable, namespace, key) if is_stored else None

    async def put(self, namespace: str, key: str, text: str | None) -> None:
        """None deletes the variable. Returns once that is committed. Raises TaskError."""
        value = (text or "").encode()
        self._check(namespace, key, value)
        costs = await self._stored(namespace)
        if text is None:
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
        if (source := self._source_of(namespace, key)) is not None:
            raise TaskError(
                "VariableFixed",
                f"The variable {key!r} comes from {f'the ConfigMap {source}' if source else 'a ConfigMap'}, "
                "so no task can change it. Remove that key there, and give its readers a default",
            )
        if len(value) > self._value_bytes:
            message = f"The variable {key!r} is {len(value):,} bytes, and the limit is {self._value_bytes:,}"
            raise TaskError("XComTooLarge", message)

    def _source_of(self, namespace: str, key: str) -> str | None:
        """Where several ConfigMaps have the key, the last by name counts."""
        return max((source for source, data in self._maps.get(namespace, {}).items() if key in data), default=None)

    async def _stored(self, namespace: str) -> dict[str, int]:
        if namespace not in self._costs:
            self._costs.setdefault(namespace, await self._journal.call(costs_of_variables, namespace))
        return self._costs[namespace]
