"""What a kind of task has to say, and what those without a pod share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

from dagwright.core.outcomes import Report
from dagwright.core.records import Instance, Outcome, Stop
from dagwright.core.retries import giving_up
from dagwright.engine.facts import rendered
from dagwright.engine.state import Run
from dagwright.resources.status import State
from dagwright.resources.task import Task
from dagwright.resources.values import format_duration

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


class Kind(ABC):
    """Order, `when`, mapping, retries and actions are the same for every kind, and none of its business."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine

    @abstractmethod
    def start(self, run: Run, instance: Instance) -> None:
        """Starts a try. Where the instance is `in_try`, takes up one that began before a restart."""

    def interrupt(self, run: Run, instance: Instance) -> None:
        """Stops what the try has set going beyond the run's holds and attempts, which the engine stops itself."""
        return


class Podless(Kind):
    """The operator does the work itself, once the task's templates are filled in."""

    def start(self, run: Run, instance: Instance) -> None:
        async def render_and_perform() -> None:
            task, _ = await rendered(self._engine, run, instance)
            self.perform(run, instance, task)

        self._engine.tasks.prepare(run, instance, render_and_perform)

    @abstractmethod
    def perform(self, run: Run, instance: Instance, task: Task) -> None:
        """Calls `tasks.succeed`, raises `TaskError`, or calls `wait` and hands the rest to `tasks.spawn`.

        Unless `start` takes the try up in another way, this is called again after a restart.
        """

    def wait(self, run: Run, instance: Instance, reason: str, message: str) -> None:
        """Begins or continues the try of a task without a pod, under its time limits. A `due_at` ends it well."""
        engine, task = self._engine, run.plan.tasks[instance.task]
        engine.tasks.begin_try(run, instance)
        engine.tasks.move(run, instance, State.WAITING, reason, message)
        since = instance.tried_at or engine.background.now()
        instance.started_at = instance.started_at or since

        def give_up(report: Report) -> None:
            engine.tasks.interrupt(run, instance, Stop.TIMEOUT)
            engine.tasks.conclude(run, instance, report)

        ends: list[tuple[float, Callable[[], None]]] = []
        if instance.due_at is not None:
            ends.append((instance.due_at, partial(engine.tasks.succeed, run, instance)))
        if task.timeout:
            message = f"The wait took longer than its timeout of {format_duration(task.timeout)}"
            report = Report(Outcome.FAILED, reason=Stop.TIMEOUT, message=message)
            ends.append((since + task.timeout.total_seconds(), partial(give_up, report)))
        if task.sensor:
            moment = instance.started_at + task.sensor.timeout.total_seconds()
            ends.append((moment, partial(give_up, giving_up(task.sensor))))
        if ends:  # Only the first counts, also where an outage has let them all pass.
            run.hold(instance, engine.background.at(*min(ends, key=itemgetter(0))))
