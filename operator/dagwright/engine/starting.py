"""Takes a due instance through `dependsOnPast`, `whenLate`, `when` and its retry's delay, to its executor."""

from functools import partial

from dagwright.core import transitions
from dagwright.core.endings import NOT_FAILED_YET, has_failed
from dagwright.core.outcomes import Report
from dagwright.core.records import Instance, Outcome
from dagwright.core.results import is_true
from dagwright.engine.background import Clock
from dagwright.engine.depends_on_past import PreviousRuns
from dagwright.engine.executors.registry import Executors
from dagwright.engine.inputs import Inputs
from dagwright.engine.lateness import Lateness
from dagwright.engine.state import Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting
from dagwright.resources.status import State

BEGUN = (State.QUEUED, State.RUNNING, State.WAITING, State.UP_FOR_RETRY)


class TaskStarter:
    def __init__(
        self,
        executors: Executors,
        previous: PreviousRuns,
        lateness: Lateness,
        tries: Tries,
        waiting: Waiting,
        inputs: Inputs,
        now: Clock,
    ) -> None:
        self._executors, self._previous, self._tries = executors, previous, tries
        self._lateness, self._waiting, self._inputs, self._now = lateness, waiting, inputs, now

    def start(self, run: Run, instance: Instance) -> None:
        """Goes on from wherever the instance stands. Does nothing for one that is waiting or has an attempt."""
        if instance.state not in BEGUN or instance in run.holds or instance.key in run.attempts:
            return
        task, now = run.plan.tasks[instance.task], self._now()
        if instance.queued_at is None and task.depends_on_past:
            until_free = partial(self._previous.until_free, run, instance)
            self._waiting.after(run, instance, until_free, lambda _: self._ask_if_late(run, instance))
        elif instance.queued_at is None and (task.when is not None or task.when_late):
            self._ask_if_late(run, instance)
        elif instance.due_at and instance.due_at > now and (task.kind.has_attempts or not instance.in_try):
            self._waiting.at(run, instance, instance.due_at, partial(self._start_again, run, instance))
        else:
            transitions.pass_conditions(instance, now)
            self._executors.of(run, instance).start(run, instance)

    def _start_again(self, run: Run, instance: Instance) -> None:
        run.release(instance)
        self.start(run, instance)

    def _ask_if_late(self, run: Run, instance: Instance) -> None:
        if late := run.plan.tasks[instance.task].when_late:
            self._lateness.watch(run, instance, late, partial(self._ask_when, run, instance))
        else:
            self._ask_when(run, instance)

    def _ask_when(self, run: Run, instance: Instance) -> None:
        task = run.plan.tasks[instance.task]
        when, may_change = task.when, task.final and not has_failed(run.record, run.progress)
        message = NOT_FAILED_YET if may_change else "Its `when` is false"

        async def holds() -> bool:
            return when is None or is_true(await self._inputs.evaluate(run, instance, when))

        self._tries.move(run, instance, State.QUEUED)
        self._waiting.prepare(run, instance, holds, partial(self._follow_when, run, instance, message))

    def _follow_when(self, run: Run, instance: Instance, message: str, holds: bool) -> None:
        if holds:
            self._tries.pass_conditions(run, instance)
        else:
            self._tries.conclude(run, instance, Report(Outcome.SKIPPED, reason="When", message=message))
