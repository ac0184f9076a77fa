"""Gathering the facts about an instance's try from its run.

The large facts are built once for a run or a task, and its instances get the same `SharedDict`.
"""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from dagwright.core import params
from dagwright.core.context import Facts
from dagwright.core.endings import has_failed, last_task, outcome_of, stopped_tasks
from dagwright.core.failure_details import MOST_FAILURES, TaskDetails, cause_of, failures_of
from dagwright.core.names import digest
from dagwright.core.progress import Progress
from dagwright.core.records import UNMAPPED, Instance, RunRecord
from dagwright.core.sharing import SharedDict
from dagwright.resources.dag import DagSpec
from dagwright.resources.status import State
from dagwright.resources.task import TaskSettings

_CACHED_TASKS = 16


class _UpstreamStates:
    """Of one task. An upstream task that has settled is looked at only once, however many instances ask."""

    def __init__(self, progress: Progress, task: str) -> None:
        self._task = task
        self._may_change = progress.plan.upstream[task]
        self._states = SharedDict({})

    def of(self, progress: Progress, index: int) -> SharedDict:
        together = {other for other in self._may_change if progress.plan.together(self._task, other)}
        now = {other: progress.state(other, index if other in together else None).value for other in self._may_change}
        self._may_change = [other for other in now if other in together or not progress.is_settled(other)]
        if not now.items() <= self._states.items():
            self._states = SharedDict(self._states | now)
        return self._states


class _RunFacts:
    def __init__(self, run: RunRecord, spec: DagSpec) -> None:
        self.conf = SharedDict(params.typed_values(spec, run.conf))
        self.asset_events = SharedDict(run.asset_events)
        self._defaults = params.defaults(spec)
        self._params: LRUCache[int | None, SharedDict] = LRUCache(_CACHED_TASKS)
        self._upstream: LRUCache[str, _UpstreamStates] = LRUCache(_CACHED_TASKS)
        self._stopped: tuple[int, list[str]] = (0, [])
        self._failures: tuple[object, list[TaskDetails]] = (None, [])

    def ending(self, run: RunRecord, progress: Progress) -> dict[str, Any]:
        """The facts that only `finally` tasks have."""
        (reason, message), failed_tasks = cause_of(run, progress), self.failed_tasks(run, progress)
        # The items of a mapped `finally` task may fail one by one, and must not each cause a search of them all.
        failed, cancelled = (len(progress.in_state[state]) for state in (State.FAILED, State.CANCELLED))
        key = failed_tasks, progress.failed_tasks(), min(failed, MOST_FAILURES), cancelled
        if self._failures[0] != key:
            self._failures = key, failures_of(run, progress)
        return {
            "outcome": outcome_of(run, progress)[0].value,
            "reason": reason,
            "message": message,
            "failed_tasks": failed_tasks,
            "failures": self._failures[1],
        }

    def failed_tasks(self, run: RunRecord, progress: Progress) -> list[str]:
        """Empty unless the run has failed, and then never, so that it can be an alert's condition."""
        if not has_failed(run, progress):
            return []
        failed = progress.failed_tasks()
        if failed and not run.stop:
            return failed
        count = len(progress.in_state[State.CANCELLED]) + len(progress.in_state[State.UPSTREAM_FAILED])
        if self._stopped[0] != count:
            self._stopped = count, stopped_tasks(progress)
        # Only a timeout that strikes during the cleaning up leaves none of either kind.
        stopped = self._stopped[1] if progress.in_state[State.CANCELLED] or not failed else []
        return list(dict.fromkeys(failed + stopped)) or [last_task(progress)]

    def params(self, task: TaskSettings) -> SharedDict:
        # The tasks that take their params from the Dag's `defaults` all have the same dict.
        key = id(task.params) if task.params else None
        if key not in self._params:
            self._params[key] = SharedDict(self._defaults | task.params | self.conf)
        return self._params[key]

    def upstream_states(self, progress: Progress, task: str, index: int) -> SharedDict:
        states = self._upstream.get(task) or _UpstreamStates(progress, task)
        if index != UNMAPPED:
            self._upstream[task] = states
        return states.of(progress, index)


# A run gets a new `Progress` whenever its plan changes or a settled state is taken back, so no entry goes stale.
_RUN_FACTS: WeakKeyDictionary[Progress, _RunFacts] = WeakKeyDictionary()


def gather_facts(run: RunRecord, progress: Progress, instance: Instance, now: float = 0, **more: Any) -> Facts:
    """The facts of the try that is under way, or else of the next one. `more` has those that the run does not hold."""
    plan, (name, index) = progress.plan, instance.key
    task, shared = plan.tasks[name], _shared_facts(run, progress)
    try_number = instance.tries + (not instance.in_try)
    return Facts(
        **_of_run(run, plan.spec, shared),
        task_id=name,
        map_index=index,
        try_number=try_number,
        retries=task.retries,
        uncounted_tries=max(try_number - 1 - instance.failures, 0),
        tried_at=_iso((instance.in_try and instance.tried_at) or now or run.started_at),
        first_started_at=_iso(instance.started_at) if instance.started_at else None,
        idempotency_key=digest(run.id, run.namespace, name, index, instance.clears, length=32),
        params=shared.params(task),
        upstream_states=shared.upstream_states(progress, name, index),
        **(shared.ending(run, progress) if task.final else {}),
        **more,
    )


def with_arguments(facts: Facts, arguments: dict[str, Any]) -> Facts:
    """The values that a task gives to its TaskTemplate override every other param."""
    return replace(facts, params=facts.params | arguments) if arguments else facts


def facts_of_end(run: RunRecord, progress: Progress, **more: Any) -> Facts:
    """For the Dag's `results`, which belong to no task."""
    spec, shared = progress.plan.spec, _shared_facts(run, progress)
    ending = shared.ending(run, progress)
    return Facts(**_of_run(run, spec, shared), task_id="", params=shared.params(spec.defaults), **ending, **more)


def _shared_facts(run: RunRecord, progress: Progress) -> _RunFacts:
    if progress not in _RUN_FACTS:
        _RUN_FACTS[progress] = _RunFacts(run, progress.plan.spec)
    return _RUN_FACTS[progress]


def _of_run(run: RunRecord, spec: DagSpec, shared: _RunFacts) -> dict[str, Any]:
    return {
        "namespace": run.namespace,
        "dag_id": spec.dag_id or run.dag,
        "run_id": run.run_id,
        "run_name": run.name,
        "run_row_id": run.id,
        "logical_date": _iso(run.logical_date),
        "interval_start": _iso(run.interval_start),
        "interval_end": _iso(run.interval_end),
        "run_after": _iso(run.run_after),
        "run_type": run.run_type.value,
        "time_zone": spec.time_zone,
        "started_at": _iso(run.started_at),
        "conf": shared.conf,
        "asset_events": shared.asset_events,
    }


def times_of(run: RunRecord) -> dict[str, str]:
    fields = ("interval_start", "interval_end", "started_at", "finished_at")
    return {field: _iso(getattr(run, field)) for field in fields}


def _iso(time: datetime | float | None) -> str:
    assert time is not None, "A run that has started has all its times"
    return (time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)).isoformat()
