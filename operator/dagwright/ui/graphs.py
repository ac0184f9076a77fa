"""The graph of a run or a Dag, ready for `graph_parts.html`: folded, laid out, and with each node's state."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dagwright.api.tasks import TaskRow
from dagwright.core.durations import duration
from dagwright.resources.status import State
from dagwright.ui.folding import MOST_NODES, Node, Place, fold, groups_around
from dagwright.ui.layout import Box, Layout, lay_out
from dagwright.ui.wording import URGENCY, by_urgency, counted, label

# A search that matches more than this leaves the other places to the matches' neighbours.
_MOST_REVEALED = MOST_NODES // 2
# What fits the narrowest node.
_LONGEST_CAPTION = 18


@dataclass(frozen=True)
class Shape:
    node: Node
    box: Box
    state: State
    caption: str
    counts: tuple[tuple[State, int], ...]
    """By urgency."""
    is_mapped: bool
    has_focus: bool
    is_match: bool


@dataclass(frozen=True)
class Drawing:
    layout: Layout
    shapes: list[Shape]
    to_finals: frozenset[tuple[Node, Node]]
    opened: set[str]
    focus: str
    left_out: int
    search: str | None
    matches: list[str]
    """The tasks that have `search` in their names, in the Dag's order."""


def draw(
    tasks: Sequence[TaskRow], opened: Collection[str], search: str | None, chosen: str | None = None
) -> Drawing | None:
    """Lays out the graph around the tasks that `search` matches, whose groups then open, or else the most urgent.

    Of the matches, `chosen` has the focus, or else the shortest. For a Dag without a run, give `TaskRow.of_plan`.
    """
    if not tasks:
        return None
    places = tuple(Place(task.name, task.group, task.final, tuple(task.upstream)) for task in tasks)
    matches = [task.name for task in tasks if search.lower() in task.name.lower()] if search else []
    if matches:
        focus = chosen if chosen in matches else min(matches, key=len)
        place, groups = matches.index(focus), groups_around(places)
        wanted = (matches[place:] + matches[:place])[:_MOST_REVEALED]
        opened = set(opened).union(*(groups[name] for name in wanted))
    else:
        wanted = [min(tasks, key=_urgency).name]
    folded, by_name = fold(places, frozenset(opened), tuple(wanted)), {task.name: task for task in tasks}
    layout, marked = lay_out(tuple(folded.tasks), (*folded.edges, *folded.to_finals)), set(matches)
    shapes = [
        _shape(node, layout.nodes[node], [by_name[each.name] for each in members], wanted[0], marked)
        for node, members in folded.tasks.items()
    ]
    # Sorted from left to right, which is then the order for the Tab key.
    shapes.sort(key=lambda shape: (round(shape.box.x + shape.box.width / 2), shape.box.y))
    return Drawing(
        layout, shapes, frozenset(folded.to_finals), set(opened), wanted[0], folded.left_out, search, matches
    )


def _state(task: TaskRow) -> State:
    """A failed instance shows at once, although the task has not failed until all have ended."""
    return State.FAILED if task.counts.get(State.FAILED) else task.state


def _urgency(task: TaskRow) -> int:
    return URGENCY.index(_state(task))


def _shape(node: Node, box: Box, members: list[TaskRow], focus: str, matches: set[str]) -> Shape:
    counts: Counter[str] = Counter()
    for task in members:
        counts.update(task.counts)
    task, names = min(members, key=_urgency), {task.name for task in members}
    state, is_mapped = _state(task), any(task.mapped for task in members)
    if not counts:
        caption = counted(len(members), "task") if node.is_group else task.kind + ", finally" * task.final
    elif node.is_group or (is_mapped and counts.total() > 1):
        share = f"{counts[state]:,}/{counts.total():,}"
        caption = f"{share} {label(state).lower()}"
        if len(caption) > _LONGEST_CAPTION:
            caption = label(state) if counts[state] == counts.total() else share
    elif task.took is not None and state in (State.RUNNING, State.SUCCESS, State.FAILED):
        caption = f"{label(state)} · {duration(task.took)}"
    else:
        caption = label(state)
    is_match = not matches.isdisjoint(names)
    return Shape(node, box, state, caption, tuple(by_urgency(counts)), is_mapped, focus in names, is_match)
