"""The answers. They cross the network as JSON, and importing them loads no database library.

Moments are seconds since the epoch. Names, messages, values and logs come from users: show them as text.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dagwright.core.records import Outcome, RunType
from dagwright.resources.dagrun import Seen
from dagwright.resources.status import Phase, State


class NotFoundError(Exception):
    """The message says what is missing."""


def ref_of(name: str, run_id: int, removed: bool) -> str:
    return f"{name}~{run_id}" if removed else name


@dataclass(slots=True)
class RunRow:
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
    created_at: float
    started_at: float | None
    finished_at: float | None
    counts: dict[str, int]
    """Instances by state."""
    late: bool
    removed: bool
    """Its DagRun is gone, so it can be read and not acted on."""
    revision: int
    """Rises when the run or one of its instances changes."""

    @property
    def ref(self) -> str:
        """What finds this very run. A name alone finds the newest run that has it."""
        return ref_of(self.name, self.id, self.removed)

    @property
    def seen(self) -> str:
        """Names this run and its tries for an action. Empty while it has no DagRun."""
        return str(Seen(uid=self.uid, revision=self.revision)) if self.uid and not self.removed else ""


@dataclass(slots=True)
class RunPage:
    runs: list[RunRow]
    """Newest first."""
    next: int | None
    """The `before` of the next page."""


@dataclass(slots=True)
class TaskRow:
    """A node of a run's graph, with its instances folded into one."""

    name: str
    kind: str
    """The field that says what it does, or `approval` for that kind of wait."""
    has_log: bool
    group: str | None
    mapped: bool
    upstream: list[str]
    state: State
    counts: dict[str, int]
    tries: int
    reason: str
    message: str
    queued_at: float | None
    started_at: float | None
    finished_at: float | None


@dataclass(slots=True)
class RunDetail:
    run: RunRow
    params: dict[str, Any]
    """Those that the run was given."""
    actions: list[dict[str, Any]]
    tasks: list[TaskRow]
    """In the Dag's order. Empty until the run starts."""


@dataclass(slots=True)
class GridRow:
    task: str
    group: str | None
    mapped: bool
    states: list[State | None]
    """One for each run. None where that run had no such task."""


@dataclass(slots=True)
class Grid:
    runs: list[RunRow]
    """The latest logical date first."""
    next: int | None
    rows: list[GridRow]
    total_rows: int


@dataclass(slots=True)
class InstanceRow:
    task: str
    map_index: int
    """-1 if the task is not mapped, or has no items yet."""
    state: State
    reason: str
    message: str
    tries: int
    queued_at: float | None
    started_at: float | None
    finished_at: float | None
    due_at: float | None


@dataclass(slots=True)
class InstancePage:
    instances: list[InstanceRow]
    total: int


@dataclass(slots=True)
class AttemptRow:
    """One execution. A try has several if it polls, or if a pod that ran nothing was replaced."""

    name: str
    task: str
    map_index: int
    number: int
    try_number: int
    created_at: float
    started_at: float | None
    exited_at: float | None
    outcome: Outcome | None
    reason: str
    message: str
    exit_code: int | None
    host: str = ""
    """The name of its pod or process."""


@dataclass(slots=True)
class AttemptPage:
    attempts: list[AttemptRow]
    """Oldest first."""
    total: int


@dataclass(slots=True)
class TimelineRow:
    instance: InstanceRow
    attempts: list[AttemptRow]
    """Up to the 20 newest, oldest first."""


@dataclass(slots=True)
class Timeline:
    rows: list[TimelineRow]
    """In the order in which they were queued. Those that never were come last."""
    total: int


@dataclass(slots=True)
class XComRow:
    dag: str
    run: str
    """The run's `ref`."""
    task: str
    map_index: int
    key: str
    text: str | None
    """The value as JSON. None if it is sensitive."""
    cut: bool
    """`text` is only the value's start."""
    size: int
    at: float


@dataclass(slots=True)
class XComPage:
    xcoms: list[XComRow]
    """The newest run's first."""
    next: str | None
    """The `after` of the next page."""


@dataclass(slots=True)
class XComUser:
    dag: str
    task: str
    values: int
    size: int
    largest: int


@dataclass(slots=True)
class XComUsage:
    tasks: list[XComUser]
    """Those that store the most bytes first."""
    newest_runs: int | None
    """How many runs were counted, if there are older ones that were not."""


@dataclass(slots=True)
class TaskDetail:
    run: RunRow
    task: TaskRow
    description: str
    downstream: list[str]
    instance: InstanceRow
    why: str
    """Why it waits, failed or was skipped. Empty where there is nothing to explain."""
    attempts: list[AttemptRow]
    """Up to the 100 newest, oldest first."""
    attempt: AttemptRow | None
    """The one that was asked for, or else the newest."""
    rendered: dict[str, Any]
    """That attempt's templated fields."""
    xcoms: XComPage
    child: str | None
    """The `ref` of the run that it triggered."""


@dataclass(slots=True)
class LogChunk:
    text: str
    """Gaps are lines that start with `[dagwright:`."""
    start: int
    """Where this chunk begins in the task's output."""
    offset: int
    """Where to ask for the next."""
    more: bool
    """More is stored already: ask again at once."""
    finished: bool
    """Nothing will ever follow."""


@dataclass(slots=True)
class PoolHolder:
    pool: str
    slots: int
    run: str
    task: str
    map_index: int
    since: float


@dataclass(slots=True)
class StoredDag:
    """A Dag as its newest run had it."""

    name: str
    spec: str | None
    """JSON."""
