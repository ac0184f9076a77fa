"""A run's graph, ready for the template: folded, laid out, and with each node's state."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dagwright.api.tasks import TaskRow
from dagwright.resources.status import State
from dagwright.ui.folding import Node, fold, groups_around
from dagwright.ui.layout import Box, Layout, lay_out
from dagwright.ui.wording import URGENCY, label, took

# What fits the narrowest node.
_LONGEST_CAPTION = 18


@dataclass(frozen=True)
class Shape:
    node: Node
    box: Box
    state: State
    caption: str
    counts: Counter[str]
    is_mapped: bool
    has_focus: bool


@dataclass(frozen=True)
class Drawing:
    layout: Layout
    shapes: list[Shape]
    opened: set[str]
    focus: str
    left_out: int
    not_found: str | None
    """What was searched for, if no task has it in its name."""


def draw(tasks: Sequence[TaskRow], opened: Collection[str], search: str | None) -> Drawing | None:
    """Lays out the graph around one task: the one searched for, whose groups then open, or else the most urgent."""
    if not tasks:
        return None
    found = _find(tasks, search) if search else None
    focus = found or min(tasks, key=lambda task: URGENCY.index(task.state))
    opened = {*opened, *(groups_around(tasks)[found.name] if found else ())}
    folded = fold(tasks, opened, focus.name)
    layout = lay_out(tuple(folded.tasks), tuple(folded.edges))
    shapes = [_shape(node, layout.nodes[node], members, focus) for node, members in folded.tasks.items()]
    # Sorted from left to right, which is then the order for the Tab key.
    shapes.sort(key=lambda shape: (round(shape.box.x + shape.box.width / 2), shape.box.y))
    return Drawing(layout, shapes, opened, focus.name, folded.left_out, None if found else search)


def _find(tasks: Sequence[TaskRow], search: str) -> TaskRow | None:
    matches = (task for task in tasks if search.lower() in task.name.lower())
    return min(matches, key=lambda task: len(task.name), default=None)


def _shape(node: Node, box: Box, members: list[TaskRow], focus: TaskRow) -> Shape:
    counts: Counter[str] = Counter()
    for task in members:
        counts.update(task.counts)
    task = min(members, key=lambda task: URGENCY.index(task.state))
    is_mapped = any(task.mapped for task in members)
    if node.is_group or (is_mapped and counts.total() > 1):
        share = f"{counts[task.state]:,}/{counts.total():,}"
        caption = f"{share} {label(task.state).lower()}"
        caption = caption if len(caption) <= _LONGEST_CAPTION else share
    elif task.started_at and task.state in (State.RUNNING, State.SUCCESS, State.FAILED):
        caption = f"{label(task.state)} · {took(task.started_at, task.finished_at)}"
    else:
        caption = label(task.state)
    return Shape(node, box, task.state, caption, counts, is_mapped, any(task is focus for task in members))
