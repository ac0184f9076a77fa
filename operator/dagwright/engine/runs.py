"""Matching DagRuns with what the database knows of them, so that none is started twice."""

import asyncio
import json
from typing import TYPE_CHECKING, Any

from dagwright.core.failures import TaskError
from dagwright.core.mapping import Items
from dagwright.core.records import UNMAPPED, RunRecord, RunType, Stop, ValueKind
from dagwright.core.timetable import Interval
from dagwright.engine.reporting import Pace
from dagwright.engine.run_status import describe_run
from dagwright.engine.state import DagState, Run
from dagwright.resources.base import DISPOSABLE_ANNOTATION, RUN_ID_ANNOTATION, Metadata
from dagwright.resources.dagrun import DagRun
from dagwright.resources.status import FINISHED, DagRunStatus, Phase
from dagwright.resources.values import parse_time
from dagwright.store import queries, values
from dagwright.store.changes import ValueGroup

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

_HISTORY_LOST = (
    "The database knows less of this run than its status does, so going on could repeat work. "
    "Check what it did, and create a new DagRun"
)


class Runs:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.live: dict[int, Run] = {}
        """The runs that are unfinished, or still have a pod."""
        self._by_uid: dict[str, Run] = {}
        # Held while a run that is not live is being read, so that it never has two copies.
        self.recalling = asyncio.Lock()
        self.loading: set[int] = set()
        """The run whose rows are being read, which retention must leave alone."""
        # One change to a DagRun can both end its run, which unloads it, and take it up again.
        engine.signals.run_reopened.connect(self._keep)

    async def restore(self) -> None:
        """Loads the live runs. Each stays still until its DagRun is applied, or `resume_missing` is called."""
        for record in await self._engine.journal.call(queries.live_runs):
            await self._load(record)

    def resume_missing(self) -> None:
        for run in [run for run in self.live.values() if not run.resumed]:
            if run.record.namespace in self._engine.unseen:
                continue
            if run.record.uid is None and not run.finished:
                self._create_resource(run)
            else:
                self._remove(run)
            self._engine.lifecycle.resume(run)

    async def apply(self, manifest: DagRun) -> None:
        engine, metadata = self._engine, manifest.metadata
        run = self._by_uid.get(metadata.uid) or await self._recall(manifest)
        if run is None or metadata.generation <= run.generation:
            return
        first_sight = not run.generation
        run.spec = manifest.spec
        if first_sight:
            run.shown = run.shown or manifest.status
            if manifest.status.revision > run.record.revision:
                self._give_up(run, manifest.status)
        engine.lifecycle.resume(run)
        if not run.finished:
            self._follow_cancel(run, manifest.spec.cancel)
        await engine.actions.apply(run)
        self._follow_cancel(run, manifest.spec.cancel)  # The actions may have taken a finished run up again.
        run.generation = metadata.generation  # Only now may a status say that all of it has been acted on.
        engine.lifecycle.follow_spec(run)
        self.report(run, Pace.SOON if first_sight else Pace.NOW)
        self.unload_if_done(run)

    async def gone(self, metadata: Metadata) -> None:
        async with self.recalling:
            record = (
                None
                if metadata.uid in self._by_uid
                else await self._engine.journal.call(queries.run_by_uid, metadata.uid)
            )
            if run := self._by_uid.get(metadata.uid):
                self._remove(run)
            elif record and not record.removed:
                record.removed = True
                self._engine.journal.save(record)

    def create(self, dag: DagState, name: str, run_type: RunType, interval: Interval, **fields: Any) -> Run:
        """Records a run of Dagwright's own. Its DagRun is created once that is committed."""
        engine = self._engine
        record = RunRecord(
            engine.next_id(), dag.record.namespace, name, dag.record.name, run_type, engine.background.now(), **fields
        )
        record.disposable = True
        cover(record, interval)
        run = self._add(record)
        run.resumed = True
        self.save(run)
        self._create_resource(run)
        engine.signals.run_created.send(run)
        return run

    def created_unseen(self) -> list[Metadata]:
        """The DagRuns that Dagwright has created and no watch has shown, whose deletion none would show either."""
        records = (run.record for run in self.live.values() if run.resumed and run.ref and not run.generation)
        return [Metadata(name=record.name, namespace=record.namespace, uid=record.uid or "") for record in records]

    def save(self, run: Run) -> None:
        self._engine.journal.save(run.record)
        self.touch(run, Pace.SOON)

    def touch(self, run: Run, pace: Pace = Pace.GATHERING) -> None:
        """Notes a change that a database must have for the run to go on from it."""
        run.record.revision += 1
        self.recount(run, pace)

    def recount(self, run: Run, pace: Pace = Pace.GATHERING) -> None:
        if run.started:
            run.record.counts = run.progress.counts
        self._engine.journal.changes.counted[run.record] = None
        self.report(run, pace)

    def report(self, run: Run, pace: Pace) -> None:
        # Until its DagRun has been seen, there is no generation to report on.
        if run.generation:
            self._engine.reporter.touch(run.ref, run, lambda: describe_run(run), pace)

    def unload_if_done(self, run: Run) -> None:
        if run.finished and not run.attempts and self.live.get(run.record.id) is run:
            del self.live[run.record.id]
            self._by_uid.pop(run.record.uid or "", None)
            if run.started and run.plan.spec.files:
                self._engine.journal.after(lambda: self._engine.launcher.remove_files(run.record))

    def _follow_cancel(self, run: Run, cancel: bool) -> None:
        if cancel != run.record.cancel_seen:
            run.record.cancel_seen = cancel
            self.save(run)
            if cancel:
                self._engine.lifecycle.stop(run, Stop.CANCELLED)

    async def _recall(self, manifest: DagRun) -> Run | None:
        metadata, status, journal = manifest.metadata, manifest.status, self._engine.journal
        mark = metadata.annotations.get(RUN_ID_ANNOTATION)
        own_id = int(mark) if mark and mark.isdecimal() and len(mark) < 20 and int(mark) < 2**63 else 0
        if own_id not in self.live and status.phase in FINISHED and status.observed_generation == metadata.generation:
            return None
        async with self.recalling:
            run = self.live.get(own_id)
            record = run.record if run else await journal.call(queries.run_by_id, own_id) if own_id else None
            is_copy = record is not None and (record.namespace, record.name) != (metadata.namespace, metadata.name)
            if record is None or is_copy:
                record = await journal.call(queries.run_by_uid, metadata.uid)
            if record is None:
                return self._first_sight(manifest, seen_before=mark is not None and not is_copy)
            if record.removed and record.uid == metadata.uid:
                return None
            run = self.live.get(record.id) or await self._load(record)
            self._bind(run, metadata.uid)
            return run

    def _first_sight(self, manifest: DagRun, seen_before: bool) -> Run:
        engine, metadata, status = self._engine, manifest.metadata, manifest.status
        record = RunRecord(
            engine.next_id(),
            metadata.namespace,
            metadata.name,
            manifest.spec.dag,
            RunType.MANUAL,
            engine.background.now(),
        )
        record.uid, record.conf = metadata.uid, manifest.spec.params
        record.disposable = seen_before or DISPOSABLE_ANNOTATION in metadata.annotations
        run = self._add(record)
        if seen_before or status.phase is not Phase.PENDING or status.started_at:
            record.counts = status.counts
            record.started_at = parse_time(status.started_at).timestamp() if status.started_at else None
            self._give_up(run, status)
        else:
            record.revision = status.revision
        self.save(run)
        return run

    def _give_up(self, run: Run, status: DagRunStatus) -> None:
        """Ends a run that the database is behind on, and keeps its result if the status has one."""
        run.record.revision = status.revision
        known = {action["id"] for action in run.record.actions}
        run.record.actions = run.record.actions + [each.model_dump() for each in status.actions if each.id not in known]
        if status.phase in FINISHED:
            self._engine.lifecycle.abandon(run, status.phase, "", "The database no longer has this run's history")
        else:
            self._engine.lifecycle.abandon(run, Phase.FAILED, Stop.HISTORY_LOST, _HISTORY_LOST)

    def _add(self, record: RunRecord) -> Run:
        run = Run(record, self._engine.dags.named(record.namespace, record.dag))
        self._keep(run)
        self._engine.lifecycle.enlist(run)
        return run

    def _keep(self, run: Run) -> None:
        self.live[run.record.id] = run
        if run.record.uid:
            self._by_uid[run.record.uid] = run

    async def _load(self, record: RunRecord) -> Run:
        engine, call = self._engine, self._engine.journal.call
        if record.version is None:
            return self._add(record)
        self.loading.add(record.id)
        plan = await engine.dags.plan_of(record.version)
        instances = await call(queries.instances_of, record.id)
        attempts = await call(queries.live_attempts, record.id)
        items = {}
        for expansion in set(plan.expansions.values()):
            if lists := await call(
                values.read_value, ValueGroup(record.id, ValueKind.EXPANSION, expansion.name, UNMAPPED), ""
            ):
                items[expansion] = Items(*json.loads(lists.text))
        run = self._add(record)
        self.loading.discard(record.id)
        run.plan, run.items = plan, items
        engine.tasks.track(run, instances)
        for attempt in attempts:
            engine.attempts.restore(run, attempt)
        return run

    def _create_resource(self, run: Run) -> None:
        async def create() -> None:
            try:
                async with run.dag.creating_resource:
                    await self._engine.journal.committed()
                    uid = await self._engine.cluster.create_run(run.record)
            except TaskError as error:
                if run.record.uid is None and not run.finished:
                    run.record.removed = True
                    self._engine.lifecycle.abandon(run, Phase.FAILED, error.reason, error.message)
                return
            if run.record.uid is None and run.record.id in self.live:
                self._bind(run, uid)
                self._engine.lifecycle.follow_spec(run)

        self._engine.background.spawn(create())

    def _bind(self, run: Run, uid: str) -> None:
        """The uid changes when a cluster is restored from a backup."""
        if run.record.uid != uid:
            self._by_uid.pop(run.record.uid or "", None)
            run.record.uid, run.record.removed, run.generation = uid, False, 0
            self.save(run)
        self._by_uid[uid] = run

    def _remove(self, run: Run) -> None:
        run.record.removed = True
        self.save(run)
        self._engine.lifecycle.stop(run, Stop.DELETED)


def cover(record: RunRecord, interval: Interval) -> None:
    record.logical_date = record.logical_date or interval.logical_date
    record.interval_start, record.interval_end, record.run_after = interval.start, interval.end, interval.run_after
