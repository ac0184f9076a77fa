"""A run's way from pending to finished."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from dagwright.core.endings import STOPS, outcome_of
from dagwright.core.params import resolve_params
from dagwright.core.records import Instance, Stop
from dagwright.core.timetable import Interval
from dagwright.engine.reporting import Pace
from dagwright.engine.runs import cover
from dagwright.engine.state import DagState, Run
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import Phase
from dagwright.resources.values import parse_time

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

_DEADLINE = "deadline"
_SUSPENDED = "Suspended", "The run is suspended"
_ACTING = "ApplyingActions", "The run goes on once its new actions are applied"


class Lifecycle:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        engine.signals.dag_changed.connect(self.reconsider)

    def enlist(self, run: Run) -> None:
        """Counts the run against its Dag's limit, even before it is resumed."""
        if not run.finished:
            run.dag.runs[run] = None
        if run.running:
            run.dag.running[run.is_backfill].add(run)

    def resume(self, run: Run) -> None:
        """Sets a run going that was loaded from the database."""
        if not run.resumed:
            run.resumed = True
            for attempt in list(run.attempts.values()):
                self._engine.attempts.resume(attempt)
            if run.running:
                self._go(run)

    def set_gate(self, run: Run) -> None:
        run.gate.reason, run.gate.message = _SUSPENDED if run.suspended else _ACTING
        if run.gate.capacity != (capacity := 0 if run.suspended or run.acting else math.inf):
            self._engine.admission.resize(run.gate, capacity)

    def follow_spec(self, run: Run) -> None:
        self.set_gate(run)
        if run.record.phase is Phase.PENDING and run.record.uid and run.resumed:
            self._enqueue(run)

    def start_queued(self, dag: DagState) -> None:
        if not self._engine.started:
            return
        for is_backfill, queue in dag.queued.items():
            while queue and _has_room(dag, is_backfill):
                self._start(next(iter(queue)))

    def start_blocker(self, run_id: int) -> None:
        """The runs that wait for an earlier one's tasks may hold all the places that it waits for, so it needs none."""
        run = self._engine.runs.live.get(run_id)
        if run and self._engine.started and run in run.dag.queued[run.is_backfill] and run.is_waited_for:
            self._start(run)

    def reopen(self, run: Run) -> None:
        self._engine.signals.run_reopened.send(run)
        run.record.phase, run.record.finished_at = Phase.PENDING, None
        self.enlist(run)

    def stop(self, run: Run, stop: Stop) -> None:
        """Teardowns and `finally` tasks still run, unless the DagRun is gone."""
        if run.finished or (run.record.stop and stop is not Stop.DELETED):
            return
        run.record.stop = stop
        if not run.running:
            phase, message = STOPS[stop]
            self.abandon(run, phase, stop, message)
            return
        self._say(run, stop, f"{STOPS[stop][1]}. Its tasks are stopping")
        self.follow_spec(run)
        self._engine.tasks.cancel_all(run, stop)
        self._engine.tasks.advance(run)

    def abandon(self, run: Run, phase: Phase, reason: str, message: str) -> None:
        """Ends the run now, without waiting for its pods or starting anything."""
        if run.started:
            self._engine.tasks.cancel_all(run, Stop.OVERRULED)
        self._finish(run, phase, reason, message)

    def finish(self, run: Run) -> None:
        self._finish(run, *outcome_of(run.record, run.progress))

    def reconsider(self, dag: DagState) -> None:
        """Queues the Dag's pending runs anew, oldest first, so that none starts on the strength of an older version."""
        for queue in dag.queued.values():
            queue.clear()
        names = {dag.record.name, dag.plan.spec.dag_id if dag.plan else None}
        waiting = [self._engine.dags.all.get((dag.record.namespace, name or "")) for name in names]
        for run in sorted((run for state in waiting if state for run in state.runs), key=lambda run: run.record.id):
            self.follow_spec(run)

    def _enqueue(self, run: Run) -> None:
        record = run.record
        if not run.started and (found := self._engine.dags.find(record.namespace, record.dag)) and found is not run.dag:
            del run.dag.runs[run]
            run.dag.queued[run.is_backfill].pop(run, None)
            run.dag, record.dag = found, found.record.name
            self.enlist(run)
        dag = run.dag
        obstacle = _obstacle(run)
        if not obstacle and not run.started and not self._accept(run):
            return
        self._watch_deadline(run)
        if obstacle:
            dag.queued[run.is_backfill].pop(run, None)
            self._say(run, *obstacle)
            return
        dag.queued[run.is_backfill][run] = None
        self.start_blocker(record.id)
        self.start_queued(dag)
        if record.phase is Phase.PENDING and self._engine.started:
            self._say(run, "MaxActiveRuns", "The Dag is at its maxActiveRuns. This run starts when one finishes")

    def _accept(self, run: Run) -> bool:
        """Checks a new run against its Dag, and works out the window of time that it covers."""
        record, dag = run.record, run.dag
        assert dag.plan
        try:
            resolve_params(dag.plan.spec, record.conf)
        except InvalidError as error:
            self._finish(run, Phase.FAILED, "InvalidParams", str(error))
            return False
        if record.logical_date is None:
            created = datetime.fromtimestamp(record.created_at, UTC)
            asked = run.spec and run.spec.logical_date
            try:
                record.logical_date = parse_time(asked, dag.plan.spec.time_zone) if asked else created
            except ValueError as error:  # A zone can push a date off the calendar.
                self._finish(run, Phase.FAILED, "InvalidSpec", f"logicalDate: {error}")
                return False
            cover(record, replace(manual_interval(dag, record.logical_date), run_after=created))
            self._engine.runs.save(run)
        return True

    def _start(self, run: Run) -> None:
        engine, record, dag = self._engine, run.record, run.dag
        del dag.queued[run.is_backfill][run]
        if not run.started:
            assert dag.plan
            run.plan, record.version = dag.plan, dag.record.version
            instances = [Instance(record.id, name) for name in run.plan.tasks]
            engine.journal.changes.saved.update(dict.fromkeys(instances))
            engine.tasks.track(run, instances)
        record.phase, record.resumed_at = Phase.RUNNING, engine.background.now()
        record.started_at = record.started_at or record.resumed_at
        self.enlist(run)
        self._say(run, "", "")
        engine.runs.save(run)
        engine.signals.run_started.send(run)
        # Not within this call: a run of empty tasks would finish, and start the next, without end.
        engine.background.soon(lambda: self._go(run))

    def _go(self, run: Run) -> None:
        if not run.running:
            return
        run.let_go(run)
        if (timeout := run.plan.spec.timeout) and run.record.resumed_at:
            moment = run.record.resumed_at + timeout.total_seconds()
            run.hold(run, self._engine.background.at(moment, lambda: self.stop(run, Stop.RUN_TIMEOUT)))
        self._watch_deadline(run)
        self._engine.tasks.resume(run)

    def _watch_deadline(self, run: Run) -> None:
        run.let_go(_DEADLINE)
        plan, record = run.plan if run.started else run.dag.plan, run.record
        if plan and plan.spec.deadline and record.run_after and not record.late:
            due = record.created_at if run.is_backfill else record.run_after.timestamp()
            moment = due + plan.spec.deadline.total_seconds()
            run.hold(_DEADLINE, self._engine.background.at(moment, lambda: self._mark_late(run)))

    def _mark_late(self, run: Run) -> None:
        run.record.late = True
        self._engine.runs.save(run)
        self._engine.reporter.announce(run.ref, "DeadlineMissed", "The run is past the Dag's deadline", warning=True)
        self._engine.signals.run_late.send(run)

    def _say(self, run: Run, reason: str, message: str) -> None:
        if (run.record.reason, run.record.message) != (reason, message):
            run.record.reason, run.record.message = reason, message
            self._engine.runs.save(run)

    def _finish(self, run: Run, phase: Phase, reason: str, message: str) -> None:
        engine, record, dag = self._engine, run.record, run.dag
        for holder in list(run.holds):
            run.let_go(holder)
        record.phase, record.reason, record.message = phase, reason, message
        record.finished_at = engine.background.now()
        dag.runs.pop(run, None)
        dag.queued[run.is_backfill].pop(run, None)
        dag.running[run.is_backfill].discard(run)
        engine.runs.save(run)
        engine.runs.report(run, Pace.NOW)
        engine.reporter.announce(run.ref, phase, message, warning=phase is Phase.FAILED)
        engine.signals.run_finished.send(run)
        engine.runs.unload_if_done(run)
        # Not within this call: where many runs are cancelled together, each would start before its turn to stop.
        engine.background.soon(lambda: self.start_queued(dag))


def manual_interval(dag: DagState, at: datetime) -> Interval:
    return dag.timetable.manual(at) if dag.timetable else Interval(at, at, at)


def _has_room(dag: DagState, is_backfill: bool) -> bool:
    return dag.plan is None or len(dag.running[is_backfill]) < dag.plan.spec.max_active_runs


def _obstacle(run: Run) -> tuple[str, str] | None:
    dag = run.dag
    if run.suspended:
        return "Suspended", "The run starts when spec.suspend is false"
    if run.started:
        return None
    if dag.uid is None:
        return "DagNotFound", f'There is no Dag "{dag.record.name}" in this namespace. The run starts once there is'
    if dag.plan is None:
        return "DagInvalid", f"The run starts once its Dag is fixed: {dag.problem}"
    if dag.plan.spec.suspend:
        return "DagSuspended", "The run starts when the Dag's spec.suspend is false"
    return None
