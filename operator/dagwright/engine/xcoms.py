"""Reading XComs, variables and task states on behalf of one instance, which sees its own Dag's and what others share.

XComs stay the JSON text that was stored. The operator joins them and passes them on, and never parses them.
"""

import asyncio
import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dagwright.core.airflow_pulls import Found, pull_as_airflow
from dagwright.core.asset_updates import described
from dagwright.core.failure_details import TaskDetails, summed_up_details, task_details
from dagwright.core.failures import TaskError
from dagwright.core.json_text import JsonText
from dagwright.core.lookups import LARGEST_JOIN, SMALLEST_PART, EventPage, Pull, check_room
from dagwright.core.records import UNMAPPED, Instance, RunRecord, Value, ValueKind
from dagwright.core.results import RETURN_KEY
from dagwright.engine.journal import Journal
from dagwright.engine.reading import SharedReads, XComs
from dagwright.engine.shared_xcoms import SharedXComs
from dagwright.engine.state import Run
from dagwright.engine.variables import Variables
from dagwright.resources.settings import Limits
from dagwright.store import queries, values
from dagwright.store.changes import ValueGroup

# Cached and missing values need no wait, so a long list of them pauses after this many.
_PARTS_PER_PAUSE = 500


class _Tally:
    """Counts what one pull has read, and stops it once that is too much."""

    def __init__(self, limit: int, room: float) -> None:
        self._limit, self._room = limit, room
        self._size = self._parts = 0

    @property
    def left(self) -> float:
        return min(self._limit, self._room) - self._size

    async def add(self, task: str, size: int) -> None:
        self._size += max(size, SMALLEST_PART)
        self._parts += 1
        if self._size > self._limit:
            advice = "Read a mapped task's results in a python task, which gets them in pages"
            raise TaskError("XComTooLarge", f"The XComs asked for of {task} are too large to join. {advice}")
        check_room(self._size, self._room)
        if not self._parts % _PARTS_PER_PAUSE:
            await asyncio.sleep(0)


class Sources(NamedTuple):
    """Where lookups find their answers."""

    journal: Journal
    reads: SharedReads
    variables: Variables
    shared: SharedXComs
    limits: Limits


class RunLookups:
    """For templates, whose results end up in pod specs and so may hold nothing sensitive."""

    def __init__(self, sources: Sources, run: Run, instance: Instance) -> None:
        self._sources, self._run, self._instance = sources, run, instance
        self._call = sources.journal.call

    @property
    def namespace(self) -> str:
        return self._run.record.namespace

    async def variable(self, name: str) -> str | None:
        return await self._sources.variables.get(self.namespace, name)

    async def asset_events(self, asset: str, newest_first: bool, past: int | None) -> EventPage:
        events = await self._call(queries.page_of_events, self.namespace, asset, newest_first, past)
        is_full = len(events) == queries.EVENTS_OF_A_PAGE
        return EventPage(events=list(map(described, events)), next=events[-1].id if is_full else None)

    async def task_details(self, task: str, map_index: int | None = None) -> TaskDetails | None:
        if not self._instances(task, map_index):
            return None
        progress = self._run.progress
        instance = progress.get(task, self._own_index(task) if map_index is None else map_index)
        details = task_details(instance) if instance else summed_up_details(progress, task)
        await self._sources.journal.committed()
        return details

    async def task_states(self) -> dict[str, str]:
        states = {task: self._run.progress.state(task, self._own_index(task)).value for task in self._run.plan.tasks}
        await self._sources.journal.committed()
        return states

    async def task_tries(self, task: str, map_index: int | None = None) -> int:
        """For a whole mapped task, the most tries that any of its instances has had."""
        tries = max((instance.tries for instance in self._instances(task, map_index)), default=0)
        await self._sources.journal.committed()
        return tries

    def is_joined(self, task: str) -> bool:
        """Whether a pull gives the list of all the task's values. Within a mapped group it gives the item's own."""
        return task in self._run.plan.expansions and not self._run.plan.together(task, self._instance.task)

    async def is_plain_join(self, pull: Pull) -> bool:
        """Whether the pull gives all of a mapped task's values as Dagwright joins them, and so can come in pages."""
        task, key = pull.task_ids, pull.key
        if not isinstance(task, str) or pull.map_indexes is not None or pull.include_prior_dates or key is None:
            return False
        if pull.dag_id or pull.run_id:
            return False
        # Airflow's rules give the same list for two or more return values.
        return self.is_joined(task) and (not pull.airflow or (key == RETURN_KEY and await self.count(task, key) > 1))

    async def pull(self, pull: Pull, room: float = math.inf) -> JsonText:
        value_bytes = self._sources.limits.value_bytes
        tally, default = _Tally(LARGEST_JOIN * max(value_bytes, SMALLEST_PART), room), JsonText.of(pull.default)
        if pull.dag_id or pull.run_id:
            text = await self._pull_elsewhere(pull, tally)
        elif pull.key is None or (pull.airflow and not await self.is_plain_join(pull)):
            text = await pull_as_airflow(
                pull, self._instance.task, partial(self._search, self._run.record, pull, tally)
            )
        elif isinstance(pull.task_ids, list):
            text = JsonText.array([await self._pull(task, pull.key, pull, default, tally) for task in pull.task_ids])
        else:
            task = pull.task_ids or await self._source_of(pull.key)
            text = default if task is None else await self._pull(task, pull.key, pull, default, tally)
        if text.size > value_bytes:
            # What is rendered from a large join is stored. Cached joins must not outrun that, or it would pile up.
            await self._sources.journal.committed()
        return text

    async def xcom(self, task: str, key: str, map_index: int | None, room: float = math.inf) -> JsonText | None:
        if map_index is None and self.is_joined(task):
            return await self.pull(Pull(task, key), room)
        found = await self._read(
            self._run.record.id, task, self._own_index(task) if map_index is None else map_index, key
        )
        return self._text_of(task, key, found, room) if found else None

    async def pull_page(self, task: str, key: str, after: int, room: float = math.inf) -> tuple[JsonText, int | None]:
        """A list of the values after that map index, and the index to go on from. At the end, that is None."""
        if page := await self._page(self._run.record.id, task, key, after):
            return JsonText.array([self._text_of(task, key, page, room)]), page.last_index
        return JsonText.array([]), None

    async def count(self, task: str, key: str) -> int:
        if not _is_storable(task, key):
            return 0
        run_id = self._run.record.id
        return await self._sources.reads.call(
            values.count_values, run_id, task, key, version=self._version(run_id, task)
        )

    def _on_sensitive(self, task: str, key: str) -> None:
        advice = "Read it in a python task, or from the task API"
        raise TaskError("SensitiveXCom", f"The XCom {key} of {task} is sensitive, so no template may use it. {advice}")

    def _text_of(self, task: str, key: str, found: XComs, room: float = math.inf) -> JsonText:
        if found.is_sensitive:
            self._on_sensitive(task, key)
        check_room(found.size, room)
        return found.text

    def _own_index(self, task: str) -> int:
        return self._instance.map_index if self._run.plan.together(task, self._instance.task) else UNMAPPED

    def _instances(self, task: str, map_index: int | None) -> Collection[Instance]:
        """The instances that a question is about. Until a task has its items, its placeholder answers for all."""
        instances = self._run.progress.instances(task) if task in self._run.plan.tasks else {}
        index = self._own_index(task) if map_index is None else map_index
        if index == UNMAPPED or UNMAPPED in instances:
            return instances.values()
        return [instances[index]] if index in instances else []

    async def _read(self, run_id: int, task: str, index: int, key: str) -> XComs | None:
        if not _is_storable(task, key, index):
            return None
        group = ValueGroup(run_id, ValueKind.XCOM, task, index)
        if value := self._uncommitted(group, key):
            return XComs.of([value], index)
        return await self._sources.reads.xcom(group, key, self._version(run_id, task))

    def _uncommitted(self, group: ValueGroup, key: str) -> Value | None:
        """A template may read a value before its commit, because the rendered task is committed with it or later."""
        return self._sources.journal.uncommitted(group, key)

    async def _page(self, run_id: int, task: str, key: str, after: int) -> XComs | None:
        if not _is_storable(task, key, after):
            return None
        return await self._sources.reads.xcom_page(run_id, task, key, after, self._version(run_id, task))

    def _version(self, run_id: int, task: str) -> int | None:
        """For `SharedReads`. Once a task of this run has settled, only an action changes its results."""
        run = self._run
        is_settled = run_id == run.record.id and task in run.plan.tasks and run.progress.is_settled(task)
        return len(run.record.actions) if is_settled else None

    async def _pull(self, task: str, key: str, pull: Pull, default: JsonText, tally: _Tally) -> JsonText:
        async def counted(found: XComs | None) -> JsonText:
            await tally.add(task, found.size if found else default.size)
            return self._text_of(task, key, found) if found else default

        record, indexes = self._run.record, pull.map_indexes
        run_id = record.id
        if pull.include_prior_dates and record.logical_date and _is_storable(task, key):
            latest = await self._call(values.latest_run_with, record, record.logical_date, task, key)
            run_id = latest or run_id
        if indexes is None and not self.is_joined(task):
            indexes = self._own_index(task)
        if isinstance(indexes, int):
            return await counted(await self._read(run_id, task, indexes, key))
        parts = [await counted(await self._read(run_id, task, index, key)) for index in indexes or ()]
        after = UNMAPPED
        while indexes is None and (page := await self._page(run_id, task, key, after)):
            parts.append(await counted(page))
            after = page.last_index
        if not parts:
            await counted(None)
        return default if not parts and indexes is None and pull.default is not None else JsonText.array(parts)

    async def _pull_elsewhere(self, pull: Pull, tally: _Tally) -> JsonText:
        search = partial(self._search, await self._sources.shared.run_of(pull, self._run), pull, tally)
        if pull.airflow:
            return await pull_as_airflow(pull, self._instance.task, search)
        # For one task, Airflow 2's rules give what Dagwright's would, and need no plan of the other run.
        tasks: list[str | None] = [*pull.task_ids] if isinstance(pull.task_ids, list) else [pull.task_ids]
        texts = [await pull_as_airflow(replace(pull, task_ids=task, airflow=2), "", search) for task in tasks]
        return JsonText.array(texts) if isinstance(pull.task_ids, list) else texts[0]

    async def _search(
        self,
        record: RunRecord | None,
        pull: Pull,
        tally: _Tally,
        task: str | None,
        map_index: int | None,
        only_newest: bool,
    ) -> list[Found]:
        """See `airflow_pulls.Search`. A pull that names one XCom of this run shares its read with other instances."""
        key, is_own = pull.key, record is self._run.record
        await tally.add(task or "the run", 0)
        if record is None:
            return []
        if is_own and map_index is None and task and task not in self._run.plan.expansions:
            map_index = UNMAPPED
        if is_own and task and key is not None and map_index is not None and not pull.include_prior_dates:
            one = await self._read(record.id, task, map_index, key)
            matches = [(task, key, map_index, one)] if one else []
        elif _is_storable(task or "", key or "", map_index or 0):
            match = values.Match(task, key, map_index, record.logical_date if pull.include_prior_dates else None)
            rows = await self._call(values.search, record, match, only_newest, tally.left)
            matches = [(*row[:3], XComs.of([row[3]], row[2])) for row in rows]
        else:
            return []
        for name, its_key, _, found in matches:
            await tally.add(name, found.size)
            if found.is_sensitive and record.dag != self._run.record.dag:
                raise TaskError("SensitiveXCom", f"The XCom {its_key} of {name} is sensitive, and stays within its Dag")
        return [Found(index, self._text_of(name, its_key, found)) for name, its_key, index, found in matches]

    async def _source_of(self, key: str) -> str | None:
        """The one upstream task that has the key, or else the task itself. For a Dag's `results`, all are upstream."""
        holders = await self._call(values.tasks_with_key, self._run.record.id, key) if _is_storable("", key) else set()
        plan, own = self._run.plan, self._instance.task
        holders &= plan.tasks.keys()
        upstream = sorted(name for name in holders if not own or plan.lineage.reached([name], [own]))
        if len(upstream) > 1:
            raise TaskError("AmbiguousXCom", f"{', '.join(upstream[:10])} all have the XCom {key}. Give task_ids")
        return upstream[0] if upstream else own if own in holders else None


def _is_storable(task: str, key: str, index: int = 0) -> bool:
    """Nothing is stored under a name that a database would refuse to look for."""
    return (task + key).isprintable() and abs(index) < 2**31
