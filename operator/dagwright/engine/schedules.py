"""Runs that start by the clock or by assets.

Each is committed together with the watermark or the cursor that it moves, so none is lost and none is made twice.
Runs are made as there is room for them, so a long catch-up takes no more memory than a short one.
"""

import asyncio
from collections.abc import Coroutine
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from dagwright.core.names import digest, kube_name
from dagwright.core.outcomes import Report
from dagwright.core.records import INTERVAL_RUNS, AssetEvent, Instance, RunType
from dagwright.core.timetable import Interval, Timetable
from dagwright.engine.state import DagState, Run
from dagwright.resources.dag import Assets, DagSpec
from dagwright.store import queries

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

# Without catch-up, this many ticks queue behind slow runs. Later ones count as missed.
_QUEUED_TICKS = 100
# So does a tick that is noticed this many seconds late, after a pause of the process or an outage of the database.
_MISSED_AFTER = 60


class Schedules:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._following: dict[DagState, asyncio.Task[None]] = {}
        engine.signals.dag_changed.connect(self._follow)
        engine.signals.run_finished.connect(lambda run: engine.watchers.notify(run.dag.key))
        engine.signals.work_done.connect(self._record_outlets)

    def _follow(self, dag: DagState) -> None:
        if earlier := self._following.pop(dag, None):
            earlier.cancel()
        if dag.plan is None:
            return
        spec, record = dag.plan.spec, dag.record
        assets = spec.schedule.assets if spec.schedule else None
        record.asset_cursor = (record.asset_cursor or self._engine.next_id()) if assets else None
        if dag.timetable and not spec.suspend and self._engine.schedules_runs:
            work: Coroutine[Any, Any, None]
            work = self._follow_assets(dag, spec, assets) if assets else self._follow_clock(dag, spec, dag.timetable)
            self._following[dag] = self._engine.background.spawn(work)

    async def _follow_clock(self, dag: DagState, spec: DagSpec, timetable: Timetable) -> None:
        engine, record = self._engine, dag.record
        catchup = bool(spec.schedule and spec.schedule.catchup)
        room = spec.max_active_runs + (0 if catchup else _QUEUED_TICKS)
        may_have_missed, chosen_at = True, 0.0
        while True:
            if may_have_missed and not catchup:
                chosen_at = engine.background.now()
                interval = timetable.skip_to_latest(record.watermark, datetime.fromtimestamp(chosen_at, UTC))
            else:
                interval = timetable.after(record.watermark)
            dag.next_run = interval.run_after.timestamp() if interval else None
            engine.dags.report(dag)
            if interval is None:
                return
            await engine.background.sleep_until(interval.run_after.timestamp())
            is_late = (
                not catchup and engine.background.now() > max(chosen_at, interval.run_after.timestamp()) + _MISSED_AFTER
            )
            if may_have_missed := await self._wait_for_room(dag, room) or is_late:
                continue
            async with dag.creating_run:
                if not await engine.journal.call(queries.run_for_date, *dag.key, interval.logical_date, INTERVAL_RUNS):
                    engine.runs.create(
                        dag, run_name(record.name, interval, spec.time_zone), RunType.SCHEDULED, interval
                    )
                record.watermark = interval.end
                engine.journal.save(record)

    async def _follow_assets(self, dag: DagState, spec: DagSpec, assets: Assets) -> None:
        engine, record = self._engine, dag.record

        async def until_updated(names: list[str]) -> None:
            ask = partial(engine.journal.call, queries.first_updated, record.namespace, names, record.asset_cursor or 0)
            await engine.watchers.until(ask, *(("asset", record.namespace, name) for name in names))

        while True:
            # One at a time, so that an update wakes only the Dags that it brings nearer to a run.
            for names in [[name] for name in assets.all] if assets.all else [assets.names]:
                await until_updated(names)
            await self._wait_for_room(dag, spec.max_active_runs)
            # Under `all`, updates that were left over would lack an asset, or wait for it to be updated again.
            events = await engine.journal.call(
                queries.events_after, record.namespace, assets.names, record.asset_cursor or 0, whole=bool(assets.all)
            )
            now = datetime.fromtimestamp(engine.background.now(), UTC)
            interval = Interval(now, now, now)
            name = run_name(record.name, interval, spec.time_zone, digest(events[-1].id, length=5))
            engine.runs.create(dag, name, RunType.ASSET_TRIGGERED, interval, asset_events=_by_asset(events))
            record.asset_cursor = events[-1].id
            engine.journal.save(record)

    async def _wait_for_room(self, dag: DagState, room: int) -> bool:
        """Says whether there was any waiting to do. An earlier operator's runs are queued first."""

        async def has_room() -> bool | None:
            own = (run for run in dag.runs if run.record.run_type in (RunType.SCHEDULED, RunType.ASSET_TRIGGERED))
            return (self._engine.started and (len(dag.runs) < room or sum(1 for _ in own) < room)) or None

        if await has_room():
            return False
        return await self._engine.watchers.until(has_room, dag.key)

    def _record_outlets(self, run: Run, instance: Instance, report: Report) -> None:
        engine, record = self._engine, run.record
        for asset in dict.fromkeys(run.plan.tasks[instance.task].outlets):
            source = run.plan.spec.dag_id or record.dag, record.name, *instance.key
            now, extra = engine.background.now(), report.asset_extras.get(asset, {})
            engine.journal.save(AssetEvent(engine.next_id(), record.namespace, asset, *source, now, extra))
            engine.watchers.notify(("asset", record.namespace, asset))


def run_name(dag: str, interval: Interval, zone: str, suffix: str = "") -> str:
    """Such as `payouts-20260301-0000`, in the Dag's zone. In an hour that the clock repeats, the second gets a `b`."""
    date = interval.logical_date.astimezone(ZoneInfo(zone))
    time = f"{date:%Y%m%d-%H%M}" + (f"{date:%S}" if date.second or date.microsecond else "")
    fraction = f"-{date.microsecond // 1000:03}" if date.microsecond and not suffix else ""
    return f"{kube_name(dag, 38)}-{time}{fraction}{'b' * date.fold}{f'-{suffix}' if suffix else ''}"


def _by_asset(events: list[AssetEvent]) -> dict[str, list[dict[str, Any]]]:
    grouped: dict[str, list[dict[str, Any]]] = {}
    for event in events:
        grouped.setdefault(event.asset, []).append(
            {
                "source_dag_id": event.dag_id,
                "source_run_id": event.run,
                "source_task_id": event.task,
                "source_map_index": event.map_index,
                "timestamp": datetime.fromtimestamp(event.at, UTC).isoformat(),
                "extra": event.extra,
            }
        )
    return grouped
