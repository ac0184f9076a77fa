"""Notices that a scheduled run has not started when it should have.

A run is missed once it is a minute overdue, whatever held it up: a broken Dag, `maxActiveRuns`, or an operator that was
away. Only a run that Dagwright was waiting for counts. So the past intervals of a new Dag do not, and neither do those
of a suspended Dag, which someone has asked not to run.

A miss is reported once, also across restarts. The runs that queue up behind it are not reported. The next one that
counts is the first to fall due after a scheduled run has started, or after the Dag was applied again. Which intervals a
broken Dag has lost is known only once it is repaired, so that is reported then.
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
# A miss with one of these reasons has said which intervals were skipped.
_SKIPPED, _UNAVAILABLE = "IntervalsSkipped", "OperatorUnavailable"


class Misses:
    def __init__(
        self, journal: Journal, reporter: Reporter, queue: WorkQueue, signals: Signals, background: Background
    ) -> None:
        self._journal, self._reporter, self._queue = journal, reporter, queue
        self._signals, self._background = signals, background
        self._timers: dict[DagState, Timer] = {}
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
            if expected is None and dag.record.missed_reason not in (None, _SKIPPED, _UNAVAILABLE):
                self._report_skipped(dag)
            is_behind = expected is None and any(map(self._is_overdue, dag.scheduled_runs))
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
        self._expect(dag, _due_after(dag, record.interval_end, now, grace=MISSED_AFTER))

    def _remember(self, dag: DagState, missed_reason: str | None) -> None:
        """Stores why a run was missed, for the metrics, whose alert must outlast a restart."""
        if missed_reason != dag.record.missed_reason:
            dag.record.missed_reason = missed_reason
            self._journal.save(dag.record)

    def _is_overdue(self, run: Run) -> bool:
        due = run.record.run_after
        return not run.started and due is not None and due.timestamp() + MISSED_AFTER <= self._background.now()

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
        is_made = any(each.record.run_after == _time(due) for each in dag.scheduled_runs)
        skipped = "" if is_made else _skipped(dag, due, self._background.now())
        sentences = f"The run that was due at {format_time(due)} did not start in time", cause, skipped
        self._report(dag, Miss(reason, ". ".join(filter(None, sentences)), run))

    def _report_skipped(self, dag: DagState) -> None:
        """For a Dag that goes on after a miss, before its schedule moves the watermark."""
        assert dag.timetable
        if following := dag.timetable.after(dag.record.watermark):
            since = max(following.run_after.timestamp(), dag.record.scheduled_since or 0)
            if skipped := _skipped(dag, since, self._background.now()):
                self._report(dag, Miss(_SKIPPED, f"The schedule goes on. {skipped}", None))

    def _report(self, dag: DagState, miss: Miss) -> None:
        self._remember(dag, miss.reason)
        self._reporter.announce(dag.ref, "ScheduleMissed", miss.message, warning=True)
        self._signals.schedule_missed.send(dag, miss)


def _due_after(dag: DagState, watermark: datetime | None, now: float, grace: float = 0) -> float | None:
    """When the first run after the watermark is due, of those that were not due `grace` seconds ago."""
    assert dag.timetable
    since = _time(now - grace)
    interval = dag.timetable.skip_to_latest(watermark, since)
    if interval and interval.run_after <= since:
        interval = dag.timetable.after(interval.end)
    return interval.run_after.timestamp() if interval and interval.run_after > since else None


def _skipped(dag: DagState, since: float, now: float) -> str:
    """Says which of the runs due at `since` or later will never be made, and how to make them. Empty if none."""
    schedule = dag.summary and dag.summary.schedule
    if not (schedule and dag.timetable) or schedule.catchup:
        return ""
    if not (skipped := dag.timetable.skipped(_time(since), _time(now))):
        return ""
    first, last = (format_time(each.logical_date.timestamp()) for each in skipped)
    command = f"dagwright backfill -n {dag.namespace} {dag.record.name} --start {first} --end {last}"
    return f"Without `catchup`, all intervals but the latest are skipped for good. To run them: {command}"


def _time(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


def _cause(dag: DagState, run: Run | None) -> tuple[str, str]:
    if dag.problem:
        return dag.problem.reason, f"The Dag is stalled: {dag.problem.message}"
    if run and run.record.reason:
        return run.record.reason, run.record.message
    if not dag.has_room(is_backfill=False):
        return MAX_ACTIVE_RUNS, "The Dag is at its maxActiveRuns"
    return _UNAVAILABLE, "The operator, its database or the API server was away"
