"""A run's instances in pages, for a task's code to look through."""

from itertools import islice
from typing import Any

from dagwright.core.failure_details import task_details
from dagwright.core.progress import Progress
from dagwright.core.records import Instance
from dagwright.resources.status import State

_PAGE = 500

# The position of a task in its Dag, and of an instance in that task.
Cursor = tuple[int, int]


def page_of(progress: Progress, cursor: Cursor, seen_until: float) -> tuple[list[dict[str, Any]], Cursor | None]:
    """The instances from the cursor on, and the cursor of the next page if there is one."""
    page: list[dict[str, Any]] = []
    first, skipped = cursor
    for position, task in islice(enumerate(progress.plan.tasks.values()), first, None):
        start = skipped if position == first else 0
        for offset, instance in islice(enumerate(progress.instances(task.name).values()), start, None):
            if len(page) == _PAGE:
                return page, (position, offset)
            page.append(_describe(instance, task.retries, seen_until))
    return page, None


def _describe(instance: Instance, retries: int, seen_until: float) -> dict[str, Any]:
    retried = max(instance.failures + instance.disruptions - (instance.state is State.FAILED), 0)
    return {
        **task_details(instance),
        "tries": instance.tries,
        "retried": retried,
        "maxTries": retries + max(instance.tries - 1 - retried, 0),
        "startedAt": instance.tried_at,
        "finishedAt": instance.finished_at,
        "wasSeen": bool(instance.finished_at and instance.finished_at <= seen_until),
    }
