"""`dependsOnPast`: waiting for the same task of the previous run. A change wakes only the tasks that it may free."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from dagwright.core.records import Instance
from dagwright.core.trigger_rules import summary
from dagwright.engine.reading import SharedReads
from dagwright.engine.signals import Signals
from dagwright.engine.state import DagState, Run
from dagwright.engine.tries import Tries
from dagwright.engine.waiting import Waiting
from dagwright.engine.watchers import Watchers
from dagwright.engine.work_queue import WorkQueue
from dagwright.resources.status import SETTLED, State
from dagwright.store import queries


@dataclass(eq=False, slots=True)
class _Waiter:
    run: Run
    instance: Instance
    blocker: int | None = None
    since: datetime | None = None
    """The blocker's logical date. A run from there on may take its place as the previous one."""

    def is_affected_by(self, other: Run) -> bool:
        date, own = other.record.logical_date, self.run.record.logical_date
        return bool(date and own and (self.since or date) <= date < own)

    def wait_for(self, blocker: int | None) -> None:
        for run_id, step in ((self.blocker, -1), (blocker, +1)):
            if run_id is not None:
                _count(self.run.dag.blockers, (run_id, self.run.is_backfill), step)
                _count(self.run.predecessors, run_id, step)
        self.blocker = blocker


class PreviousRuns:
    def __init__(
        self, tries: Tries, waiting: Waiting, reads: SharedReads, watchers: Watchers, queue: WorkQueue, signals: Signals
    ) -> None:
        self._tries, self._add_step, self._reads = tries, waiting.add_step, reads
        self._watchers, self._queue = watchers, queue
        self._waiting: dict[DagState, dict[str, dict[_Waiter, None]]] = {}
        signals.instance_settled.connect(self._task_settled)
        signals.run_started.connect(self._wake)
        signals.run_finished.connect(self._wake)

    async def until_free(self, run: Run, instance: Instance) -> None:
        waiter, waiting = _Waiter(run, instance), self._waiting.setdefault(run.dag, {}).setdefault(instance.task, {})
        waiting[waiter] = None
        try:
            await self._watchers.until(partial(self._is_free, waiter), waiter)
        finally:
            waiter.wait_for(None)
            del waiting[waiter]
            if not waiting:
                del self._waiting[run.dag][instance.task]

    async def _is_free(self, waiter: _Waiter) -> bool | None:
        run, instance, task = waiter.run, waiter.instance, waiter.instance.task
        waiter.since = None
        previous = await self._reads.call(queries.previous_run, waiter.run.record)
        if previous is None:
            return True
        has_started = previous.version is not None
        states = await self._reads.states_of(previous, task) if has_started else {State.PENDING}
        if states <= {State.SUCCESS, State.SKIPPED}:
            return True
        waiter.since = previous.logical_date
        waiter.wait_for(previous.id)
        self._queue.reconcile(run.dag)  # The previous run may now start without a place.
        advice = ". Retry it, or mark it as a success" if states <= SETTLED else ""
        message = f"{task} of the previous run, {previous.name}, is {summary(states)}{advice}"
        self._add_step(run, instance, partial(self._tries.move, run, instance, State.WAITING, "DependsOnPast", message))
        return None

    def _task_settled(self, run: Run, instance: Instance) -> None:
        if run.progress.is_settled(instance.task):
            self._wake(run, instance.task)

    def _wake(self, run: Run, task: str | None = None) -> None:
        by_task = self._waiting.get(run.dag, {})
        for waiting in by_task.values() if task is None else [by_task.get(task, {})]:
            self._watchers.notify(*(waiter for waiter in waiting if waiter.is_affected_by(run)))


def _count(counts: Counter[Any], key: object, step: int) -> None:
    counts[key] += step
    if not counts[key]:
        del counts[key]
