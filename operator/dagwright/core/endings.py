"""How a run ends."""

from collections.abc import Collection
from functools import partial

from dagwright.core.plan import Plan
from dagwright.core.progress import Progress
from dagwright.core.records import Instance, RunRecord, Stop
from dagwright.core.retries import NextState
from dagwright.resources.status import Phase, State
from dagwright.resources.task import Task
from dagwright.resources.values import format_duration

STOPS = {
    Stop.CANCELLED: (Phase.CANCELLED, "The run was cancelled"),
    Stop.DELETED: (Phase.CANCELLED, "The DagRun was deleted"),
    Stop.RUN_TIMEOUT: (Phase.FAILED, "The run took longer than the Dag's timeout"),
    Stop.FAIL_FAST: (Phase.FAILED, "A task has failed, and the Dag has failFast"),
}


# The message of a `finally` task whose `when` is asked again if the run fails after all.
NOT_FAILED_YET = "Its `when` is false, and the run has not failed"


def outcome_of_stop(stop: Stop, plan: Plan | None) -> tuple[Phase, str, str]:
    phase, message = STOPS[stop]
    limit = plan.spec.timeout if plan and stop is Stop.RUN_TIMEOUT else None
    return phase, stop, f"{message} of {format_duration(limit)}" if limit else message


def stops_task(stop: Stop, task: Task) -> bool:
    """Teardowns and `finally` tasks still run, unless the DagRun is gone or the run is given up."""
    return stop in (Stop.DELETED, Stop.OVERRULED) or not (task.final or task.teardown_for)


def stopped(instance: Instance, reason: str) -> NextState:
    """What becomes of an instance that a stop of its run has reached. Under `failFast` the states are Airflow's."""
    if reason != Stop.FAIL_FAST:
        return NextState(State.CANCELLED, reason)
    state = State.FAILED if instance.state is State.RUNNING else State.SKIPPED
    return NextState(state, reason, "Another task has failed, and the Dag has failFast")


def must_fail_fast(progress: Progress, failed: Instance) -> bool:
    """Whether this failure leaves work to stop."""
    plan = progress.plan
    work = (name for name, task in plan.tasks.items() if stops_task(Stop.FAIL_FAST, task))
    return not plan.tasks[failed.task].final and not all(map(progress.is_settled, work))


def has_failed(run: RunRecord, progress: Progress) -> bool:
    return STOPS[run.stop][0] is Phase.FAILED if run.stop else progress.has_failed()


def stopped_instances(progress: Progress) -> Collection[Instance]:
    """Where a run that failed had got to: the instances that were under way, or else those that never got to run."""
    cancelled = progress.in_state[State.CANCELLED]
    return [each for each in cancelled if each.queued_at] or cancelled or progress.in_state[State.UPSTREAM_FAILED]


def stopped_tasks(progress: Progress) -> list[str]:
    names = {each.task for each in stopped_instances(progress)}
    return [name for name in progress.plan.tasks if name in names]


def last_task(progress: Progress) -> str:
    """The one that finished last, of those that ran."""
    return max(progress, key=lambda each: (each.state is not State.SKIPPED, each.finished_at or 0)).task


def skipped_too_early(run: RunRecord, progress: Progress) -> list[Instance]:
    """The `finally` tasks that their `when` skipped before the run failed, and those that were skipped after them."""
    if not has_failed(run, progress):
        return []
    plan = progress.plan
    skipped = [
        each for name in plan.finals for each in progress.instances(name).values() if each.state is State.SKIPPED
    ]
    early = [each for each in skipped if each.message == NOT_FAILED_YET]
    after = plan.descendants(*{each.task for each in early})
    return early + [each for each in skipped if each.task in after and each.reason == "TriggerRule"]


def blame_rank(progress: Progress, task: str) -> tuple[bool, bool]:
    """Sorts the likeliest causes of a run's failure first, then `finally` tasks, then tolerated failures."""
    plan = progress.plan
    return not (plan.spec.fail_fast or task in progress.fatal_tasks()), plan.tasks[task].final


def outcome_of(run: RunRecord, progress: Progress) -> tuple[Phase, str, str]:
    """The phase, reason and message that the run would end with now."""
    if run.stop and run.stop is not Stop.FAIL_FAST:
        return outcome_of_stop(run.stop, progress.plan)
    if not (run.stop or progress.has_failed()):
        return Phase.SUCCEEDED, "Succeeded", "The run has succeeded"
    failed = progress.in_state[State.FAILED]
    first = next((each for each in failed if each.reason != Stop.FAIL_FAST), None)
    if first is None:
        return Phase.FAILED, "TaskFailed", "Some tasks could not run"
    likeliest = min(first.task, *progress.failed_tasks(), key=partial(blame_rank, progress))
    if likeliest != first.task and not run.stop:
        first = progress.first_failure(likeliest) or first
    others = f" (and {len(failed) - 1} more)" if len(failed) > 1 else ""
    return Phase.FAILED, "TaskFailed", f"{first.task} failed{others}: {first.message or first.reason}"
