"""An instance's way from pending to settled, whatever kind of task it is."""

import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from dagwright.core.admission import Limit, Ticket
from dagwright.core.failures import TaskError
from dagwright.core.outcomes import Report
from dagwright.core.plan import Expansion
from dagwright.core.progress import Progress
from dagwright.core.records import Instance, Outcome, Stop, Value, ValueKind
from dagwright.core.results import check_asset_extras, is_true, skips_of, xcoms_of
from dagwright.core.retries import Step, next_step
from dagwright.engine.expanding import expand
from dagwright.engine.facts import facts_of
from dagwright.engine.state import Run
from dagwright.engine.xcoms import RunLookups
from dagwright.resources.status import SETTLED, State
from dagwright.resources.task import Task

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

_MOST_ANNOUNCEMENTS = 10
_BEGUN = (State.QUEUED, State.RUNNING, State.WAITING, State.UP_FOR_RETRY)

log = logging.getLogger(__name__)


class Tasks:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    def track(self, run: Run, instances: Iterable[Instance]) -> None:
        """Builds the run's progress anew from its instances."""
        for expansion in set(run.plan.expansions.values()):
            run.let_go(expansion)
        run.progress = Progress(run.plan, instances, partial(self.changed, run))

    def resume(self, run: Run) -> None:
        for instance in [instance for state in _BEGUN for instance in run.progress.in_state[state]]:
            attempt = run.attempts.get(instance.key)
            if instance not in run.holds and instance.state in _BEGUN and not (attempt and attempt.decides):
                self.begin(run, instance)
        self.advance(run)

    def advance(self, run: Run) -> None:
        """Starts whatever has become due, and finishes the run if nothing is left."""
        if run.running and not (run.advancing or run.acting):
            run.advancing = True
            for due in run.progress.decide():
                if isinstance(due, Expansion):
                    expand(self._engine, run, due)
                else:
                    self.begin(run, due)
            run.advancing = False
            self._engine.runs.touch(run)
            if run.progress.finished:
                self._engine.lifecycle.finish(run)

    def begin(self, run: Run, instance: Instance) -> None:
        """Takes up an instance that has no attempt, from wherever it stands."""
        run.let_go(instance)
        task, now = run.plan.tasks[instance.task], self._engine.background.now()
        if (attempt := run.attempts.get(instance.key)) is not None:
            attempt.then_begin = True
        elif instance.queued_at is None and task.depends_on_past:
            self.spawn(run, instance, self._wait_for_past(run, instance))
        elif instance.queued_at is None and task.when is not None:
            self.prepare(run, instance, partial(self._ask_when, run, instance))
        elif instance.due_at and instance.due_at > now and (task.kind.needs_pod or not instance.in_try):
            run.hold(instance, self._engine.background.at(instance.due_at, partial(self.begin, run, instance)))
        else:
            instance.queued_at = instance.queued_at or now
            self._engine.kinds[task.kind].start(run, instance)

    def prepare(self, run: Run, holder: Instance | Expansion, work: Callable[[], Awaitable[None]]) -> None:
        """Does short work for an instance or an expansion: a few at a time, and none while the run is suspended."""

        async def in_turn(ticket: Ticket) -> None:
            await work()
            ticket.cancel()

        def blocked(limit: Limit) -> None:
            if isinstance(holder, Instance) and holder.state is State.QUEUED:
                self.explain(run, holder, limit)

        needs = ((run.dag.preparing, 1), (run.gate, 1))
        request = self._engine.admission.request
        run.hold(
            holder, request(run.dag.share, run.rank(), needs, lambda t: self.spawn(run, holder, in_turn(t)), blocked)
        )

    def spawn(self, run: Run, holder: Instance | Expansion, work: Coroutine[Any, Any, None]) -> None:
        """An error in the work fails the holder, and touches nothing else.

        Once the work has moved the holder on, what follows is the engine's own, and an error in it stops the engine.
        """

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                if task not in run.holds.get(holder, ()):
                    raise
                self._fail(run, holder, error if isinstance(error, TaskError) else _unexpected(run, error))

        task = self._engine.background.spawn(guarded())
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it has started.
        run.hold(holder, task)

    def move(self, run: Run, instance: Instance, state: State, reason: str = "", message: str = "") -> None:
        """Between unsettled states. A restart would come to the same one, so the commit can wait."""
        if (instance.state, instance.reason, instance.message) != (state, reason, message):
            with self._engine.journal.at_leisure():
                run.progress.move(instance, state, reason, _tidy(message, 4000))
                self._engine.runs.recount(run)

    def explain(self, run: Run, instance: Instance, limit: Limit) -> None:
        self.move(run, instance, State.QUEUED, limit.reason, limit.message)

    def begin_try(self, run: Run, instance: Instance) -> None:
        if not instance.in_try:
            if instance.tries:
                self._engine.journal.changes.empty(run.values(ValueKind.XCOM, *instance.key))
            instance.in_try, instance.tried_at, instance.child = True, self._engine.background.now(), None
            instance.tries += 1
        self._engine.journal.save(instance)
        self._engine.runs.touch(run)

    def accept(self, run: Run, instance: Instance, task: Task, report: Report) -> Report:
        """Stores all that a success has returned, or nothing and turns it into a failure."""
        if report.outcome is not Outcome.SUCCESS:
            return report
        declared = task.python and task.python.declared_task
        if task.sensor and task.kind.uses_runtime and not (report.done or declared or _is_ready(task, report.value)):
            return Report(Outcome.AGAIN)
        limits = self._engine.settings.limits
        group, now = run.values(ValueKind.XCOM, *instance.key), self._engine.background.now()
        try:
            xcoms = xcoms_of(task, report.value, limits)
            check_asset_extras(report.asset_extras)
            skips = skips_of(run.plan, task, report.value, report.skips)
            self._engine.quotas.reserve(run.record.namespace, group, xcoms)
        except TaskError as error:
            return Report(Outcome.FAILED, reason=error.reason, message=error.message)
        for key, text in xcoms.items():
            self._engine.journal.changes.put(group, key, Value(text, now, report.sensitive))
        return replace(report, skips=skips or [])

    def succeed(self, run: Run, instance: Instance, value: object = None, message: str = "") -> None:
        """Ends the try of a task that has no pod."""
        self.begin_try(run, instance)
        report = Report(Outcome.SUCCESS, value, message=message)
        self.conclude(run, instance, self.accept(run, instance, run.plan.tasks[instance.task], report))

    def conclude(self, run: Run, instance: Instance, report: Report) -> None:
        """Acts on how an attempt, or a try without a pod, has ended. A success must have been accepted."""
        engine, task = self._engine, run.plan.tasks[instance.task]
        run.let_go(instance)
        step = next_step(task, instance, report, engine.background.now())
        if step.state not in SETTLED and run.record.stop and _is_stopped_by(task, run.record.stop):
            step = Step(State.CANCELLED, run.record.stop)
        instance.failures += report.outcome is Outcome.FAILED
        instance.disruptions += report.outcome is Outcome.DISRUPTED
        instance.in_try, instance.due_at = step.same_try, step.due_at
        instance.skips = report.skips or None if step.state is State.SUCCESS else None
        run.progress.move(instance, step.state, _tidy(step.reason, 100), _tidy(step.message, 4000))
        if step.state is State.SUCCESS:
            engine.signals.work_done.send(run, instance, report)
        elif step.state not in SETTLED:
            self.begin(run, instance)
        if step.state in (State.FAILED, State.UP_FOR_RETRY) and run.announced < _MOST_ANNOUNCEMENTS:
            run.announced += 1
            reason = "TaskFailed" if step.state is State.FAILED else "TaskRetrying"
            engine.reporter.announce(
                run.ref, reason, f"{instance.task}: {instance.reason}: {instance.message}", warning=True
            )
        self.advance(run)

    def interrupt(self, run: Run, instance: Instance, stop: Stop) -> bool:
        """Stops all that goes on for the instance. True if its state must still wait for a pod's end."""
        run.let_go(instance)
        self._engine.kinds[run.plan.tasks[instance.task].kind].interrupt(run, instance)
        if attempt := run.attempts.get(instance.key):
            attempt.then_begin = False
            if attempt.decides:
                self._engine.attempts.stop(attempt, stop)
        return bool(attempt and attempt.decides)

    def cancel_all(self, run: Run, stop: Stop) -> None:
        self.track(run, list(run.progress))
        for instance in list(run.progress):
            affected = instance.state not in SETTLED and _is_stopped_by(run.plan.tasks[instance.task], stop)
            if affected and not self.interrupt(run, instance, stop):
                instance.in_try, instance.due_at = False, None
                run.progress.move(instance, State.CANCELLED, run.record.stop or Stop.HISTORY_LOST)

    def changed(self, run: Run, instance: Instance) -> None:
        self._engine.journal.save(instance)
        if instance.state in SETTLED:
            instance.finished_at = self._engine.background.now()
            self._engine.signals.instance_settled.send(run, instance)
        self._engine.signals.instance_changed.send(run, instance)

    async def _wait_for_past(self, run: Run, instance: Instance) -> None:
        await self._engine.pasts.until_free(run, instance)
        self.move(run, instance, State.QUEUED)
        self.prepare(run, instance, partial(self._ask_when, run, instance))

    async def _ask_when(self, run: Run, instance: Instance) -> None:
        when = run.plan.tasks[instance.task].when
        facts, lookups = await facts_of(self._engine, run, instance), RunLookups(self._engine, run, instance)
        if when is None or is_true(await self._engine.renderer.evaluate(when, facts, lookups, run.owner)):
            instance.queued_at = self._engine.background.now()
            self._engine.journal.save(instance)
            self.begin(run, instance)
        else:
            self.conclude(run, instance, Report(Outcome.SKIPPED, reason="When", message="Its `when` is false"))

    def _fail(self, run: Run, holder: Instance | Expansion, error: TaskError) -> None:
        if isinstance(holder, Expansion):
            run.let_go(holder)
            run.progress.abandon(holder, State.FAILED, error.reason, _tidy(error.message, 4000))
            self.advance(run)
        else:
            self.begin_try(run, holder)
            self.conclude(run, holder, Report(Outcome.FAILED, reason=error.reason, message=error.message))


def _unexpected(run: Run, error: Exception) -> TaskError:
    log.error("Could not prepare a task of %s", run.record.name, exc_info=error)
    return TaskError("InternalError", f"{type(error).__name__}. See the operator's log")


def _tidy(text: str, longest: int) -> str:
    """Half a surrogate pair, which JSON lets a task send, would make the run's status unwritable."""
    return text[:longest].encode(errors="replace").decode()


def _is_stopped_by(task: Task, stop: Stop) -> bool:
    return stop in (Stop.DELETED, Stop.OVERRULED) or not (task.final or task.teardown_for)


def _is_ready(task: Task, value: object) -> bool:
    """A query is satisfied by a first cell that is true, as in Airflow's SqlSensor."""
    if task.sql and isinstance(value, list) and value:
        row = value[0]
        return bool(next(iter(row.values() if isinstance(row, dict) else row), None))
    return bool(value)
