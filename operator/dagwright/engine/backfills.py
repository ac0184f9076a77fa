"""Backfills: runs for past intervals, oldest first, made as earlier ones finish."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from dagwright.core.backfilling import backfill_intervals, should_run
from dagwright.core.names import digest
from dagwright.core.params import resolve_params
from dagwright.core.records import BackfillRecord, RunType, Stop
from dagwright.core.timetable import Interval
from dagwright.engine.ports import Ref
from dagwright.engine.reporting import condition, ready, reconciling, stalled
from dagwright.engine.run_status import rfc3339
from dagwright.engine.schedules import run_name
from dagwright.engine.state import DagState, Run, Subject
from dagwright.resources.backfill import Backfill, BackfillSpec
from dagwright.resources.base import Metadata
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import FINISHED, BackfillStatus, Phase
from dagwright.resources.values import parse_time
from dagwright.store import queries

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

_COUNTED_AT_ONCE = 100


@dataclass(eq=False)
class BackfillState(Subject):
    record: BackfillRecord
    spec: BackfillSpec
    total: int | None
    runs: dict[Run, None]
    problem: tuple[str, str] | None = None
    work: list[asyncio.Task[None]] = field(default_factory=list)

    @property
    def ref(self) -> Ref:
        return Ref("Backfill", self.record.namespace, self.record.name, self.record.uid)


class Backfills:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.live: dict[str, BackfillState] = {}
        self.records: dict[str, BackfillRecord] = {}
        """Also of those that have not been applied since the restart, whose runs may finish all the same."""
        engine.signals.dag_changed.connect(self._dag_changed)
        engine.signals.run_finished.connect(lambda run: self._count(run, +1))
        engine.signals.run_reopened.connect(lambda run: self._count(run, -1))

    async def restore(self) -> None:
        self.records = {record.uid: record for record in await self._engine.journal.call(queries.all_backfills)}

    def forget_missing(self) -> None:
        """Cancels the runs of the Backfills that were deleted while no operator ran."""
        for record in list(self.records.values()):
            if record.uid not in self.live and record.namespace not in self._engine.unseen:
                del self.records[record.uid]
                for run in self._unfinished_runs(record):
                    self._engine.lifecycle.stop(run, Stop.CANCELLED)

    async def apply(self, manifest: Backfill) -> None:
        metadata, status = manifest.metadata, manifest.status
        if metadata.uid not in self.live:
            record = BackfillRecord(metadata.uid, metadata.namespace, metadata.name)
            record = self.records.setdefault(metadata.uid, record)
            mirrored = parse_time(status.watermark) if status.watermark else None
            if mirrored and (record.watermark is None or record.watermark < mirrored):  # The database is behind.
                record.watermark = mirrored
                record.succeeded, record.failed, record.skipped = (
                    status.succeeded,
                    status.failed + status.active,
                    status.skipped,
                )
            record.exhausted |= status.phase in FINISHED
            runs = self._unfinished_runs(record)
            self.live[metadata.uid] = BackfillState(record, manifest.spec, status.total, runs, shown=status)
        backfill = self.live[metadata.uid]
        backfill.spec, backfill.generation = manifest.spec, metadata.generation
        self._steer(backfill)

    async def gone(self, metadata: Metadata) -> None:
        if backfill := self.live.pop(metadata.uid, None):
            del self.records[metadata.uid]
            self._halt(backfill, cancel_runs=True)

    def _unfinished_runs(self, record: BackfillRecord) -> dict[Run, None]:
        runs = self._engine.runs.live.values()
        return {run: None for run in runs if run.record.backfill == record.uid and not run.finished}

    def _dag_changed(self, dag: DagState) -> None:
        for backfill in self.live.values():
            if backfill.record.namespace == dag.record.namespace and not backfill.record.exhausted:
                found = self._engine.dags.find(dag.record.namespace, backfill.spec.dag)
                if found is dag or found is None:
                    self._steer(backfill)

    def _halt(self, backfill: BackfillState, cancel_runs: bool) -> None:
        while backfill.work:
            backfill.work.pop().cancel()
        for run in list(backfill.runs) if cancel_runs else ():
            self._engine.lifecycle.stop(run, Stop.CANCELLED)

    def _steer(self, backfill: BackfillState) -> None:
        engine, spec, record = self._engine, backfill.spec, backfill.record
        self._halt(backfill, cancel_runs=spec.cancel)
        record.exhausted |= spec.cancel
        backfill.problem = None
        dag = engine.dags.find(record.namespace, spec.dag)
        if record.exhausted:
            pass
        elif dag is None or dag.plan is None:
            backfill.problem = "DagNotFound", f'There is no valid Dag "{spec.dag}". The backfill goes on once there is'
        else:
            now = datetime.fromtimestamp(engine.background.now(), UTC)
            try:
                resolve_params(dag.plan.spec, spec.params)
                after = record.watermark + timedelta(microseconds=1) if record.watermark else None
                left = backfill_intervals(spec, dag.plan.spec, now, after)
                if backfill.total is None:
                    counting = self._count_intervals(backfill, backfill_intervals(spec, dag.plan.spec, now))
                    backfill.work.append(engine.background.spawn(counting))
                if not spec.suspend:
                    backfill.work.append(
                        engine.background.spawn(self._create_runs(backfill, dag, dag.plan.spec.time_zone, left))
                    )
            except InvalidError as error:
                backfill.problem = "InvalidSpec", str(error)
        self._save(backfill)

    async def _count_intervals(self, backfill: BackfillState, intervals: Iterator[Interval]) -> None:
        total = 0
        for total, _ in enumerate(intervals, start=1):
            if total % _COUNTED_AT_ONCE == 0:
                await asyncio.sleep(0.001)
        backfill.total = total
        self._save(backfill)

    async def _create_runs(
        self, backfill: BackfillState, dag: DagState, zone: str, intervals: Iterator[Interval]
    ) -> None:
        engine, spec, record = self._engine, backfill.spec, backfill.record

        async def has_room() -> bool | None:
            return len(backfill.runs) < spec.max_active_runs or None

        for interval in intervals:
            await engine.watchers.until(has_room, backfill)
            async with dag.creating_run:
                existing = await engine.journal.call(queries.run_for_date, *dag.key, interval.logical_date)
                if should_run(spec, existing.phase if existing else None):
                    name = run_name(dag.record.name, interval, zone, digest(record.uid, length=5))
                    run = engine.runs.create(
                        dag, name, RunType.BACKFILL, interval, conf=spec.params, backfill=record.uid
                    )
                    backfill.runs[run] = None
                else:
                    record.skipped += 1
                record.watermark = interval.logical_date
                self._save(backfill)
        record.exhausted = True
        self._save(backfill)

    def _count(self, run: Run, step: int) -> None:
        if (record := self.records.get(run.record.backfill or "")) is None:
            return
        if run.record.phase is Phase.SUCCEEDED:
            record.succeeded += step
        else:
            record.failed += step
        self._engine.journal.save(record)
        if backfill := self.live.get(record.uid):
            if step > 0:
                backfill.runs.pop(run, None)
            else:
                backfill.runs[run] = None
            self._engine.watchers.notify(backfill)
            self._save(backfill)

    def _save(self, backfill: BackfillState) -> None:
        self._engine.journal.save(backfill.record)
        self._engine.reporter.touch(backfill.ref, backfill, lambda: _describe(backfill))


def _describe(backfill: BackfillState) -> BackfillStatus:
    record, spec = backfill.record, backfill.spec
    tally = (
        f"{record.succeeded} runs succeeded, {record.failed} failed, and {record.skipped} intervals had a run already"
    )
    if record.exhausted and not backfill.runs:
        phase = Phase.CANCELLED if spec.cancel else Phase.FAILED if record.failed else Phase.SUCCEEDED
        conditions = (ready if phase is Phase.SUCCEEDED else stalled)(phase, tally)
    else:
        phase = Phase.RUNNING if record.watermark else Phase.PENDING
        why = backfill.problem or ("Suspended" if spec.suspend else "Running", tally)
        conditions = (stalled if why[0] == "InvalidSpec" else reconciling)(*why)
    return BackfillStatus(
        conditions=[*conditions, condition("Finished", phase in FINISHED, phase, tally)],
        phase=phase,
        total=backfill.total,
        active=len(backfill.runs),
        succeeded=record.succeeded,
        failed=record.failed,
        skipped=record.skipped,
        watermark=rfc3339(record.watermark),
    )
