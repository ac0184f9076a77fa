"""Waiting with no pod and no slot: for a time, an approval or another Dag."""

from datetime import datetime
from typing import TYPE_CHECKING

from dagwright.core.failures import TaskError
from dagwright.core.names import kube_name
from dagwright.core.records import Instance
from dagwright.core.trigger_rules import summary
from dagwright.engine.kinds.base import Podless
from dagwright.engine.run_status import rfc3339
from dagwright.engine.state import Run
from dagwright.resources.kinds import OtherDag
from dagwright.resources.status import Phase, State
from dagwright.resources.task import Task
from dagwright.resources.values import format_time, parse_duration, parse_time
from dagwright.store import queries

if TYPE_CHECKING:
    from dagwright.engine.engine import Engine

AWAITING_APPROVAL = "AwaitingApproval"
_RUN_STATES = {Phase.SUCCEEDED: State.SUCCESS, Phase.FAILED: State.FAILED, Phase.CANCELLED: State.CANCELLED}


class Waits(Podless):
    def __init__(self, engine: "Engine") -> None:
        super().__init__(engine)
        engine.signals.instance_settled.connect(self._task_settled)
        engine.signals.run_finished.connect(self._notify_by_date)
        engine.signals.run_started.connect(self._notify_by_date)

    def start(self, run: Run, instance: Instance) -> None:
        if instance.in_try and instance.due_at is not None:
            self._sleep(run, instance, instance.due_at)
        elif instance.in_try and instance.reason == AWAITING_APPROVAL:
            self.wait(run, instance, instance.reason, instance.message)
        else:
            super().start(run, instance)

    def perform(self, run: Run, instance: Instance, task: Task) -> None:
        wait = task.wait
        assert wait
        try:
            if wait.approval:
                instance.due_at = None
                self.wait(run, instance, AWAITING_APPROVAL, wait.approval.message or "Waits for someone to approve")
            elif wait.dag:
                self._follow(run, instance, wait.dag)
            elif wait.until is not None:
                self._sleep(run, instance, parse_time(str(wait.until), run.plan.spec.time_zone).timestamp())
            else:
                self._sleep(
                    run, instance, self._engine.background.now() + parse_duration(wait.duration).total_seconds()
                )
        except (ValueError, OverflowError) as error:
            raise TaskError("InvalidWait", str(error)) from None

    def _sleep(self, run: Run, instance: Instance, until: float) -> None:
        instance.due_at = until
        self.wait(run, instance, "Sleeping", f"Waits until {format_time(until)}")

    def _follow(self, run: Run, instance: Instance, other: OtherDag) -> None:
        engine, namespace = self._engine, run.record.namespace
        offset = parse_duration(other.offset.removeprefix("-"))
        assert run.record.logical_date
        date = run.record.logical_date + (offset if other.offset.startswith("-") else -offset)
        name = kube_name(other.name, 253)
        what = f"{other.task} of " if other.task else ""
        about = f"{what}the run of {other.name} for {rfc3339(date)}"

        async def result() -> State | None:
            dag = engine.dags.find(namespace, other.name)
            state = await self._state_of(namespace, dag.record.name if dag else name, date, other.task)
            return state if state in (*other.states, *other.failed_states) else None

        async def follow() -> None:
            state = await engine.watchers.until(result, *((namespace, n, date, other.task) for n in (other.name, name)))
            if state not in other.states:
                raise TaskError("OtherDagFailed", f"Waited for {about}, and it is {state}")
            engine.tasks.succeed(run, instance)

        instance.due_at = None
        self.wait(run, instance, "WaitingForDag", f"Waits for {about}")
        engine.tasks.spawn(run, instance, follow())

    async def _state_of(self, namespace: str, dag: str, date: datetime, task: str | None) -> State | None:
        reads = self._engine.reads
        other = await reads.call(queries.run_for_date, namespace, dag, date)
        if other is None or task is None:
            return _RUN_STATES.get(other.phase) if other else None
        states = await reads.states_of(other, task)
        return summary(states) if states else None

    def _task_settled(self, run: Run, instance: Instance) -> None:
        if run.progress.is_settled(instance.task):
            self._notify_by_date(run, instance.task)

    def _notify_by_date(self, run: Run, task: str | None = None) -> None:
        record = run.record
        for name in (record.dag, run.plan.spec.dag_id if run.started else None):
            self._engine.watchers.notify((record.namespace, name, record.logical_date, task))
