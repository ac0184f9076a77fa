"""What the engine holds in memory. A restart rebuilds all of it from the database and the resources."""

import asyncio
import math
from collections import Counter
from dataclasses import dataclass, field

from dagwright.core.admission import Limit, Rank, Share, Ticket
from dagwright.core.context import Facts
from dagwright.core.launches import Handle
from dagwright.core.mapping import Items
from dagwright.core.outcomes import Stage
from dagwright.core.plan import Expansion, Plan
from dagwright.core.progress import Progress
from dagwright.core.records import (
    AttemptRecord,
    DagRecord,
    Instance,
    Outcome,
    RunRecord,
    RunType,
    Stop,
    Value,
    ValueKind,
)
from dagwright.core.timetable import Timetable
from dagwright.engine.ports import Cancellable, Ref
from dagwright.resources.dagrun import DagRunSpec
from dagwright.resources.status import FINISHED, Phase, Status
from dagwright.resources.task import Task
from dagwright.store.changes import ValueGroup

# A Dag whose pods wait for quota holds no more than this of the operator's pods.
_CREATED_AT_ONCE = 64
_PREPARED_AT_ONCE = 32


@dataclass(eq=False)
class Subject:
    """A resource whose status the engine writes."""

    generation: int = field(default=0, kw_only=True)
    shown: Status | None = field(default=None, kw_only=True)


@dataclass(eq=False)
class DagState(Subject):
    """One per name. It stays while the Dag is broken or deleted, since runs of it may go on."""

    record: DagRecord
    uid: str | None = None
    plan: Plan | None = None
    timetable: Timetable | None = None
    problem: str = ""
    next_run: float | None = None
    runs: dict["Run", None] = field(default_factory=dict)
    """All that are unfinished."""
    queued: dict[bool, dict["Run", None]] = field(default_factory=lambda: {False: {}, True: {}})
    running: dict[bool, set["Run"]] = field(default_factory=lambda: {False: set(), True: set()})
    """Both by whether a backfill made the run."""
    creating_run: asyncio.Lock = field(default_factory=asyncio.Lock)
    creating_resource: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Keeps its DagRuns, and so their starts, in the order of their runs."""
    blockers: Counter[tuple[int, bool]] = field(default_factory=Counter)
    """How many tasks wait under `dependsOnPast`, by the earlier run's id and by whether theirs is a backfill's."""
    share: Share = field(default_factory=Share)
    pods: Limit = field(default_factory=lambda: Limit(math.inf, "MaxActiveTasks", "The Dag is at its maxActiveTasks"))
    active: dict[str, Limit] = field(default_factory=dict)
    """By task, for those that have `maxActive`."""
    creating: Limit = field(default_factory=lambda: Limit(_CREATED_AT_ONCE))
    preparing: Limit = field(default_factory=lambda: Limit(_PREPARED_AT_ONCE))

    @property
    def key(self) -> tuple[str, str]:
        return self.record.namespace, self.record.name

    @property
    def blocker_ids(self) -> set[int]:
        return {run_id for run_id, _ in self.blockers}

    @property
    def ref(self) -> Ref | None:
        return Ref("Dag", *self.key, self.uid) if self.uid else None


@dataclass(eq=False)
class Run(Subject):
    record: RunRecord
    dag: DagState
    plan: Plan = field(init=False, repr=False)
    progress: Progress = field(init=False, repr=False)
    """These two exist once the run has started."""
    spec: DagRunSpec | None = None
    resumed: bool = False
    advancing: bool = False
    acting: bool = False
    """Some of the actions of one change are still to be applied, so nothing may start."""
    gate: Limit = field(default_factory=lambda: Limit(math.inf))
    parallel: dict[str, Limit] = field(default_factory=dict)
    items: dict[Expansion, Items] = field(default_factory=dict)
    attempts: dict[tuple[str, int], "Attempt"] = field(default_factory=dict)
    holds: dict[object, list[Cancellable]] = field(default_factory=dict)
    """The timers, tickets and coroutines of each instance or expansion, and of the run itself."""
    announced: int = 0

    @property
    def started(self) -> bool:
        return self.record.version is not None

    @property
    def running(self) -> bool:
        return self.record.phase is Phase.RUNNING

    @property
    def finished(self) -> bool:
        return self.record.phase in FINISHED

    @property
    def suspended(self) -> bool:
        return bool(self.spec and self.spec.suspend) and not self.record.stop

    @property
    def is_backfill(self) -> bool:
        return self.record.run_type is RunType.BACKFILL

    @property
    def is_waited_for(self) -> bool:
        """By a run that counts against the same limit."""
        return (self.record.id, self.is_backfill) in self.dag.blockers

    @property
    def owner(self) -> str:
        return f"{self.record.namespace}/{self.record.dag}"

    @property
    def ref(self) -> Ref | None:
        record = self.record
        return Ref("DagRun", record.namespace, record.name, record.uid) if record.uid and not record.removed else None

    def rank(self, priority: int = 0) -> Rank:
        return Rank(self.is_backfill, -priority, self.record.id)

    def values(self, kind: ValueKind, task: str, map_index: int) -> ValueGroup:
        return ValueGroup(self.record.id, kind, task, map_index)

    def hold(self, holder: object, thing: Cancellable) -> None:
        self.holds.setdefault(holder, []).append(thing)

    def let_go(self, holder: object) -> None:
        """Cancels what the holder was waiting for, so that nothing stale can go on."""
        for thing in self.holds.pop(holder, ()):
            thing.cancel()


@dataclass(eq=False, slots=True)
class Attempt:
    record: AttemptRecord
    run: Run
    instance: Instance
    ticket: Ticket
    task: Task
    """Rendered, if `facts` is set."""
    facts: Facts | None = None
    stage: Stage | None = None
    """None until the launcher has said something."""
    last_words: str = ""
    timer: Cancellable | None = None
    then_begin: bool = False
    """The instance has been cleared, and starts anew once this pod has ended."""
    for_history: Value | None = None
    """Takes the place of large rendered fields, once no restart can need them."""
    keys: dict[ValueKind, set[str]] = field(default_factory=dict)

    @property
    def handle(self) -> Handle:
        record = self.record
        return Handle(self.run.record.namespace, record.name, record.run_id, record.uid, record.started_at is not None)

    @property
    def rendered_values(self) -> ValueGroup:
        return self.run.values(ValueKind.RENDERED, *self.instance.key)

    @property
    def decides(self) -> bool:
        """Whether the instance still waits for this attempt's end."""
        record = self.record
        return record.outcome not in (Outcome.SUCCESS, Outcome.SKIPPED) and record.stop is not Stop.OVERRULED
