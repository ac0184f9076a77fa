"""One interface to the runs of a namespace, whether they are in a cluster, behind a server or in local history.

Every method raises only `ClientError`. A run is given by its name, or by `RunRow.ref`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol, Self

from dagwright.api.actions import GetDagRun
from dagwright.api.dags import DagDetail, DagRow, DagState, GetDag, ListDags
from dagwright.api.errors import MissingError
from dagwright.api.logs import LogChunk, ReadLog
from dagwright.api.operation import LARGEST_PAGE, Answer, HistoryQuery, Operation
from dagwright.api.runs import GetRunRow, ListRuns, RunPage, RunRow
from dagwright.api.tasks import (
    AttemptPage,
    GetRunDetail,
    GetTask,
    InstancePage,
    InstanceRow,
    ListAttempts,
    ListInstances,
    RunDetail,
    TaskDetail,
)
from dagwright.resources.status import Phase, State

# The address of a `dagwright server` to ask.
SERVER_VARIABLE = "DAGWRIGHT_SERVER"


class History(Protocol):
    """The history of one namespace."""

    async def __call__(self, query: HistoryQuery[Answer], /) -> Answer: ...


class Client(ABC):
    """`call` carries out any operation of the API. The methods after it are short forms of the most common ones."""

    namespace: str
    is_local = False

    @abstractmethod
    async def call(self, operation: Operation[Answer]) -> Answer: ...

    async def all_dags(self, tag: str | None = None, state: DagState | None = None) -> list[DagRow]:
        found: list[DagRow] = []
        while True:
            page = await self.call(ListDags(tag=tag, state=state, offset=len(found), limit=LARGEST_PAGE))
            found += page.dags
            if len(page.dags) < LARGEST_PAGE:
                return found

    async def dag(self, name: str, spec: bool = True) -> DagDetail:
        return await self.call(GetDag(dag=name, spec=spec))

    async def dag_run(self, run: str) -> dict[str, Any] | None:
        """The run's DagRun resource, if it still exists."""
        try:
            return await self.call(GetDagRun(run=run))
        except MissingError:
            return None

    async def runs(
        self, dag: str | None = None, phase: Phase | None = None, before: int | None = None, limit: int = 50
    ) -> RunPage:
        return await self.call(ListRuns(dag=dag, phase=phase, before=before, limit=limit))

    async def run_row(self, run: str) -> RunRow:
        return await self.call(GetRunRow(run=run))

    async def run(self, run: str) -> RunDetail:
        return await self.call(GetRunDetail(run=run))

    async def instances(
        self, run: str, task: str | None = None, states: Sequence[State] = (), offset: int = 0, limit: int = 100
    ) -> InstancePage:
        return await self.call(ListInstances(run=run, task=task, states=tuple(states), offset=offset, limit=limit))

    async def all_instances(self, run: str, task: str | None = None, states: Sequence[State] = ()) -> list[InstanceRow]:
        found: list[InstanceRow] = []
        while True:
            page = await self.instances(run, task, states, len(found), LARGEST_PAGE)
            found += page.instances
            if len(page.instances) < LARGEST_PAGE:
                return found

    async def task(self, run: str, task: str, map_index: int | None = None, attempt: str | None = None) -> TaskDetail:
        return await self.call(GetTask(run=run, task=task, map_index=map_index, attempt=attempt))

    async def attempts(
        self, run: str, task: str | None = None, map_index: int | None = None, offset: int = 0, limit: int = 1000
    ) -> AttemptPage:
        return await self.call(ListAttempts(run=run, task=task, map_index=map_index, offset=offset, limit=limit))

    async def log(self, run: str, attempt: str, offset: int = 0) -> LogChunk:
        return await self.call(ReadLog(run=run, attempt=attempt, offset=offset))


class Connection(Client):
    """A client that a command has opened, and must close."""

    @abstractmethod
    def within(self, namespace: str) -> Self:
        """A client for another namespace, over the same connection."""

    @abstractmethod
    async def close(self) -> None: ...
