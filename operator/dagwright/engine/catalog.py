"""The Dags that the engine knows, and the plans of their versions."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Collection
from dataclasses import astuple
from weakref import WeakValueDictionary

from dagwright.core.failures import TaskError
from dagwright.core.footprints import footprint_of
from dagwright.core.plan import Plan
from dagwright.core.records import DagRecord
from dagwright.core.summaries import DagSummary
from dagwright.core.versions import stored_plan
from dagwright.engine.background import Background
from dagwright.engine.journal import Journal
from dagwright.engine.reporting import Pace, Reporter, condition, ready, stalled
from dagwright.engine.run_status import rfc3339
from dagwright.engine.signals import Signals
from dagwright.engine.state import DagState
from dagwright.resources.status import DagStatus
from dagwright.resources.values import format_time
from dagwright.store import queries

# The footprint of the plans that are kept although no run uses them.
_CACHED = 20_000
DOUBTFUL = "DoubtfulValues"
TEMPLATE_CHANGED = "TemplateChanged"
UNDELIVERED = "DeliveryFailed"
_BYTES_OF_A_TASK = 10


class Catalog:
    def __init__(self, journal: Journal, background: Background, reporter: Reporter, signals: Signals) -> None:
        self._journal, self._background, self._reporter, self._signals = journal, background, reporter, signals
        self.all: dict[tuple[str, str], DagState] = {}
        self.accepted: Counter[str] = Counter()
        """How many Dags of each namespace have a version."""
        self._unseen: frozenset[str] | None = None
        self._by_id: dict[tuple[str, str], set[DagState]] = {}
        self._plans: WeakValueDictionary[str, Plan] = WeakValueDictionary()
        self._loading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._recent: OrderedDict[Plan, int] = OrderedDict()
        self._recent_footprint = 0

    async def restore(self) -> None:
        for record in await self._journal.call(queries.all_dags):
            self.all[record.namespace, record.name] = DagState(record)
            self.accepted[record.namespace] += bool(record.version)

    def is_loaded(self, namespace: str) -> bool:
        """Whether all its resources are known. No run is made or started before, so that the oldest go first."""
        return self._unseen is not None and namespace not in self._unseen

    def note_loaded(self, unseen: Collection[str]) -> list[DagState]:
        """Marks all namespaces but `unseen` as loaded. Returns the Dags of the newly loaded ones."""
        waiting = [dag for dag in self.all.values() if not self.is_loaded(dag.namespace)]
        self._unseen = frozenset(unseen) if self._unseen is None else self._unseen.intersection(unseen)
        return [dag for dag in waiting if self.is_loaded(dag.namespace)]

    def named(self, namespace: str, name: str) -> DagState:
        """The state kept under this name. It is created if no Dag has the name yet."""
        if (namespace, name) not in self.all:
            self.all[namespace, name] = self.blank(namespace, name)
        return self.all[namespace, name]

    def blank(self, namespace: str, name: str) -> DagState:
        return DagState(DagRecord(namespace, name))

    def forget_if_unused(self, dag: DagState) -> None:
        """Drops the state of a name that only a DagRun has used, once that run is gone."""
        is_blank = astuple(dag.record) == astuple(DagRecord(*dag.key))
        if is_blank and not (dag.uid or dag.runs or dag.share.held) and self.all.get(dag.key) is dag:
            del self.all[dag.key]

    def find(self, namespace: str, name_or_id: str) -> DagState | None:
        dag = self.all.get((namespace, name_or_id))
        if dag and dag.uid:
            return dag
        return min(self._by_id.get((namespace, name_or_id), ()), key=lambda dag: dag.key, default=None)

    def set_version(self, dag: DagState, version: str | None) -> None:
        self.accepted[dag.namespace] += bool(version) - bool(dag.record.version)
        dag.record.version = version

    def set_summary(self, dag: DagState, summary: DagSummary | None) -> None:
        if dag.summary and dag.summary.dag_id:
            self._by_id.get((dag.namespace, dag.summary.dag_id), set()).discard(dag)
        if summary and summary.dag_id and not dag.is_trial:
            self._by_id.setdefault((dag.namespace, summary.dag_id), set()).add(dag)
        dag.summary = summary

    async def plan(self, version: str) -> Plan:
        """All users of a version get the same object."""
        if (plan := self._plans.get(version)) is None:
            async with self._loading.setdefault(version, asyncio.Lock()):
                plan = self._plans.get(version) or await self._read(version)
        return self.cache(version, plan)

    def cache(self, version: str, plan: Plan) -> Plan:
        plan = self._plans.setdefault(version, plan)
        if plan not in self._recent:
            self._recent[plan] = footprint_of(plan).plan
            self._recent_footprint += self._recent[plan]
        self._recent.move_to_end(plan)
        while self._recent_footprint > _CACHED and len(self._recent) > 1:
            self._recent_footprint -= self._recent.popitem(last=False)[1]
        return plan

    def note_problem(self, dag: DagState, problem: TaskError | None) -> None:
        """Shows in a valid Dag's status why an automatic run could not be made or started. None clears that."""
        if dag.summary and (problem or dag.problem):
            if problem and not (dag.problem and dag.problem.reason == problem.reason):
                self._reporter.announce(dag.ref, problem.reason, problem.message, warning=True)
            dag.problem = problem
            self.report(dag)
            self._signals.dag_problem_changed.send(dag)

    def report(self, dag: DagState, pace: Pace = Pace.SOON) -> None:
        self._reporter.touch(dag.ref, dag, lambda: _describe(dag), pace)

    async def _read(self, version: str) -> Plan:
        record = await self._journal.call(queries.version, version)
        if record is None:
            raise TaskError("HistoryLost", f"The database has lost version {version} of the Dag")
        size = (len(record.spec) + len(record.edges or "")) // _BYTES_OF_A_TASK
        return await self._background.compute(size, stored_plan, record)


def _describe(dag: DagState) -> DagStatus:
    if dag.problem:
        conditions = stalled(dag.problem.reason, dag.problem.message)
    elif dag.summary and dag.summary.suspend:
        conditions = ready("Suspended", "No run starts until spec.suspend is set to false, as by `dagwright resume`")
    else:
        conditions = ready("Valid", f"The Dag can run. Check {dag.doubts}" if dag.doubts else "The Dag can run")
    if dag.doubts:
        conditions.append(condition("Warning", True, DOUBTFUL, dag.doubts))
    if dag.template_change:
        conditions.append(condition(TEMPLATE_CHANGED, True, TEMPLATE_CHANGED, dag.template_change))
    if dag.undelivered:
        conditions.append(condition("Undelivered", True, UNDELIVERED, dag.undelivered))
    return DagStatus(
        conditions=conditions,
        tasks=dag.summary.task_count if dag.summary else None,
        schedule=dag.timetable.summary if dag.timetable else None,
        next_run=format_time(dag.next_run) if dag.next_run else None,
        watermark=rfc3339(dag.record.watermark),
        scheduled_since=format_time(dag.record.scheduled_since) if dag.record.scheduled_since else None,
        awaits_resume=dag.awaits_resume,
        last_run=dag.record.last_run,
        last_result=dag.record.last_result,
        templates=dag.templates,
        failing=dag.record.is_failing or None,
    )
