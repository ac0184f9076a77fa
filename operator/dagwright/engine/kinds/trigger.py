"""Tasks that start a run of another Dag. The run is recorded in the commit that begins the try, so there is one."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from dagwright.core.failures import TaskError
from dagwright.core.names import digest, kube_name
from dagwright.core.params import resolve_params
from dagwright.core.records import Instance, RunRecord, RunType, Stop
from dagwright.engine.kinds.base import Podless
from dagwright.engine.lifecycle import manual_interval
from dagwright.engine.state import Run
from dagwright.resources.problems import InvalidError
from dagwright.resources.status import FINISHED, Phase
from dagwright.resources.task import Task
from dagwright.resources.values import parse_time
from dagwright.store import queries

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine


class Triggers(Podless):
    def __init__(self, engine: "Engine") -> None:
        super().__init__(engine)
        engine.signals.run_finished.connect(lambda run: engine.watchers.notify(run.record.id))

    def start(self, run: Run, instance: Instance) -> None:
        if instance.in_try and instance.child:
            self._follow(run, instance, instance.child, instance.message)
        else:
            super().start(run, instance)

    def interrupt(self, run: Run, instance: Instance) -> None:
        if instance.in_try and (child := self._engine.runs.live.get(instance.child or 0)):
            self._engine.lifecycle.stop(child, Stop.CANCELLED)

    def perform(self, run: Run, instance: Instance, task: Task) -> None:
        engine, trigger = self._engine, task.trigger
        assert trigger
        dag = engine.dags.find(run.record.namespace, trigger.dag)
        if dag is None or dag.plan is None:
            raise TaskError("DagNotFound", f'There is no valid Dag "{trigger.dag}" in this namespace')
        if run.record.depth >= (most := engine.settings.limits.trigger_depth):
            raise TaskError("TriggerTooDeep", f"Runs may trigger runs {most} deep. Do these Dags trigger each other?")
        conf = {} if trigger.params is None else trigger.params
        if not isinstance(conf, dict):
            raise TaskError("InvalidParams", f"trigger.params must be an object, not {type(conf).__name__}")
        now = datetime.fromtimestamp(engine.background.now(), UTC)
        try:
            resolve_params(dag.plan.spec, conf)
            date = parse_time(str(trigger.logical_date), dag.plan.spec.time_zone) if trigger.logical_date else now
        except (InvalidError, ValueError) as error:
            raise TaskError("InvalidParams", f"Cannot start {trigger.dag}: {error}") from None
        engine.tasks.begin_try(run, instance)
        instance.due_at = None
        name = f"{kube_name(dag.record.name, 52)}-{digest(run.record.uid, *instance.key, instance.tries)}"
        interval = replace(manual_interval(dag, date), run_after=now)
        child = engine.runs.create(
            dag, name, RunType.TRIGGERED, interval, conf=conf, logical_date=date, depth=run.record.depth + 1
        )
        instance.child = child.record.id
        if trigger.wait:
            self._follow(run, instance, instance.child, f"Waits for the run {name}")
        else:
            engine.tasks.succeed(run, instance, name)

    def _follow(self, run: Run, instance: Instance, child_id: int, message: str) -> None:
        engine = self._engine

        async def result() -> RunRecord | None:
            child = await engine.journal.call(queries.run_by_id, child_id)
            if child is None:
                raise TaskError("TriggeredRunFailed", "The history of the run that this task started is gone")
            return child if child.phase in FINISHED else None

        async def follow() -> None:
            child = await engine.watchers.until(result, child_id)
            if child.phase is not Phase.SUCCEEDED:
                raise TaskError(f"TriggeredRun{child.phase}", f"The run {child.name}: {child.message}")
            engine.tasks.succeed(run, instance, child.name)

        self.wait(run, instance, "WaitingForRun", message)
        engine.tasks.spawn(run, instance, follow())
