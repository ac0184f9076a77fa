"""One interface to the runs of a namespace, whether they are in a cluster or in local history.

Every method raises only `ClientError`. A run is given by its name, or by `RunRow.ref`. Page sizes are capped.
An action is for the run as it was `seen`, and by default as it is at the call.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self, TypeVar

from dagwright.client.views import RETRY, DagDetail, DagPage, DagRow, PoolRow, Request, Rights
from dagwright.core.records import UNMAPPED
from dagwright.resources.dagrun import ActionType, Seen
from dagwright.resources.status import Phase, State
from dagwright.store.history import views

View = TypeVar("View")
LARGEST_PAGE = 10_000
# How many Dags one request may name, so that its URL stays short enough.
_DAGS_PER_REQUEST = 25


class Client(ABC):
    namespace: str
    is_local: bool

    @abstractmethod
    def within(self, namespace: str) -> Self:
        """A client for another namespace, over the same connection."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def ask(self, answer: type[View], question: str, **arguments: Any) -> View:
        """Runs one of the queries in `store.history.questions`, and returns its result as the type `answer`."""

    @abstractmethod
    async def all_dags(self) -> list[DagRow]:
        """All Dags, sorted by name. Their `recent` is left empty."""

    @abstractmethod
    async def dag_row(self, name: str) -> DagRow:
        """One Dag, by name or `dagId`. Its `recent` is left empty."""

    @abstractmethod
    async def dag(self, name: str) -> DagDetail:
        """One Dag with its parsed spec. For a large Dag this is slower than `dag_row`."""

    @abstractmethod
    async def pools(self) -> list[PoolRow]: ...

    @abstractmethod
    async def rights(self) -> Rights: ...

    @abstractmethod
    async def trigger(
        self, dag: str, params: dict[str, Any], name: str | None = None, logical_date: str | None = None
    ) -> str:
        """Checks the params, and gives the run's name. The history has the run a moment later."""

    @abstractmethod
    async def act(self, run: str, action: ActionType, request: Request) -> str:
        """Sends an action, and returns the operator's message. Raises `RefusedError` if the operator refuses it."""

    @abstractmethod
    async def cancel(self, run: str, seen: Seen | None = None) -> None: ...

    @abstractmethod
    async def dag_run(self, run: str) -> dict[str, Any] | None:
        """The run's DagRun resource, if it still exists."""

    @abstractmethod
    async def suspend_run(self, run: str, suspend: bool, seen: Seen | None = None) -> None: ...

    @abstractmethod
    async def suspend_dag(self, dag: str, suspend: bool) -> None: ...

    async def is_suspended(self, run: str) -> bool:
        found = await self.dag_run(run)
        return bool(found and found["spec"].get("suspend"))

    async def retry(self, run: str, latest_version: bool = False, note: str = "", seen: Seen | None = None) -> str:
        """Runs again what failed or was cancelled, and all that it held up."""
        request = Request(**RETRY, latest_version=latest_version, note=note, seen=seen)
        return await self.act(run, ActionType.CLEAR, request)

    async def dags(self, search: str = "", offset: int = 0, limit: int = 100) -> DagPage:
        found = [dag for dag in await self.all_dags() if search.lower() in f"{dag.name}\n{dag.dag_id}".lower()]
        page = {dag.name: dag for dag in found[offset : offset + limit]}
        names = list(page)
        batches = [names[start : start + _DAGS_PER_REQUEST] for start in range(0, len(names), _DAGS_PER_REQUEST)]
        for answer in await asyncio.gather(*(self.ask(views.RunPage, "recent", dags=batch) for batch in batches)):
            for run in answer.runs:
                page[run.dag].recent.append(run)
        return DagPage(list(page.values()), len(found))

    async def runs(
        self, dag: str | None = None, phase: Phase | None = None, before: int | None = None, limit: int = 50
    ) -> views.RunPage:
        """A page of runs. Here and below, `dag` is a Dag's name, which may since have been deleted."""
        return await self.ask(views.RunPage, "runs", dag=dag, phase=phase, before=before, limit=limit)

    async def grid(
        self, dag: str, before: int | None = None, limit: int = 25, first_row: int = 0, rows: int = 200
    ) -> views.Grid:
        return await self.ask(views.Grid, "grid", dag=dag, before=before, limit=limit, first_row=first_row, rows=rows)

    async def run_row(self, run: str) -> views.RunRow:
        """A run without its tasks. It is cheap, so poll it, and call `run` once `revision` or `phase` has changed."""
        return await self.ask(views.RunRow, "run_row", run=run)

    async def run(self, run: str) -> views.RunDetail:
        return await self.ask(views.RunDetail, "run", run=run)

    async def instances(
        self, run: str, task: str | None = None, states: Sequence[State] = (), offset: int = 0, limit: int = 100
    ) -> views.InstancePage:
        which = {"run": run, "task": task, "states": list(states)}
        return await self.ask(views.InstancePage, "instances", **which, offset=offset, limit=limit)

    async def all_instances(
        self, run: str, task: str | None = None, states: Sequence[State] = ()
    ) -> list[views.InstanceRow]:
        found: list[views.InstanceRow] = []
        while True:
            page = await self.instances(run, task, states, len(found), LARGEST_PAGE)
            found += page.instances
            if len(page.instances) < LARGEST_PAGE:
                return found

    async def timeline(self, run: str, offset: int = 0, limit: int = 100) -> views.Timeline:
        return await self.ask(views.Timeline, "timeline", run=run, offset=offset, limit=limit)

    async def task(
        self, run: str, task: str, map_index: int | None = None, attempt: str | None = None
    ) -> views.TaskDetail:
        """One instance in detail. A mapped task defaults to its first failed instance, or else its first."""
        return await self.ask(views.TaskDetail, "task", run=run, task=task, map_index=map_index, attempt=attempt)

    async def attempts(
        self, run: str, task: str | None = None, map_index: int | None = None, offset: int = 0, limit: int = 1000
    ) -> views.AttemptPage:
        which = {"run": run, "task": task, "map_index": map_index}
        return await self.ask(views.AttemptPage, "attempts", **which, offset=offset, limit=limit)

    async def log(self, run: str, attempt: str, offset: int = 0) -> views.LogChunk:
        """Up to about 512 KiB of an attempt's log. A negative `offset` counts from the end."""
        return await self.ask(views.LogChunk, "log", run=run, attempt=attempt, offset=offset)

    async def xcoms(
        self,
        *,
        dag: str | None = None,
        run: str | None = None,
        task: str | None = None,
        key: str | None = None,
        after: str | None = None,
        limit: int = 100,
        whole: bool = False,
    ) -> views.XComPage:
        """A page of XComs, by default of the whole namespace. Long values are cut unless `whole` is set."""
        which = {"dag": dag, "run": run, "task": task, "key": key}
        return await self.ask(views.XComPage, "xcoms", **which, after=after, limit=limit, whole=whole)

    async def xcom(self, run: str, task: str, key: str, map_index: int = UNMAPPED) -> views.XComRow:
        return await self.ask(views.XComRow, "xcom", run=run, task=task, key=key, map_index=map_index)

    async def xcom_usage(self, dag: str | None = None, run: str | None = None, limit: int = 20) -> views.XComUsage:
        return await self.ask(views.XComUsage, "xcom_usage", dag=dag, run=run, limit=limit)
