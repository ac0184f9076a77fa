"""Turns the engine's signals into notifications, each in the same commit as its cause.

What keeps an event from being announced twice is committed too: with the Dag for a stall and for `recovered`, and with
the run for a mapped task. An error here is logged, and changes no run.
"""

import logging
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any, ParamSpec
from weakref import WeakKeyDictionary

from dagwright.core.deliveries import Delivery, Source
from dagwright.core.failure_details import has_log, label_of, readable, run_details, sample, task_details
from dagwright.core.notices import MOST_TASKS, TEST, Notice
from dagwright.core.records import UNMAPPED, Instance
from dagwright.core.staleness import awaits_approval
from dagwright.engine.audience import Audience
from dagwright.engine.background import Clock
from dagwright.engine.catalog import Catalog
from dagwright.engine.deliveries import Deliveries
from dagwright.engine.journal import Journal
from dagwright.engine.reporting import Pace
from dagwright.engine.signals import Miss, Signals
from dagwright.engine.state import DagState, NotifierState, Run
from dagwright.resources.notifier import Event, Notify
from dagwright.resources.status import MAX_ACTIVE_RUNS, Phase, State
from dagwright.resources.values import format_time

P = ParamSpec("P")

# How many seconds the message about a mapped task waits for more of its instances, unless the task settles sooner.
_HOLDS = {Event.TASK_FAILED: 30, Event.TASK_RETRY: 5, Event.APPROVAL: 2}
_UNDER_WAY = (State.RUNNING, State.WAITING, State.UP_FOR_RETRY, State.QUEUED)
_MOST_PARAMS, _LONGEST_PARAM = 10, 200
_MOST_OLD_STALLS = 20

log = logging.getLogger(__name__)


class Notifications:
    def __init__(
        self,
        audience: Audience,
        deliveries: Deliveries,
        catalog: Catalog,
        journal: Journal,
        signals: Signals,
        server_url: str,
        now: Clock,
    ) -> None:
        self._audience, self._deliveries, self._catalog, self._journal = audience, deliveries, catalog, journal
        self._server_url, self._now = server_url, now
        self._held: WeakKeyDictionary[Run, dict[tuple[str, Event], list[Delivery]]] = WeakKeyDictionary()
        signals.run_finished.connect(_logging_errors(self._run_finished))
        signals.run_late.connect(_logging_errors(self._run_late))
        signals.run_lacks_dag.connect(_logging_errors(self._run_lacks_dag))
        signals.instance_changed.connect(_logging_errors(self._instance_changed))
        signals.schedule_missed.connect(_logging_errors(self._schedule_missed))
        signals.dag_changed.connect(_logging_errors(self._follow_problem))
        signals.dag_problem_changed.connect(_logging_errors(self._follow_problem))
        signals.notifier_changed.connect(_logging_errors(self._notifier_changed))

    def run_refused(self, namespace: str, dag_name: str, name: str, problem: str) -> None:
        """For a DagRun that is invalid, and so fails without ever becoming a run."""
        dag = self._catalog.find(namespace, dag_name) or self._catalog.blank(namespace, dag_name)
        self._notify(
            dag, Event.FAILED, lambda: replace(self._notice(dag, Event.FAILED, "InvalidSpec", problem), run=name)
        )
        self._note_failure(dag, self._now())

    def _run_finished(self, run: Run) -> None:
        for task, event in list(self._held.get(run, ())):
            self._send_held(run, task, event)
        record, dag = run.record, self._dag_of(run)
        # With no reason, the result is only copied from the status of a run that ended long ago.
        if record.phase is Phase.CANCELLED or not record.reason:
            return
        notice, began = partial(self._notice_of_end, run), record.resumed_at or record.created_at
        if record.phase is Phase.FAILED:
            self._notify(dag, Event.FAILED, partial(notice, Event.FAILED), run)
            self._note_failure(dag, began)
        elif dag.record.is_failing and began >= (dag.record.failure_began_at or 0):
            self._notify(dag, Event.SUCCEEDED, partial(notice, Event.SUCCEEDED), run, unless=Event.RECOVERED)
            self._notify(dag, Event.RECOVERED, partial(notice, Event.RECOVERED), run)
            self._set_failing(dag, None)
        else:  # A run that is older than the failed one is no sign that the Dag works again.
            self._notify(dag, Event.SUCCEEDED, partial(notice, Event.SUCCEEDED), run)

    def _note_failure(self, dag: DagState, began: float) -> None:
        self._set_failing(dag, max(began, dag.record.failure_began_at or 0))

    def _set_failing(self, dag: DagState, began: float | None) -> None:
        if dag.uid:
            dag.record.is_failing, dag.record.failure_began_at = began is not None, began
            self._journal.save(dag.record)
            self._catalog.report(dag, Pace.GATHERING)

    def _notice_of_end(self, run: Run, event: Event) -> Notice:
        details = run_details(run.record, run.progress if run.started else None)
        notice = self._notice(self._dag_of(run), event, details.reason, details.message, run)
        count = max(len(details.tasks), run.record.counts.get(State.FAILED, 0))
        return replace(notice, tasks=details.tasks[:MOST_TASKS], count=count)

    def _run_late(self, run: Run, message: str) -> None:
        """A queued run is not reported while another run is late, or the whole queue would be, one by one."""
        dag, holders = self._dag_of(run), run.dag.running[run.is_backfill]
        is_queued = run not in holders and not run.dag.has_room(run.is_backfill)
        others = (each for each in run.dag.runs if each is not run and each.is_backfill == run.is_backfill)
        if is_queued and any(each.record.late for each in others):
            return

        def notice() -> Notice:
            why = f". {run.record.message}" if run.record.message else ""
            made = self._notice(dag, Event.LATE, "DeadlineMissed", message + why, run)
            made = _with_blocker(made, holders) if is_queued and run.record.reason == MAX_ACTIVE_RUNS else made
            groups = [run.progress.in_state[state] for state in _UNDER_WAY] if run.started else []
            shown = [each for group in groups for each in sample(run.progress, islice(group, 1000))][:MOST_TASKS]
            return replace(made, tasks=list(map(task_details, shown)), count=sum(map(len, groups)))

        self._notify(dag, Event.LATE, notice, run)

    def _schedule_missed(self, dag: DagState, miss: Miss) -> None:
        def notice() -> Notice:
            made = self._notice(dag, Event.MISSED, miss.reason, miss.message, miss.run)
            return _with_blocker(made, dag.running[False]) if miss.reason == MAX_ACTIVE_RUNS else made

        self._notify(dag, Event.MISSED, notice, miss.run)

    def _run_lacks_dag(self, run: Run) -> None:
        """Sends one message for all the runs that wait for a Dag of that name."""
        record, dag = run.record, run.dag
        if dag.uid or run.finished or any(Event.MISSED in (each.record.notified or ()) for each in dag.runs):
            return
        if self._notify(
            dag, Event.MISSED, partial(self._notice, dag, Event.MISSED, record.reason, record.message, run)
        ):
            record.notified = (record.notified or {}) | {Event.MISSED.value: 0}
            self._journal.save(record)

    def _follow_problem(self, dag: DagState) -> None:
        if (stalled_uid := dag.uid if dag.problem else None) != dag.record.stalled_uid:
            dag.record.stalled_uid = stalled_uid
            self._journal.save(dag.record)
            if stalled_uid:
                self._notify(dag, Event.STALLED, partial(self._notice_of_stall, dag))

    def _notice_of_stall(self, dag: DagState) -> Notice:
        assert dag.problem
        return self._notice(dag, Event.STALLED, dag.problem.reason, dag.problem.message)

    def _notifier_changed(self, notifier: NotifierState, observed_generation: int) -> None:
        """A new Notifier hears of the Dags that are stalled now, whichever of them was applied first."""
        namespace, source = notifier.ref.namespace, Source("Notifier", notifier.ref.name)
        if notifier.spec.test and observed_generation != notifier.generation:
            message = f'If you can read this, the connection "{notifier.spec.connection}" works'
            notice = self._notice(self._catalog.blank(namespace, ""), TEST, "Test", message)
            self._deliveries.add(notice, source, notifier.spec)
        elif observed_generation < 1:
            stalled = (dag for dag in self._catalog.all.values() if dag.problem and dag.namespace == namespace)
            for dag in islice((dag for dag in stalled if notifier.hears(dag, Event.STALLED)), _MOST_OLD_STALLS):
                self._deliveries.add(self._notice_of_stall(dag), source, notifier.spec)

    def _instance_changed(self, run: Run, instance: Instance) -> None:
        if event := _event_of(instance):
            self._notify_of_task(run, instance, event)
        if self._held.get(run) and run.progress.is_settled(instance.task):
            for each in _HOLDS:
                self._send_held(run, instance.task, each)

    def _notify_of_task(self, run: Run, instance: Instance, event: Event) -> None:
        def notice() -> Notice:
            details = task_details(instance)
            made = self._notice(run.dag, event, details["reason"], details["message"], run)
            if event is Event.TASK_RETRY and instance.due_at:
                which = f"Try {instance.tries} of {label_of(details)}"
                made = replace(made, outlook=f"{which} has failed. The next is due at {format_time(instance.due_at)}")
            return replace(made, task=instance.task, tasks=[details], count=1)

        if instance.map_index == UNMAPPED:
            self._notify(run.dag, event, notice, run, instance.task)
        elif held := [each for each in self._held.get(run, {}).get((instance.task, event), ()) if each.is_open]:
            for each in held:
                self._deliveries.revise(each, _with_instance(each.notice, instance), is_due=False)
        elif self._is_first(run, instance.task, event) and (
            added := self._notify(run.dag, event, notice, run, instance.task, holds=True)
        ):
            self._held.setdefault(run, {})[instance.task, event] = list(filter(None, added))
            record = run.record
            record.notified = (record.notified or {}) | {f"{event} {instance.task}": record.cleared_revision or 0}
            self._journal.save(record)

    def _is_first(self, run: Run, task: str, event: Event) -> bool:
        """A mapped task's failures are announced once until it is cleared, and its requests when none was open."""
        if event is Event.APPROVAL:
            return run.progress.counts_of(task)[State.WAITING] == 1
        return (run.record.notified or {}).get(f"{event} {task}") != (run.record.cleared_revision or 0)

    def _send_held(self, run: Run, task: str, event: Event) -> None:
        for each in self._held[run].pop((task, event), ()):
            if each.is_open:
                self._deliveries.revise(each, each.notice, is_due=True)

    def _notify(
        self,
        dag: DagState,
        event: Event,
        make: Callable[[], Notice],
        run: Run | None = None,
        task: str | None = None,
        holds: bool = False,
        unless: Event | None = None,
    ) -> list[Delivery | None]:
        """Queues a message for each rule that asks for the event, except those that also ask for `unless`.

        The Dag's current `notify` counts, also for older runs. Once the Dag is deleted, a run uses its own version's.
        """
        own: Sequence[Notify] = run.plan.spec.notify if run and run.started and not dag.uid else dag.notify
        asking = self._audience.listeners(dag, event, own)
        listeners = [(source, rule) for source, rule in asking if rule.hears(event, task) and unless not in rule.events]
        if not listeners:
            return []
        notice, hold = make(), _HOLDS[event] if holds else 0
        if run and run.started:
            notice = replace(notice, logged=next(filter(partial(has_log, run.progress), notice.tasks), None))
        return [self._deliveries.add(_with_params(rule, notice, run), source, rule, hold) for source, rule in listeners]

    def _dag_of(self, run: Run) -> DagState:
        """A run that names its Dag by `dagId` may end before it has been given to that Dag."""
        return run.dag if run.dag.uid or run.started else self._catalog.find(*run.dag.key) or run.dag

    def _notice(self, dag: DagState, event: str, reason: str, message: str, run: Run | None = None) -> Notice:
        spec = run.plan.spec if run and run.started else dag.summary
        now = datetime.fromtimestamp(self._now(), UTC)
        dates = ("logical_date", "interval_start", "interval_end", "run_after")
        facts: dict[str, Any] = {name: ((run and getattr(run.record, name)) or now).isoformat() for name in dates}
        facts |= {"dag_id": (spec and spec.dag_id) or dag.record.name, "time_zone": spec.time_zone if spec else "UTC"}
        facts |= {"run_type": run.record.run_type.value, "run_row_id": run.record.id} if run else {}
        facts |= {"server_url": self._server_url}
        name, time = run.record.name if run else None, format_time(now.timestamp())
        return Notice(str(event), dag.namespace, dag.record.name, str(reason), readable(message), facts, time, name)


def _event_of(instance: Instance) -> Event | None:
    if instance.state is State.FAILED:
        return Event.TASK_FAILED
    if instance.state is State.UP_FOR_RETRY:
        return Event.TASK_RETRY
    return Event.APPROVAL if awaits_approval(instance) else None


def _with_blocker(notice: Notice, holders: Collection[Run]) -> Notice:
    """Names the oldest of the runs that hold the places under `maxActiveRuns`."""
    if not holders:
        return notice
    name = min(holders, key=lambda run: run.record.id).record.name
    who = f"{name} holds the place" if len(holders) == 1 else f"{name} and {len(holders) - 1:,} more hold the places"
    return replace(notice, message=f"{notice.message}. {who}", blocker=name)


def _with_instance(notice: Notice, instance: Instance) -> Notice:
    """Adds an instance to the notice. Most of its list is kept for new reasons, so that none is crowded out."""
    is_new = all(each["reason"] != instance.reason for each in notice.tasks)
    has_room = len(notice.tasks) < (MOST_TASKS if is_new else MOST_TASKS // 3)
    tasks = [*notice.tasks, task_details(instance)] if has_room else notice.tasks
    return replace(notice, tasks=tasks, count=notice.count + 1)


def _with_params(rule: Notify, notice: Notice, run: Run | None) -> Notice:
    """With the params that the rule's template names. All of them could take a megabyte."""
    if run is None or "params" not in rule.message:
        return notice
    declared, given = run.plan.spec.params if run.started else {}, run.record.conf
    names = (name for name in dict.fromkeys(re.findall(r"[\w-]+", rule.message)) if name in given or name in declared)
    params = {name: _short(given[name] if name in given else declared[name].default) for name in names}
    return replace(notice, facts=notice.facts | {"params": dict(islice(params.items(), _MOST_PARAMS))})


def _short(value: object) -> object:
    if isinstance(value, list | dict):
        return f"({len(value):,} items)"
    return value[:_LONGEST_PARAM] if isinstance(value, str) else value


def _logging_errors(listener: Callable[P, None]) -> Callable[P, None]:
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            listener(*args, **kwargs)
        except Exception:
            log.exception("Could not make a notification about %s", args[0])

    return guarded
