"""What a task with `whenLate` watches, until when, and which of those tasks are late."""

from dagwright.core.plan import Plan
from dagwright.core.progress import Progress
from dagwright.core.records import Instance, RunRecord, RunType
from dagwright.resources.status import FAILURES, SETTLED
from dagwright.resources.task import WhenLate
from dagwright.resources.values import format_time, parse_time

_MOST_NAMED = 500


def due_at(run: RunRecord) -> float:
    """When the run should have started. A backfill's runs were due long before anyone asked for them."""
    return run.created_at if run.run_type is RunType.BACKFILL or not run.run_after else run.run_after.timestamp()


def deadline_of(late: WhenLate, run: RunRecord, zone: str) -> float:
    if late.after is None:
        return parse_time(str(late.at), zone).timestamp()
    assert run.logical_date
    start = {"due": due_at(run), "logicalDate": run.logical_date.timestamp(), "created": run.created_at}[late.since]
    return start + late.after.total_seconds()


def watched_by(late: WhenLate, plan: Plan) -> list[str]:
    if late.tasks:
        return late.tasks
    alerts = [name for name, task in plan.tasks.items() if task.when_late]
    others = plan.descendants(*alerts).union(alerts, plan.finals)
    return [name for name in plan.tasks if name not in others]


def late_tasks(late: WhenLate, run: RunRecord, progress: Progress) -> list[str]:
    """Call it at the deadline or later, or once they have all settled. An outage in between changes nothing."""
    deadline, tasks = deadline_of(late, run, progress.plan.spec.time_zone), watched_by(late, progress.plan)
    # Of a whole run's tasks, one whose failure the run tolerates is not late.
    failures_count = bool(late.tasks) or progress.has_failed()

    def is_late(instance: Instance) -> bool:
        if instance.state not in SETTLED or (instance.finished_at or 0) > deadline:
            return True
        return failures_count and instance.state in FAILURES

    return [name for name in dict.fromkeys(tasks) if any(map(is_late, progress.instances(name).values()))]


def finding_of(late: WhenLate, run: RunRecord, progress: Progress) -> dict[str, object]:
    """The XCom that tells the task why it runs."""
    deadline = deadline_of(late, run, progress.plan.spec.time_zone)
    return {"deadline": format_time(deadline), "tasks": late_tasks(late, run, progress)[:_MOST_NAMED]}
