"""Chooses what a graph shows: groups folded into one node each, and of a graph too large to read, one part.

A group is one of the Dag's `groups`, or the part of a task's name before a dot, which is how TaskGroups name theirs.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain, islice, product
from typing import NamedTuple

MOST_NODES = 120
MOST_EDGES = 300


class Place(NamedTuple):
    """Where a task stands in its Dag. Unlike its state, that stays the same from one refresh to the next."""

    name: str
    group: str | None
    final: bool
    upstream: tuple[str, ...]


class Node(NamedTuple):
    name: str
    is_group: bool
    inside: tuple[str, ...]
    """The open groups around it, outermost first."""


@dataclass(frozen=True)
class Folded:
    tasks: dict[Node, list[Place]]
    """The nodes to draw, each with the tasks that it stands for."""
    edges: list[tuple[Node, Node]]
    to_finals: list[tuple[Node, Node]]
    """Edges that the Dag does not state: from the last of the work to the first `finally` tasks."""
    left_out: int
    """How many tasks no node stands for."""


@lru_cache(maxsize=32)
def fold(rows: tuple[Place, ...], opened: frozenset[str], wanted: tuple[str, ...]) -> Folded:
    """Chooses the nodes and edges to draw. If not all fit, the `wanted` tasks and those nearest to them are kept."""
    node_of = {name: _node(name, path, opened) for name, path in groups_around(rows).items()}
    tasks: dict[Node, list[Place]] = {}
    # A task without instances has no row.
    upstream = {row.name: [name for name in row.upstream if name in node_of] for row in rows}
    downstream: dict[str, list[str]] = {row.name: [] for row in rows}
    for row in rows:
        tasks.setdefault(node_of[row.name], []).append(row)
        for name in upstream[row.name]:
            downstream[name].append(row.name)

    def linked(node: Node, links: dict[str, list[str]]) -> list[Node]:
        others = dict.fromkeys(node_of[name] for row in tasks[node] for name in links[row.name])
        return [other for other in others if other != node]

    kept: set[Node] = set()
    edges: list[tuple[Node, Node]] = []
    near, rest = deque(node_of[name] for name in wanted), iter(tasks)
    while len(kept) < MOST_NODES and (found := near.popleft() if near else next(rest, None)):
        if found in kept:
            continue
        before, after = linked(found, upstream), linked(found, downstream)
        new = [(other, found) for other in before if other in kept]
        new += [(found, other) for other in after if other in kept]
        if len(edges) + len(new) > MOST_EDGES:
            break
        kept.add(found)
        edges += new
        near.extend(before + after)

    # In the Dag's order, whatever the focus, so that a graph that fits is always laid out alike.
    shown = {node: members for node, members in tasks.items() if node in kept}
    place = {node: index for index, node in enumerate(shown)}
    edges.sort(key=lambda edge: (place[edge[0]], place[edge[1]]))
    return Folded(shown, edges, _edges_to_finals(shown, edges), len(rows) - sum(map(len, shown.values())))


def _edges_to_finals(tasks: dict[Node, list[Place]], edges: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
    finals = {node for node, members in tasks.items() if all(member.final for member in members)}
    work = [node for node in reversed(tasks) if node not in finals]
    followed = {first for first, second in edges if second not in finals}
    following = {second for first, second in edges if first in finals}
    lasts = [node for node in work if node not in followed] or work[:1]  # Folding can make a cycle.
    firsts = [node for node in tasks if node in finals - following]
    return list(islice((edge for edge in product(lasts, firsts) if edge not in edges), MOST_NODES))


def groups_around(rows: Sequence[Place]) -> dict[str, list[str]]:
    """The groups of each task, outermost first. A dotted prefix that only one task has is just part of a name."""
    paths = {}
    for row in rows:
        own = _prefixes(row.name)[:-1]
        paths[row.name] = own if row.group is None or row.group in own else _prefixes(row.group)
    sizes = Counter(chain.from_iterable(paths.values()))
    return {row.name: [group for group in paths[row.name] if sizes[group] > 1 or group == row.group] for row in rows}


def _node(task: str, path: Iterable[str], opened: Collection[str]) -> Node:
    inside: tuple[str, ...] = ()
    for group in path:
        if group not in opened:
            return Node(group, True, inside)
        inside += (group,)
    return Node(task, False, inside)


def _prefixes(name: str) -> list[str]:
    return list(accumulate(name.split("."), "{}.{}".format))
