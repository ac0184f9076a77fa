"""What a task may do through the task API: only while its attempt is live, and only to its own values."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dagwright.core.context import Facts
from dagwright.core.failures import TaskError
from dagwright.core.launches import launch_environment
from dagwright.core.outcomes import Report
from dagwright.core.records import Instance, Value, ValueKind
from dagwright.core.results import encode
from dagwright.engine.state import Attempt, Run
from dagwright.engine.xcoms import RunLookups
from dagwright.resources.task import Task
from dagwright.store import values
from dagwright.store.changes import ValueGroup

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


@dataclass(frozen=True, slots=True)
class Work:
    facts: Facts
    task: Task
    env: dict[str, str]
    downstream: list[str]


class Session(RunLookups):
    """Writes return once they are committed."""

    def __init__(self, engine: "Engine", name: str, run: Run, instance: Instance) -> None:
        super().__init__(engine, run, instance)
        self.name = name
        self.limits = engine.settings.limits
        self.served_sensitive = 0

    @property
    def task_names(self) -> list[str]:
        return list(self._run.plan.tasks)

    async def facts(self) -> Facts:
        return await self._engine.attempts.recall(self._attempt())

    async def claim(self, nonce: str) -> Work | None:
        """None means that a prestarted pod's task is not due yet."""
        if not await self._engine.prestarts.until_due(self.name):
            return None
        facts = await self.facts()
        attempt = self._attempt()
        if attempt.record.stop:
            raise TaskError("NotLive", "The task has been told to stop")
        self._engine.attempts.claim(attempt, nonce)
        await self._engine.journal.committed()
        env = launch_environment(attempt.task, facts, self.limits.env_bytes)
        texts = {name: value for name, value in env.items() if isinstance(value, str)}
        return Work(facts, attempt.task, texts, self._run.plan.downstream[attempt.task.name])

    async def finish(self, report: Report) -> None:
        attempt = self._engine.attempts.live.get(self.name)
        accepted = report
        if attempt is None or attempt.record.outcome is None or attempt.record.claim is None:
            attempt = self._attempt()
            if attempt.record.claim is None:
                raise TaskError("NotLive", "Only an attempt that has been claimed can report its end")
            accepted = self._engine.attempts.report(attempt, report)
        await self._engine.journal.committed()
        if accepted.reason != report.reason:
            raise TaskError(accepted.reason, accepted.message)

    async def push(self, key: str, value: Any, sensitive: bool = False) -> None:
        await self._put(ValueKind.XCOM, key, encode(key, value, self.limits), sensitive)

    async def set_state(self, key: str, value: Any) -> None:
        await self._put(ValueKind.STATE, key, encode(key, value, self.limits))

    async def delete_state(self, key: str) -> None:
        encode(key, None, self.limits)
        await self._put(ValueKind.STATE, key, None)

    async def get_state(self, key: str) -> str | None:
        encode(key, None, self.limits)
        value = await self._call(values.read_value, self._run.values(ValueKind.STATE, *self._instance.key), key)
        return value.text if value else None

    def _uncommitted(self, group: ValueGroup, key: str) -> None:
        """A task is told only what is committed."""

    def _reveal(self, task: str, key: str, value: Value) -> str:
        self.served_sensitive += value.sensitive
        return value.text

    def _attempt(self) -> Attempt:
        attempt = self._engine.attempts.live.get(self.name)
        if attempt is None or attempt.record.outcome:
            raise TaskError("NotLive", "This pod is not the task's live attempt")
        return attempt

    async def _put(self, kind: ValueKind, key: str, text: str | None, sensitive: bool = False) -> None:
        group, known = self._run.values(kind, *self._instance.key), self._attempt().keys
        if kind not in known:
            known.setdefault(kind, await self._call(values.read_keys, group))
        if text is not None:
            await self._engine.quotas.reserve_or_recheck(self._run.record.namespace, group, {key: text})
        keys = self._attempt().keys[kind]
        if text is None:
            keys.discard(key)
        elif key not in keys and len(keys) >= self.limits.keys_per_task:
            raise TaskError("TooManyKeys", f"A task may have {self.limits.keys_per_task:,} keys")
        else:
            keys.add(key)
        value = None if text is None else Value(text, self._engine.background.now(), sensitive)
        self._engine.journal.changes.put(group, key, value)
        await self._engine.journal.committed()
