"""Runs that start by the clock or by assets.

Each is committed together with the watermark or the cursor that it moves, so none is lost and none is made twice.
Runs are made as there is room for them, so a long catch-up takes no more memory than a short one.
A Dag with both times and assets has a follower for each. They share nothing but the places under `maxActiveRuns`.
"""

import asyncio
from datetime import UTC, datetime
from functools import partial

from dagwright.core.asset_updates import by_asset
from dagwright.core.chains import Chains, freshest_origin
from dagwright.core.failures import TaskError
from dagwright.core.names import digest, run_name
from dagwright.core.records import INTERVAL_RUNS, AssetEvent, RunType
from dagwright.core.summaries import DagSummary
from dagwright.core.timetable import Interval, Timetable
from dagwright.engine.assets import asset_key
from dagwright.engine.background import Background
from dagwright.engine.catalog import Catalog
from dagwright.engine.ids import Ids
from dagwright.engine.journal import Journal
from dagwright.engine.misses import MISSED_AFTER, QUEUED_TICKS
from dagwright.engine.run_creation import RunCreator
from dagwright.engine.runs import Runs
from dagwright.engine.signals import Signals
from dagwright.engine.state import DagState, Run
from dagwright.engine.watchers import Watchers
from dagwright.engine.work_queue import WorkQueue
from dagwright.resources.asset_conditions import awaited, has_all
from dagwright.resources.dag import Assets
from dagwright.store import queries

# However high maxActiveRuns is. More could only wait for memory.
_MOST_UNFINISHED = 1000


class Schedules:
    def __init__(
        self,
        makes_runs: bool,
        catalog: Catalog,
        creator: RunCreator,
        runs: Runs,
        chains: Chains,
        journal: Journal,
        watchers: Watchers,
        queue: WorkQueue,
        signals: Signals,
        ids: Ids,
        background: Background,
    ) -> None:
        self._catalog, self._creator, self._runs, self._chains = catalog, creator, runs, chains
        self._journal, self._watchers, self._queue, self._signals = journal, watchers, queue, signals
        self._ids, self._background, self._makes_runs = ids, background, makes_runs
        self._following: dict[DagState, list[asyncio.Task[None]]] = {}
        signals.dag_changed.connect(self._dag_changed)
        for signal in (signals.run_started, signals.run_finished):
            signal.connect(lambda run: watchers.notify(run.dag.key))

    def _dag_changed(self, dag: DagState) -> None:
        if dag.summary:
            has_assets = dag.summary.schedule and dag.summary.schedule.assets
            dag.record.asset_cursor = (dag.record.asset_cursor or self._ids.next()) if has_assets else None
        self.follow(dag)

    def follow(self, dag: DagState) -> None:
        for earlier in self._following.pop(dag, ()):
            earlier.cancel()
        summary = dag.summary
        is_on = self._makes_runs and self._catalog.is_loaded(dag.namespace)
        if is_on and summary and summary.schedule and dag.timetable and not summary.suspend:
            work = [self._follow_clock(dag, summary, dag.timetable)] if summary.schedule.has_times else []
            if assets := summary.schedule.assets:
                work.append(self._follow_assets(dag, summary, assets))
            self._following[dag] = [self._queue.spawn(dag, each) for each in work]

    async def _follow_clock(self, dag: DagState, summary: DagSummary, timetable: Timetable) -> None:
        record, now = dag.record, self._background.now
        catchup = bool(summary.schedule and summary.schedule.catchup)
        room = min(summary.max_active_runs, _MOST_UNFINISHED) + (0 if catchup else QUEUED_TICKS)
        may_have_missed, chosen_at = True, 0.0
        while True:
            if may_have_missed and not catchup:
                chosen_at = now()
                interval = timetable.skip_to_latest(record.watermark, datetime.fromtimestamp(chosen_at, UTC))
            else:
                interval = timetable.after(record.watermark)
            dag.next_run = interval.run_after.timestamp() if interval else None
            self._catalog.report(dag)
            if interval is None:
                self._note_skips(dag, timetable, None)
                return
            await self._background.sleep_until(interval.run_after.timestamp())
            is_late = not catchup and now() > max(chosen_at, interval.run_after.timestamp()) + MISSED_AFTER
            if may_have_missed := await self._wait_for_room(dag, dag.scheduled_runs, room) or is_late:
                continue
            async with dag.choosing_interval:
                has_run = await self._journal.call(queries.run_for_date, *dag.key, interval.logical_date, INTERVAL_RUNS)
                self._note_skips(dag, timetable, interval)
                if not has_run:
                    self._creator.create(
                        dag,
                        run_name(record.name, interval.logical_date, summary.time_zone),
                        RunType.SCHEDULED,
                        interval,
                    )
                record.watermark = interval.end
                self._journal.save(record)

    def _note_skips(self, dag: DagState, timetable: Timetable, chosen: Interval | None) -> None:
        if skipped := timetable.skipped(dag.record.watermark, chosen):
            self._signals.intervals_skipped.send(dag, *skipped)

    async def _follow_assets(self, dag: DagState, summary: DagSummary, assets: Assets) -> None:
        record, call = dag.record, self._journal.call
        room = min(summary.max_active_runs, _MOST_UNFINISHED)
        all_names, is_whole = assets.names, has_all(assets.condition)

        async def until_updated(names: list[str]) -> str:
            ask = partial(call, queries.first_updated, record.namespace, names, record.asset_cursor or 0)
            return await self._watchers.until(ask, *(asset_key(record.namespace, name) for name in names))

        while True:
            # One part at a time, so that an update wakes only the Dags that it brings nearer to a run.
            updated: set[str] = set()
            for part in assets.all or [assets.condition]:
                while names := awaited(part, updated):
                    updated.add(await until_updated(names))
            await self._wait_for_a_place(dag, room)
            # Under `all`, updates that were left over would lack an asset, or wait for it to be updated again.
            cursor = record.asset_cursor or 0
            if events := await call(queries.events_after, record.namespace, all_names, cursor, is_whole):
                await self._run_on(dag, events, summary.time_zone)

    async def _run_on(self, dag: DagState, events: list[AssetEvent], zone: str) -> None:
        """At the limit on cycles the run is still made, and fails, so that there is a DagRun that says why."""
        record, failure = dag.record, None
        updates = await self._background.compute(len(events), by_asset, events)
        origin = await self._background.compute(len(events), freshest_origin, events, record.name)
        try:
            origin = origin and self._chains.extend(origin, record.name)
        except TaskError as error:
            failure = error
        now = datetime.fromtimestamp(self._background.now(), UTC)
        interval = Interval(now, now, now)
        name = run_name(record.name, interval.logical_date, zone, digest(events[-1].id, length=5))
        run = self._creator.create(dag, name, RunType.ASSET_TRIGGERED, interval, asset_events=updates, origin=origin)
        record.asset_cursor = events[-1].id
        self._journal.save(record)
        if failure:
            self._runs.request_failure(run, failure)
            self._catalog.note_problem(dag, failure)

    async def _wait_for_a_place(self, dag: DagState, room: int) -> None:
        """Lets updates add up while the Dag is full.

        Ticks may keep it full for good, so the run on assets joins their queue once one of them has ended.
        """
        ahead = set(dag.scheduled_runs)

        async def is_due() -> bool | None:
            is_full = len(dag.scheduled_runs) + len(dag.asset_runs) >= room
            return not (is_full and ahead and ahead <= dag.scheduled_runs) or None

        await self._watchers.until(is_due, dag.key)
        await self._wait_for_room(dag, dag.asset_runs, room)

    async def _wait_for_room(self, dag: DagState, runs: set[Run], room: int) -> bool:
        """Waits until `runs`, the Dag's unfinished ones of one type, are fewer. Says whether there was any waiting."""

        async def has_room() -> bool | None:
            holds_back = self._runs.is_crowded(dag.namespace) and not all(run.started for run in runs)
            return (len(runs) < room and not holds_back) or None

        return not await has_room() and await self._watchers.until(has_room, dag.key)
