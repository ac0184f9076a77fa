"""Estimates of the memory that a run takes. The unit is one instance at its largest, which is about 1 KB."""

from collections.abc import Iterable
from sys import getsizeof
from typing import NamedTuple

from dagwright.core.plan import Expansion, Plan
from dagwright.core.transitions import LONGEST_MESSAGE
from dagwright.resources.task import Task

_RUN = 8
_TASK_OF_A_RUN = 2
_TASK_OF_A_PLAN = 3
_EDGES_IN_A_UNIT = 30
# Parsed JSON takes several times the room of its text.
_BYTES_IN_A_UNIT = 200
# Such an instance waits in a background task of its own.
_WATCHING_INSTANCE = 4
# As text, and as a time.
_BYTES_OF_A_DATE = 150
# A message of up to this many characters has no footprint of its own.
SHORT_MESSAGE = 125


class Footprint(NamedTuple):
    plan: int
    """Shared by the runs of one version."""
    run: int
    """Of each run, until its mapped tasks get their items."""


def footprint_of(plan: Plan) -> Footprint:
    shared = max(_TASK_OF_A_PLAN * len(plan.tasks), footprint_of_json(plan.text_bytes))
    shared += plan.edge_count // _EDGES_IN_A_UNIT
    return Footprint(shared, _RUN + sum(_TASK_OF_A_RUN + _of_instance(task) - 1 for task in plan.tasks.values()))


def footprint_of_items(plan: Plan, expansion: Expansion, count: int, text_bytes: int) -> int:
    return count * sum(_of_instance(plan.tasks[name]) for name in expansion.members) + footprint_of_json(text_bytes)


def footprint_of_json(text_bytes: int) -> int:
    return text_bytes // _BYTES_IN_A_UNIT


def footprint_of_wait(dates: int, tasks: Iterable[str]) -> int:
    """Of the lists that a `wait.dag` task holds once they are rendered."""
    return (dates * _BYTES_OF_A_DATE + sum(map(getsizeof, tasks))) // 1000


def footprint_of_message(message: str) -> int:
    """Python may take four bytes for each character of a text that is not all ASCII."""
    return round(min(len(message), LONGEST_MESSAGE) * (1 if message.isascii() else 4) / 1000)


def _of_instance(task: Task) -> int:
    return _WATCHING_INSTANCE if task.depends_on_past or (task.wait and task.wait.dag) else 1
