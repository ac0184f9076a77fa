"""Lists of runs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field, computed_field

from dagwright.api.operation import DagName, Few, HistoryQuery, Id, Offset, RunRef, Some, Text
from dagwright.api.views import Moment, View
from dagwright.core.records import RunType
from dagwright.resources.status import Phase, State


def ref_of(name: str, run_id: int, removed: bool) -> str:
    return f"{name}~{run_id}" if removed else name


@dataclass(slots=True)
class RunRow(View):
    id: int
    name: str
    uid: str | None
    dag: str
    run_type: RunType
    phase: Phase
    reason: str
    message: str
    logical_date: datetime | None
    interval_start: datetime | None
    interval_end: datetime | None
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None
    counts: dict[str, int]
    """Instances by state."""
    late: bool
    removed: bool
    """Its DagRun is gone, so it can be read and not acted on."""
    revision: int
    """Rises when the run or one of its instances changes."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ref(self) -> str:
        """What finds this very run. A name alone finds the newest run that has it."""
        return ref_of(self.name, self.id, self.removed)

    @property
    def exact(self) -> str:
        """What finds this very run, even once another has its name."""
        return ref_of(self.name, self.id, removed=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def seen(self) -> str:
        """Names this run and its tries for an action. Empty while it has no DagRun."""
        return f"{self.uid}:{self.revision}" if self.uid and not self.removed else ""


@dataclass(slots=True)
class RunPage(View):
    runs: list[RunRow]
    """Newest first."""
    next: int | None
    """The `before` of the next page."""


@dataclass(slots=True)
class GridRow(View):
    task: str
    group: str | None
    mapped: bool
    states: list[State | None]
    """One for each run. None where that run had no such task."""


@dataclass(slots=True)
class Grid(View):
    runs: list[RunRow]
    """The latest logical date first."""
    next: int | None
    rows: list[GridRow]
    total_rows: int


class ListRuns(HistoryQuery[RunPage]):
    """The namespace's runs, newest first."""

    path = "runs"

    dag: DagName | None = None
    phase: Phase | None = None
    before: Id | None = None
    """The `next` of the page before."""
    limit: Some = 50


class ListRunsOfDag(ListRuns):
    """A Dag's runs, newest first."""

    path = "dags/{dag}/runs"

    dag: DagName


class ListRecentRuns(HistoryQuery[RunPage]):
    """The ten newest runs of each of some Dags."""

    path = "recent-runs"

    dags: Annotated[tuple[Text, ...], Field(min_length=1, max_length=100)]


class GetRunRow(HistoryQuery[RunRow]):
    """A run without its tasks. It is cheap, so poll it, and read the rest once `revision` or `phase` has changed."""

    path = "runs/{run}/brief"

    run: RunRef


class GetGrid(HistoryQuery[Grid]):
    """The state of each task in each of a Dag's runs."""

    path = "dags/{dag}/grid"

    dag: DagName
    before: Id | None = None
    """The `next` of the page before."""
    limit: Few = 25
    first_row: Offset = 0
    rows: Some = 200
