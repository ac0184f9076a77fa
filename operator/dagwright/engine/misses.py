"""Notices that a scheduled run has not started when it should have.

A run is missed once it is a minute overdue, whatever held it up: a broken Dag, `maxActiveRuns`, or an operator that was
away. Only a run that Dagwright was waiting for counts. So the past intervals of a new Dag do not, and neither do those
of a suspended Dag, which someone has asked not to run.

A miss is reported once, also across restarts. The runs that queue up behind it are not reported. The next one that
counts is the first to fall due after the last of them has started, or after the Dag was applied again.

Which intervals a miss has cost is known only when the schedule goes on, so that is a report of its own.
"""

from datetime import UTC, datetime
from functools import partial

from dagwright.core.records import INTERVAL_RUNS
from dagwright.engine.background import Background, Timer
from dagwright.engine.journal import Journal
from dagwright.engine.reporting import Reporter
from dagwright.engine.signals import Miss, Signals
from dagwright.engine.state import DagState, Run
from dagwright.engine.work_queue import WorkQueue
from dagwright.resources.status import MAX_ACTIVE_RUNS, Phase
from dagwright.resources.values import format_time

MISSED_AFTER = 60
# Without catch-up, this many ticks queue behind slow runs. Later ones are skipped, as is a tick that is noticed
# MISSED_AFTER seconds late, after a pause of the process or an outage of the database.
QUEUED_TICKS = 100


class Misses:
    def __init__(
        self, journal: Journal, reporter: Reporter, queue: WorkQueue, signals: Signals, background: Background
    ) -> None:
        self._journal, self._reporter, self._queue = journal, reporter, queue
        self._signals, self._background = signals, background
        self._timers: dict[DagState, Timer] = {}
        self._overflowing: set[DagState] = set()
        signals.intervals_skipped.connect(self._report_skipped)
        signals.dag_changed.connect(self._follow_dag)
        signals.run_started.connect(self._follow_run)
        signals.run_finished.connect(lambda run: None if run.record.started_at else self._follow_run(run))

    def _follow_dag(self, dag: DagState) -> None:
        """Works out when the next run is expected. A broken Dag keeps the time that its last good version gave."""
        expected, now = dag.record.expected_at, self._background.now()
        if dag.uid is None or (dag.summary and (dag.summary.suspend or not dag.record.scheduled_since)):
            expected = None
            self._remember(dag, None)
        elif dag.summary and not (expected and expected <= now):
            is_behind = expected is None and self._has_overdue_runs(dag)
            expected = None if is_behind else _due_after(dag, dag.record.watermark, now)
        self._expect(dag, expected)

    def _follow_run(self, run: Run) -> None:
        """The run has started, or has ended without starting, which has a signal of its own."""
        dag, record, now = run.dag, run.record, self._background.now()
        if record.run_type not in INTERVAL_RUNS or not record.run_after or not (dag.summary and dag.timetable):
            return
        due, expected = record.run_after.timestamp(), dag.record.expected_at
        if dag.summary.suspend or (due < expected if expected else run.is_backfill):
            return
        self._report_if_overdue(dag)
        if record.started_at and now < due + MISSED_AFTER:
            self._remember(dag, None)
        is_behind = dag.record.missed_reason and self._has_overdue_runs(dag)
        self._expect(dag, None if is_behind else _due_after(dag, record.interval_end, now, grace=MISSED_AFTER))

    def _remember(self, dag: DagState, missed_reason: str | None) -> None:
        """Stores why a run was missed, for the metrics, whose alert must outlast a restart."""
        if missed_reason != dag.record.missed_reason:
            dag.record.missed_reason = missed_reason
            self._journal.save(dag.record)
            self._overflowing.discard(dag)

    def _has_overdue_runs(self, dag: DagState) -> bool:
        waiting = (run.record.run_after for run in dag.scheduled_runs if not (run.started or run.suspended))
        return any(due and due.timestamp() + MISSED_AFTER <= self._background.now() for due in waiting)

    def _expect(self, dag: DagState, due: float | None) -> None:
        if timer := self._timers.pop(dag, None):
            timer.cancel()
        if due != dag.record.expected_at:
            dag.record.expected_at = due
            self._journal.save(dag.record)
        if due is not None:
            check = partial(self._queue.add, dag, partial(self._report_if_overdue, dag))
            self._timers[dag] = self._background.at(due + MISSED_AFTER, check)

    def _report_if_overdue(self, dag: DagState) -> None:
        due = dag.record.expected_at
        if due is None or self._background.now() < due + MISSED_AFTER:
            return
        self._expect(dag, None)
        runs = (each for each in dag.scheduled_runs if each.record.phase is Phase.PENDING)
        run = next((each for each in runs if each.record.run_after and each.record.run_after.timestamp() == due), None)
        if run and run.suspended:
            return
        reason, cause = _cause(dag, run)
        self._remember(dag, reason)
        self._report(
            dag, Miss(reason, f"The run that was due at {format_time(due)} did not start in time. {cause}", run)
        )

    def _report_skipped(self, dag: DagState, first: datetime, last: datetime) -> None:
        """Only skips that follow a miss count. A full queue may skip after every run, and is reported once."""
        self._report_if_overdue(dag)
        is_full = len(dag.scheduled_runs) >= QUEUED_TICKS
        if not dag.record.missed_reason or (is_full and dag in self._overflowing):
            return
        cause = "Without `catchup`, intervals were skipped for good"
        if is_full:
            self._overflowing.add(dag)
            cause += f", and more will be while {QUEUED_TICKS} runs wait"
        dates = f"--start {format_time(first.timestamp())} --end {format_time(last.timestamp())}"
        command = f"dagwright backfill -n {dag.namespace} {dag.record.name} {dates}"
        self._report(dag, Miss("IntervalsSkipped", f"{cause}. To run them: {command}", None))
        if dag.next_run is None:  # The schedule has ended, so no later run could clear the miss.
            self._remember(dag, None)

    def _report(self, dag: DagState, miss: Miss) -> None:
        self._reporter.announce(dag.ref, "ScheduleMissed", miss.message, warning=True)
        self._signals.schedule_missed.send(dag, miss)


def _due_after(dag: DagState, watermark: datetime | None, now: float, grace: float = 0) -> float | None:
    """When the first run after the watermark is due, of those that were not due `grace` seconds ago."""
    assert dag.timetable
    since = datetime.fromtimestamp(now - grace, UTC)
    interval = dag.timetable.skip_to_latest(watermark, since)
    if interval and interval.run_after <= since:
        interval = dag.timetable.after(interval.end)
    return interval.run_after.timestamp() if interval and interval.run_after > since else None


def _cause(dag: DagState, run: Run | None) -> tuple[str, str]:
    if dag.problem:
        return dag.problem.reason, f"The Dag is stalled: {dag.problem.message}"
    if run and run.record.reason:
        return run.record.reason, run.record.message
    if not dag.has_room(is_backfill=False):
        return MAX_ACTIVE_RUNS, "The Dag is at its maxActiveRuns"
    return "OperatorUnavailable", "The operator, its database or the API server was away"
