"""Waiting with no pod and no slot: for a time, an approval or another Dag."""

from datetime import datetime
from functools import partial

from dagwright.core.context import Facts
from dagwright.core.failures import TaskError
from dagwright.core.names import kube_name
from dagwright.core.records import Instance
from dagwright.core.trigger_rules import summary
from dagwright.engine.background import Clock
from dagwright.engine.catalog import Catalog
from dagwright.engine.executors.base import WaitingExecutor
from dagwright.engine.inputs import Inputs
from dagwright.engine.reading import SharedReads
from dagwright.engine.run_status import rfc3339
from dagwright.engine.signals import Signals
from dagwright.engine.state import DagWait, Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting
from dagwright.engine.watchers import Watchers
from dagwright.resources.kinds import OtherDag
from dagwright.resources.status import AWAITING_APPROVAL, Phase, State
from dagwright.resources.task import Task
from dagwright.resources.values import format_time, parse_duration, parse_time
from dagwright.store import queries

_RUN_STATES = {Phase.SUCCEEDED: State.SUCCESS, Phase.FAILED: State.FAILED, Phase.CANCELLED: State.CANCELLED}


class WaitExecutor(WaitingExecutor):
    def __init__(
        self,
        tries: Tries,
        waiting: Waiting,
        inputs: Inputs,
        now: Clock,
        catalog: Catalog,
        reads: SharedReads,
        watchers: Watchers,
        signals: Signals,
    ) -> None:
        super().__init__(tries, waiting, inputs, now)
        self._catalog, self._reads, self._watchers = catalog, reads, watchers
        signals.instance_settled.connect(self._task_settled)
        signals.run_finished.connect(self._notify_by_date)
        signals.run_started.connect(self._notify_by_date)

    def start(self, run: Run, instance: Instance) -> None:
        if instance.in_try and instance.due_at is not None:
            self._sleep(run, instance, instance.due_at)
        elif instance.in_try and instance.reason == AWAITING_APPROVAL:
            self._wait(run, instance, instance.reason, instance.message)
        else:
            render = partial(self._inputs.render, run, instance)
            self._waiting.prepare(run, instance, render, partial(self._begin, run, instance))

    def _begin(self, run: Run, instance: Instance, rendered: tuple[Task, Facts]) -> None:
        wait = rendered[0].wait
        assert wait
        try:
            if wait.approval:
                self._wait(run, instance, AWAITING_APPROVAL, wait.approval.message or "Waits for someone to approve")
            elif wait.dag:
                self._follow(run, instance, wait.dag)
            elif wait.until is not None:
                self._sleep(run, instance, parse_time(str(wait.until), run.plan.spec.time_zone).timestamp())
            else:
                self._sleep(run, instance, self._now() + parse_duration(wait.duration).total_seconds())
        except (ValueError, OverflowError) as error:
            raise TaskError("InvalidWait", str(error)) from None

    def _sleep(self, run: Run, instance: Instance, until: float) -> None:
        self._wait(run, instance, "Sleeping", f"Waits until {format_time(until)}", until)

    def _follow(self, run: Run, instance: Instance, other: OtherDag) -> None:
        namespace, offset = run.namespace, parse_duration(other.offset.removeprefix("-"))
        assert run.record.logical_date
        date = run.record.logical_date + (offset if other.offset.startswith("-") else -offset)
        name = kube_name(other.name, 253)
        what = f"{other.task} of " if other.task else ""
        about = f"{what}the run of {other.name} for {rfc3339(date)}"

        async def awaited_state() -> State | None:
            dag = self._catalog.find(namespace, other.name)
            state = await self._state_of(namespace, dag.record.name if dag else name, date, other.task)
            return state if state in (*other.states, *other.failed_states) else None

        def end(state: State) -> None:
            if state not in other.states:
                raise TaskError("OtherDagFailed", f"Waited for {about}, and it is {state}")
            self._tries.succeed(run, instance)

        self._wait(run, instance, "WaitingForDag", f"Waits for {about}")
        if dag := self._catalog.find(namespace, other.name):
            run.hold(instance).append(DagWait(run, dag))
        keys = [(namespace, each, date, other.task) for each in (other.name, name)]
        self._waiting.after(run, instance, partial(self._watchers.until, awaited_state, *keys), end)

    async def _state_of(self, namespace: str, dag: str, date: datetime, task: str | None) -> State | None:
        other = await self._reads.call(queries.run_for_date, namespace, dag, date)
        if other is None or task is None:
            return _RUN_STATES.get(other.phase) if other else None
        states = await self._reads.states_of(other, task)
        return summary(states) if states else None

    def _task_settled(self, run: Run, instance: Instance) -> None:
        if run.progress.is_settled(instance.task):
            self._notify_by_date(run, instance.task)

    def _notify_by_date(self, run: Run, task: str | None = None) -> None:
        record = run.record
        for name in (record.dag, run.plan.spec.dag_id if run.started else None):
            self._watchers.notify((record.namespace, name, record.logical_date, task))
