"""A DagRun's status, whose size does not grow with the run."""

from datetime import datetime
from itertools import chain, islice

from dagwright.core.records import UNMAPPED, Instance
from dagwright.engine.memory_budget import INSTANCE_LIMIT
from dagwright.engine.reporting import condition, ready, reconciling, stalled
from dagwright.engine.state import Run
from dagwright.resources.status import (
    FINISHED,
    SETTLED,
    ActionStatus,
    Condition,
    DagRunStatus,
    Phase,
    State,
    TaskStatus,
)
from dagwright.resources.values import format_time

_SHOWN_STATES = (State.FAILED, State.WAITING, State.UP_FOR_RETRY, State.RUNNING, State.QUEUED)
_SHOWN_TASKS = 20


def describe_run(run: Run) -> DagRunStatus:
    record = run.record
    settled = sum(count for state, count in record.counts.items() if state in SETTLED)
    asked = {action.id for action in run.spec.actions} if run.spec else set()
    return DagRunStatus(
        conditions=_conditions(run),
        phase=record.phase,
        run_type=record.run_type,
        logical_date=rfc3339(record.logical_date),
        interval_start=rfc3339(record.interval_start),
        interval_end=rfc3339(record.interval_end),
        started_at=format_time(record.started_at) if record.started_at else None,
        finished_at=format_time(record.finished_at) if record.finished_at else None,
        progress=f"{settled}/{sum(record.counts.values())}" if record.counts else None,
        counts=record.counts,
        tasks=_tasks(run),
        actions=[ActionStatus.model_validate(action) for action in record.actions if action["id"] in asked],
        results=record.results,
        revision=record.revision,
        cleared_revision=record.cleared_revision,
    )


def rfc3339(time: datetime | None) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if time else None


def _conditions(run: Run) -> list[Condition]:
    record = run.record
    why: tuple[str, str] = record.reason or record.phase, record.message or f"The run is {record.phase.lower()}"
    if run.lacks_memory and not record.reason:
        why = INSTANCE_LIMIT, "A mapped task waits for other runs to finish (limits.activeInstances)"
    if run.suspended and not run.finished:
        why = "Suspended", "No task starts until spec.suspend is false"
    if record.phase is Phase.SUCCEEDED:
        conditions = ready(*why)
    else:
        conditions = stalled(*why) if run.finished or record.reason == "DagInvalid" else reconciling(*why)
    conditions.append(condition("Finished", run.finished, *why))
    if record.late:
        conditions.append(
            condition("Late", True, "DeadlineMissed", "The run, or some of its tasks, had not finished by a deadline")
        )
    return conditions


def _tasks(run: Run) -> list[TaskStatus]:
    if run.started:
        return [_describe_task(instance) for instance in _notable(run)]
    # A finished run is loaded without its tasks where memory is short. They are then as they were.
    shown = run.shown
    return shown.tasks if isinstance(shown, DagRunStatus) and run.finished and shown.phase in FINISHED else []


def _notable(run: Run) -> list[Instance]:
    """A few of each state first, so that many failures do not hide the one task that waits."""
    groups = [run.progress.in_state[state] for state in _SHOWN_STATES]
    share = _SHOWN_TASKS // len(groups)
    picked = chain(*(islice(group, share) for group in groups), *(islice(group, share, None) for group in groups))
    return sorted(islice(picked, _SHOWN_TASKS), key=lambda instance: _SHOWN_STATES.index(instance.state))


def _describe_task(instance: Instance) -> TaskStatus:
    return TaskStatus(
        name=instance.task,
        map_index=None if instance.map_index == UNMAPPED else instance.map_index,
        state=instance.state,
        tries=instance.tries,
        reason=instance.reason,
        message=instance.message[:500],
    )
