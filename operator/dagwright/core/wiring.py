"""The edges of a Dag, from every way in which a spec can state them."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import TypeVar

from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import FieldPath, InvalidError, Problem, suggestion

MOST_EDGES = 1_000_000
_MOST_SUGGESTIONS = 20

T = TypeVar("T")
Edges = dict[str, dict[str, None]]


def reachable(starts: Iterable[T], edges: Mapping[T, Iterable[T]]) -> set[T]:
    """Everything that one or more edges lead to."""
    found: set[T] = set()
    todo = list(starts)
    while todo:
        for name in edges[todo.pop()]:
            if name not in found:
                found.add(name)
                todo.append(name)
    return found


def members_of_groups(spec: DagSpec) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {group.name: [] for group in spec.groups}
    for task in spec.tasks:
        if task.group in members:
            members[task.group].append(task.name)
    return members


class Wiring:
    """`upstream` has each task's direct predecessors, in the order in which they were stated."""

    def __init__(self, spec: DagSpec) -> None:
        self.problems: list[Problem] = []
        self.upstream: Edges = {task.name: {} for task in spec.tasks}
        self.downstream: Edges = {task.name: {} for task in spec.tasks}
        self.members = members_of_groups(spec)
        self._edges = 0
        self._group_links: list[tuple[str, str, FieldPath]] = []
        self._check_names(spec)
        for index, task in enumerate(spec.tasks):
            self._link(task.depends_on, [task.name], ("spec", "tasks", index, "dependsOn"))
            self._link(task.teardown_for, [task.name], ("spec", "tasks", index, "teardownFor"))
        for index, chain in enumerate(spec.chains):
            self._chain(chain, ("spec", "chains", index))
        for index, cross in enumerate(spec.cross_downstream):
            self._link(cross.upstream, cross.downstream, ("spec", "crossDownstream", index))
        self._link_groups()
        self._link_teardowns(spec)

    def predecessors(self) -> dict[str, list[str]]:
        return {name: list(edges) for name, edges in self.upstream.items()}

    def _check_names(self, spec: DagSpec) -> None:
        taken: set[str] = set()
        for field, entries in (("tasks", spec.tasks), ("groups", spec.groups)):
            for index, entry in enumerate(entries):
                if entry.name in taken:
                    self.problems.append(Problem(("spec", field, index, "name"), f'"{entry.name}" is used twice'))
                taken.add(entry.name)
        for index, task in enumerate(spec.tasks):
            if task.group is not None and task.group not in self.members:
                message = f'no group "{task.group}" in groups.{suggestion(task.group, self.members)}'
                self.problems.append(Problem(("spec", "tasks", index, "group"), message))
        for index, group in enumerate(spec.groups):
            if not self.members[group.name]:
                self.problems.append(Problem(("spec", "groups", index), f'no task has "group: {group.name}"'))

    def _chain(self, chain: list[str | list[str]], path: FieldPath) -> None:
        if len(chain) == 1:
            self._known(_names(chain[0]), path)
        for step, (before, after) in enumerate(pairwise(chain), start=1):
            if isinstance(before, str) or isinstance(after, str):
                self._link(_names(before), _names(after), path)
            elif len(before) == len(after):
                for first, second in zip(before, after, strict=True):
                    self._link([first], [second], path)
            else:
                message = (
                    f"a list of {len(after)} follows a list of {len(before)}, and a chain pairs them up. "
                    "Make them equally long, or use crossDownstream to link each with each"
                )
                self.problems.append(Problem((*path, step), message))

    def _known(self, names: list[str], path: FieldPath) -> list[str]:
        known = []
        for name in names:
            if name in self.upstream or name in self.members:
                known.append(name)
                continue
            hint = suggestion(name, self.upstream) if len(self.problems) < _MOST_SUGGESTIONS else ""
            problem = Problem(path, f'no task "{name}".{hint}')
            if problem not in self.problems[-2:]:
                self.problems.append(problem)
        return known

    def _link(self, before: list[str], after: list[str], path: FieldPath) -> None:
        self._edges += len(before) * len(after)
        if self._edges > MOST_EDGES:
            message = f"the Dag has over {MOST_EDGES:,} dependencies. Put an empty task between large sets of tasks"
            raise InvalidError([Problem(path, message)])
        before, after = self._known(before, path), self._known(after, path)
        for first in before:
            for second in after:
                if first in self.members or second in self.members:
                    self._group_links.append((first, second, path))
                else:
                    self.upstream[second][first] = self.downstream[first][second] = None

    def _link_groups(self) -> None:
        """An edge to a group goes to its first tasks, and an edge from it comes from its last."""
        firsts = {group: _ends(members, self.upstream) for group, members in self.members.items()}
        lasts = {group: _ends(members, self.downstream) for group, members in self.members.items()}
        for before, after, path in list(self._group_links):
            self._link(lasts.get(before, [before]), firsts.get(after, [after]), path)

    def _link_teardowns(self, spec: DagSpec) -> None:
        """A teardown that names no work to wait for waits for all that follows its setups."""
        cleanups = {task.name for task in spec.tasks if task.final or task.teardown_for}
        for index, task in enumerate(spec.tasks):
            setups = [name for name in task.teardown_for if name in self.upstream]
            if setups and self.upstream[task.name].keys() <= set(setups):
                work = reachable(setups, self.downstream) - reachable([task.name], self.downstream) - cleanups
                if task.group:
                    work &= set(self.members.get(task.group, ()))
                self._link(sorted(work), [task.name], ("spec", "tasks", index, "teardownFor"))


def _names(link: str | list[str]) -> list[str]:
    return [link] if isinstance(link, str) else link


def _ends(members: list[str], edges: Edges) -> list[str]:
    inside = set(members)
    return [name for name in members if inside.isdisjoint(edges[name])]


def tasks_named(groups: Mapping[str, Iterable[str]], names: Iterable[str]) -> list[str]:
    """Each group's name stands for its members."""
    return [member for name in names for member in groups.get(name, [name])]
