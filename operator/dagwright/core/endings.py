"""How a run ends."""

from dagwright.core.progress import Progress
from dagwright.core.records import RunRecord, Stop
from dagwright.resources.status import Phase, State
from dagwright.resources.task import Task

STOPS = {
    Stop.CANCELLED: (Phase.CANCELLED, "The run was cancelled"),
    Stop.DELETED: (Phase.CANCELLED, "The DagRun was deleted"),
    Stop.RUN_TIMEOUT: (Phase.FAILED, "The run took longer than the Dag's timeout"),
}


def stops_task(stop: Stop, task: Task) -> bool:
    """Teardowns and `finally` tasks still run, unless the DagRun is gone or the run is given up."""
    return stop in (Stop.DELETED, Stop.OVERRULED) or not (task.final or task.teardown_for)


def outcome_of(run: RunRecord, progress: Progress) -> tuple[Phase, str, str]:
    """The phase, reason and message that the run would end with now."""
    if run.stop:
        return STOPS[run.stop][0], run.stop, STOPS[run.stop][1]
    if not progress.has_failed():
        return Phase.SUCCEEDED, "Succeeded", "The run has succeeded"
    failed = progress.in_state[State.FAILED]
    first = next(iter(failed), None)
    if first is None:
        return Phase.FAILED, "TaskFailed", "Some tasks could not run"
    others = f" (and {len(failed) - 1} more)" if len(failed) > 1 else ""
    return Phase.FAILED, "TaskFailed", f"{first.task} failed{others}: {first.message or first.reason}"
