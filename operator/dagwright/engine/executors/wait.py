"""Waiting with no pod and no slot: for a time, an approval or another Dag."""

import asyncio
from functools import partial

from dagwright.core.context import Facts
from dagwright.core.failures import TaskError
from dagwright.core.footprints import footprint_of_wait
from dagwright.core.names import kube_name
from dagwright.core.outcomes import Report
from dagwright.core.records import Instance
from dagwright.engine.background import Clock
from dagwright.engine.executors.base import WaitingExecutor
from dagwright.engine.inputs import Inputs
from dagwright.engine.memory_budget import MemoryBudget
from dagwright.engine.other_dags import OtherDags, awaited_by
from dagwright.engine.signals import Signals
from dagwright.engine.state import DagWait, Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting
from dagwright.engine.watchers import Watchers
from dagwright.resources.kinds import OtherDag, as_texts
from dagwright.resources.status import AWAITING_APPROVAL
from dagwright.resources.task import Task
from dagwright.resources.values import format_time, parse_duration, parse_time

_ANY_TASK = _ANY_DATE = "*"
# A wait for many tasks or dates is woken by each of them, and reads them all.
_BETWEEN_WIDE_LOOKS = 1


class WaitExecutor(WaitingExecutor):
    def __init__(
        self,
        tries: Tries,
        waiting: Waiting,
        inputs: Inputs,
        now: Clock,
        others: OtherDags,
        budget: MemoryBudget,
        watchers: Watchers,
        signals: Signals,
    ) -> None:
        super().__init__(tries, waiting, inputs, now)
        self._others, self._budget, self._watchers = others, budget, watchers
        signals.instance_settled.connect(self._task_settled)
        signals.run_finished.connect(self._run_moved)
        signals.run_started.connect(self._run_moved)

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
        awaited = awaited_by(run, other)
        is_wide = other.group is not None or len(awaited.tasks) > 1
        task = _ANY_TASK if is_wide else next(iter(awaited.tasks), None)
        date = awaited.dates[0] if len(awaited.dates) == 1 else _ANY_DATE
        keys = [(run.namespace, name, date, task) for name in (other.name, kube_name(other.name, 253))]
        if more := footprint_of_wait(len(as_texts(other.logical_dates)), as_texts(other.tasks)):
            run.hold(instance).append(self._budget.lend(run, more))
        is_first = not instance.in_try

        async def look() -> Report | None:
            nonlocal is_first
            report, is_first = await self._others.look(awaited, is_first), False
            if report is None and (is_wide or len(awaited.dates) > 1):
                await asyncio.sleep(_BETWEEN_WIDE_LOOKS)
            return report

        def end(report: Report) -> None:
            self._tries.conclude(run, instance, report)

        self._wait(run, instance, "WaitingForDag", f"Waits for {awaited}")
        if dag := self._others.find(awaited):
            run.hold(instance).append(DagWait(run, dag))
        self._waiting.after(run, instance, partial(self._watchers.until, look, *keys), end)

    def _task_settled(self, run: Run, instance: Instance) -> None:
        if run.progress.is_settled(instance.task):
            self._notify_by_date(run, instance.task, _ANY_TASK)

    def _run_moved(self, run: Run) -> None:
        self._notify_by_date(run, None)

    def _notify_by_date(self, run: Run, *tasks: str | None) -> None:
        record = run.record
        for name in (record.dag, run.plan.spec.dag_id if run.started else None):
            for date in (record.logical_date, _ANY_DATE):
                self._watchers.notify(*((record.namespace, name, date, task) for task in tasks))
