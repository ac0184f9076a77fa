"""The names of tasks and groups that a request gives."""

from collections.abc import Sequence

from dagwright.api.errors import RefusedError
from dagwright.core.wiring import members_of_groups
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import suggestion


def check_tasks(spec: DagSpec, names: Sequence[str]) -> list[str]:
    """Returns the tasks that they stand for."""
    known = {task.name: [task.name] for task in spec.tasks} | members_of_groups(spec)
    if name := next((name for name in names if name not in known), None):
        raise RefusedError(f'The Dag has no task "{name}".{suggestion(name, known)}')
    return [task for name in names for task in known[name]]
