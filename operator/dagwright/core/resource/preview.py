"""What `dagwright render` shows for a `resource` task."""

from dagwright.core.records import AttemptRecord, RunRecord
from dagwright.core.resource.targets import manifest_of, target_of
from dagwright.core.resource.verdicts import Object
from dagwright.resources.task import Task


def preview(task: Task, run: RunRecord, attempt: AttemptRecord) -> Object:
    return manifest_of(task, run, attempt, target_of(task, run, attempt))
