"""Reading XComs, variables and task states on behalf of one instance, which sees only its own Dag's."""

import json
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from dagwright.core.failures import TaskError
from dagwright.core.lookups import Pull
from dagwright.core.records import UNMAPPED, Instance, Value, ValueKind
from dagwright.engine.journal import Journal
from dagwright.engine.reading import SharedReads
from dagwright.engine.state import Run
from dagwright.engine.variables import Variables
from dagwright.resources.settings import Limits
from dagwright.store import values
from dagwright.store.changes import ValueGroup

# In values' worth. More than this is read in pages.
_LARGEST_PULL = 32


class Sources(NamedTuple):
    """Where lookups find their answers."""

    journal: Journal
    reads: SharedReads
    variables: Variables
    limits: Limits


class RunLookups:
    """For templates, whose results end up in pod specs and so may hold nothing sensitive."""

    def __init__(self, sources: Sources, run: Run, instance: Instance) -> None:
        self._sources, self._run, self._instance = sources, run, instance
        self._call = sources.journal.call

    async def variable(self, name: str) -> str | None:
        return self._sources.variables.get(self._run.record.namespace, name)

    async def task_state(self, task: str, map_index: int | None = None) -> str | None:
        if not self._instances(task, map_index):
            return None
        state = self._run.progress.state(task, self._own_index(task) if map_index is None else map_index)
        await self._sources.journal.committed()
        return state.value

    async def task_tries(self, task: str, map_index: int | None = None) -> int:
        """Of a whole mapped task, the most that any instance has had."""
        tries = max((instance.tries for instance in self._instances(task, map_index)), default=0)
        await self._sources.journal.committed()
        return tries

    def is_joined(self, task: str) -> bool:
        """Whether the task's XCom is the list of its instances' values. In a mapped group it is the own item's."""
        return task in self._run.plan.expansions and not self._run.plan.together(task, self._instance.task)

    async def pull(self, pull: Pull) -> Any:
        budget = [_LARGEST_PULL * self._sources.limits.value_bytes]
        if isinstance(pull.task_ids, list):
            return [await self._pull(task, pull, budget) for task in pull.task_ids]
        task = pull.task_ids or await self._source_of(pull.key)
        return pull.default if task is None else await self._pull(task, pull, budget)

    async def xcom(self, task: str, key: str, map_index: int | None) -> str | None:
        if map_index is None and self.is_joined(task):
            return json.dumps(await self.pull(Pull(task, key)), ensure_ascii=False)
        index = self._own_index(task) if map_index is None else map_index
        value = await self._read(self._run.record.id, task, index, key)
        return self._reveal(task, key, value) if value else None

    async def pull_page(self, task: str, key: str, after: int) -> tuple[list[Any], int | None]:
        page = await self._page(self._run.record.id, task, key, after)
        return self._parse(task, key, page.values()), max(page, default=None)

    async def count(self, task: str, key: str) -> int:
        if not _is_storable(task, key):
            return 0
        return await self._sources.reads.call(
            values.count_values, self._run.record.id, task, key, version=self._version(task)
        )

    def _reveal(self, task: str, key: str, value: Value) -> str:
        if value.sensitive:
            advice = "Read it in a python task, or from the task API"
            raise TaskError(
                "SensitiveXCom", f"The XCom {key} of {task} is sensitive, so no template may use it. {advice}"
            )
        return value.text

    def _parse(self, task: str, key: str, found: Iterable[Value]) -> list[Any]:
        parsed: list[Any] = json.loads(f"[{','.join(self._reveal(task, key, value) for value in found)}]")
        return parsed

    def _own_index(self, task: str) -> int:
        return self._instance.map_index if self._run.plan.together(task, self._instance.task) else UNMAPPED

    def _instances(self, task: str, map_index: int | None) -> Collection[Instance]:
        """Those that a question is about. An instance without items stands for every index."""
        instances = self._run.progress.instances(task) if task in self._run.plan.tasks else {}
        index = self._own_index(task) if map_index is None else map_index
        if index == UNMAPPED or UNMAPPED in instances:
            return instances.values()
        return [instances[index]] if index in instances else []

    async def _read(self, run_id: int, task: str, index: int, key: str) -> Value | None:
        if not _is_storable(task, key, index):
            return None
        group = ValueGroup(run_id, ValueKind.XCOM, task, index)
        return self._uncommitted(group, key) or await self._call(values.read_value, group, key)

    def _uncommitted(self, group: ValueGroup, key: str) -> Value | None:
        """What is rendered from it is committed no earlier than it is, so a hand-off needs only the one commit."""
        return self._sources.journal.uncommitted(group, key)

    async def _page(self, run_id: int, task: str, key: str, after: int) -> dict[int, Value]:
        if not _is_storable(task, key, after):
            return {}
        version = self._version(task) if run_id == self._run.record.id else None
        return await self._sources.reads.call(values.read_page, run_id, task, key, after, version=version)

    def _version(self, task: str) -> int | None:
        """Only an action changes the results of a task that has settled."""
        run = self._run
        return len(run.record.actions) if task in run.plan.tasks and run.progress.is_settled(task) else None

    async def _pull(self, task: str, pull: Pull, budget: list[int]) -> Any:
        def parse(value: Value | None) -> Any:
            return pull.default if value is None else parse_all([value])[0]

        def parse_all(found: Collection[Value]) -> list[Any]:
            budget[0] -= sum(len(value.text) for value in found)
            if budget[0] < 0:
                advice = "Read a mapped task's results in a python task, which gets them in pages"
                raise TaskError("XComTooLarge", f"The XComs asked for of {task} are too large to join. {advice}")
            return self._parse(task, pull.key, found)

        record, indexes = self._run.record, pull.map_indexes
        run_id = record.id
        if pull.include_prior_dates and record.logical_date and _is_storable(task, pull.key):
            latest = await self._call(values.latest_run_with, record, record.logical_date, task, pull.key)
            run_id = latest or run_id
        if isinstance(indexes, list):
            return [parse(await self._read(run_id, task, index, pull.key)) for index in indexes]
        if indexes is not None or not self.is_joined(task):
            return parse(
                await self._read(run_id, task, self._own_index(task) if indexes is None else indexes, pull.key)
            )
        joined: list[Any] = []
        after = UNMAPPED
        while page := await self._page(run_id, task, pull.key, after):
            joined += parse_all(page.values())
            after = max(page)
        return joined or ([] if pull.default is None else pull.default)

    async def _source_of(self, key: str) -> str | None:
        """The one upstream task that has the key, or else the task itself."""
        holders = await self._call(values.tasks_with_key, self._run.record.id, key) if _is_storable("", key) else set()
        plan, own = self._run.plan, self._instance.task
        upstream = sorted(name for name in holders if name in plan.tasks and plan.lineage.reached([name], [own]))
        if len(upstream) > 1:
            raise TaskError("AmbiguousXCom", f"{', '.join(upstream[:10])} all have the XCom {key}. Give task_ids")
        return upstream[0] if upstream else own if own in holders else None


def _is_storable(task: str, key: str, index: int = 0) -> bool:
    """Nothing is stored under a name that a database would refuse to look for."""
    return (task + key).isprintable() and abs(index) < 2**31
