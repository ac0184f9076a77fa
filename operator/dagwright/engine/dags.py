"""The Dags that the engine knows, and their versions."""

import json
import math
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from dagwright.core.names import digest
from dagwright.core.plan import Plan
from dagwright.core.records import DagRecord, VersionRecord
from dagwright.core.timetable import Timetable
from dagwright.core.versions import stored_plan
from dagwright.engine.checking import check_dag
from dagwright.engine.reporting import ready, stalled
from dagwright.engine.run_status import rfc3339
from dagwright.engine.state import DagState, Run
from dagwright.resources.base import Metadata
from dagwright.resources.dag import Dag
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import DagStatus
from dagwright.resources.values import format_time, parse_time
from dagwright.store import queries

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


class Dags:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.all: dict[tuple[str, str], DagState] = {}
        self._by_id: dict[tuple[str, str], set[DagState]] = {}
        self._plans: WeakValueDictionary[str, Plan] = WeakValueDictionary()
        engine.signals.run_finished.connect(self._note_result)

    async def restore(self) -> None:
        for record in await self._engine.journal.call(queries.all_dags):
            self.all[record.namespace, record.name] = DagState(record)

    def forget_missing(self) -> None:
        """Notes the Dags that were deleted while no operator ran."""
        for dag in list(self.all.values()):
            if dag.record.version and not dag.uid and dag.record.namespace not in self._engine.unseen:
                self._retire(dag)

    def named(self, namespace: str, name: str) -> DagState:
        return self.all.get((namespace, name)) or self.all.setdefault(
            (namespace, name), DagState(DagRecord(namespace, name))
        )

    def find(self, namespace: str, name_or_id: str) -> DagState | None:
        dag = self.all.get((namespace, name_or_id))
        if dag and dag.uid:
            return dag
        return min(self._by_id.get((namespace, name_or_id), ()), key=lambda dag: dag.key, default=None)

    async def plan_of(self, version: str) -> Plan:
        if (plan := self._plans.get(version)) is None:
            record = await self._engine.journal.call(queries.version, version)
            if record is None:
                raise LookupError(f"The database has lost version {version} of a Dag")
            plan = self._plans.setdefault(version, stored_plan(record))
        return plan

    async def apply(self, manifest: Dag) -> None:
        engine = self._engine
        try:
            plan = await check_dag(manifest, engine.settings, engine.renderer)
        except InvalidError as error:
            self.refuse(manifest.metadata, manifest.status, str(error))
            return
        dag = self._take(manifest.metadata, manifest.status)
        spec, record = manifest.spec, dag.record
        text = json.dumps(spec.model_dump(mode="json", exclude_unset=True))
        if record.version != (version := digest(text, length=32)):
            record.version = version
            engine.journal.save(VersionRecord(version, text))
        dag.plan = self._plans.setdefault(version, plan)
        if spec.dag_id:
            self._by_id.setdefault((record.namespace, spec.dag_id), set()).add(dag)
        record.scheduled_since = (record.scheduled_since or engine.background.now()) if spec.schedule else None
        if spec.schedule and record.scheduled_since:
            dag.timetable = Timetable(
                spec.schedule, spec.time_zone, datetime.fromtimestamp(record.scheduled_since, UTC)
            )
        engine.admission.resize(dag.pods, spec.max_active_tasks or math.inf)
        self._changed(dag)

    def refuse(self, metadata: Metadata, status: DagStatus, problem: str) -> None:
        """A broken Dag starts nothing, not even in its last good version. Runs that have started go on."""
        dag = self._take(metadata, status)
        dag.problem = problem
        if status.observed_generation != metadata.generation:
            self._engine.reporter.announce(dag.ref, "InvalidSpec", problem, warning=True)
        self._changed(dag)

    async def gone(self, metadata: Metadata) -> None:
        dag = self.all.get((metadata.namespace, metadata.name))
        if dag and dag.uid == metadata.uid:
            self._retire(dag)

    def report(self, dag: DagState) -> None:
        self._engine.reporter.touch(dag.ref, dag, lambda: _describe(dag))

    def _take(self, metadata: Metadata, status: DagStatus) -> DagState:
        dag = self.named(metadata.namespace, metadata.name)
        self._unplan(dag)
        if dag.uid != metadata.uid:
            dag.shown = status
        dag.uid, dag.generation = metadata.uid, metadata.generation
        if status.watermark:  # The status remembers what an empty or older database does not.
            mirrored = parse_time(status.watermark)
            dag.record.watermark = max(dag.record.watermark or mirrored, mirrored)
        return dag

    def _unplan(self, dag: DagState) -> None:
        if dag.plan and dag.plan.spec.dag_id:
            self._by_id[dag.record.namespace, dag.plan.spec.dag_id].discard(dag)
        dag.plan = dag.timetable = dag.next_run = None
        dag.problem = ""

    def _retire(self, dag: DagState) -> None:
        self._unplan(dag)
        dag.uid = dag.record.version = dag.record.scheduled_since = dag.record.asset_cursor = None
        self._changed(dag)

    def _changed(self, dag: DagState) -> None:
        self._engine.journal.save(dag.record)
        self._engine.signals.dag_changed.send(dag)
        self.report(dag)

    def _note_result(self, run: Run) -> None:
        if run.dag.uid:
            run.dag.record.last_run, run.dag.record.last_result = run.record.name, run.record.phase
            self._engine.journal.save(run.dag.record)
            self.report(run.dag)


def _describe(dag: DagState) -> DagStatus:
    if dag.plan is None:
        conditions = stalled("InvalidSpec", dag.problem)
    elif dag.plan.spec.suspend:
        conditions = ready("Suspended", "No run starts until spec.suspend is false")
    else:
        conditions = ready("Valid", "The Dag can run")
    return DagStatus(
        conditions=conditions,
        tasks=len(dag.plan.tasks) if dag.plan else None,
        schedule=dag.timetable.summary if dag.timetable else None,
        next_run=format_time(dag.next_run) if dag.next_run else None,
        watermark=rfc3339(dag.record.watermark),
        last_run=dag.record.last_run,
        last_result=dag.record.last_result,
    )
