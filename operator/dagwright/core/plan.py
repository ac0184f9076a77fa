"""A Dag's spec, checked and arranged so that a run can look up whatever it needs. A plan never changes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dagwright.core.lineage import Lineage
from dagwright.core.merging import merge
from dagwright.core.scopes import Scopes
from dagwright.core.wiring import MOST_EDGES, Wiring, reachable
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.task import Mapped, Task, TaskKind, TaskSettings


@dataclass(frozen=True, eq=False)
class Fan:
    """Tasks that are mapped over the same items: one mapped task, or the tasks of a mapped group."""

    source: Mapped
    members: list[str]
    roots: list[str]
    window: int | None
    """How many items may be on their way at once."""

    @property
    def name(self) -> str:
        return self.source.name


class Plan:
    def __init__(self, spec: DagSpec) -> None:
        self.spec = spec
        self.tasks = {task.name: _with_defaults(task, spec.defaults) for task in spec.tasks}
        wiring = Wiring(spec)
        self.groups = wiring.members
        self.upstream = {name: list(edges) for name, edges in wiring.upstream.items()}
        self.downstream = {name: list(edges) for name, edges in wiring.downstream.items()}
        if wiring.problems:
            raise InvalidError(wiring.problems)
        self._order = _sorted(self.upstream, "these tasks depend on each other in a cycle")
        self.fans = {member: fan for fan in self._find_fans() for member in fan.members}
        if problems := list(self._misuses()):
            raise InvalidError(problems)
        self._check_groups_are_whole()

        self.lineage = Lineage(self._order, self.upstream, self.downstream)
        self.scopes = Scopes(self.tasks, self.upstream, self.lineage)
        self.finals = [name for name, task in self.tasks.items() if task.final]
        self.deciders = {name: self._deciders(task) for name, task in self.tasks.items()}
        """The upstream tasks whose states a task's trigger rule looks at."""
        self.dependents = _inverted(self.deciders)
        self.guards = self._find_guards()
        """The branches, short circuits, setups and work that must be settled before a task is."""
        self.guarded = _inverted(self.guards)
        self.leaves = {name for name in self.tasks if self._is_leaf(name)}
        """The tasks whose failure is the run's."""

    def together(self, first: str, second: str) -> bool:
        """Whether the two are in one mapped group, where an instance depends only on its own item."""
        return first in self.fans and self.fans[first] is self.fans.get(second)

    def can_skip(self, chooser: str, name: str) -> bool:
        """Cleaning up is never skipped by the work, and one item's choice stays within that item."""
        task = self.tasks[name]
        in_reach = chooser not in self.fans or self.together(chooser, name)
        return in_reach and not task.teardown_for and task.final == self.tasks[chooser].final

    def descendants(self, *names: str) -> set[str]:
        return reachable(names, self.downstream)

    def ancestors(self, *names: str) -> set[str]:
        return reachable(names, self.upstream)

    def _find_fans(self) -> Iterator[Fan]:
        for task in self.tasks.values():
            if task.is_mapped:
                # Where there are pods to count, a task that waits for its retry holds no place.
                yield Fan(task, [task.name], [task.name], None if task.kind.needs_pod else task.max_parallel)
        for group in self.spec.groups:
            if group.is_mapped:
                members = self.groups[group.name]
                inside = set(members)
                roots = [name for name in members if inside.isdisjoint(self.upstream[name])]
                yield Fan(group, members, roots, group.max_parallel)

    def _misuses(self) -> Iterator[Problem]:
        for index, task in enumerate(self.spec.tasks):
            for field, message in self._misuses_of(task):
                yield Problem(("spec", "tasks", index, field), message)

    def _misuses_of(self, task: Task) -> Iterator[tuple[str, str]]:
        fan = self.fans.get(task.name)
        if task.is_mapped and fan and fan.name != task.name:
            yield "expand", f'the task is already mapped by its group "{fan.name}"'
        if task.is_mapped and (task.branch or task.short_circuit):
            yield "expand", "a mapped task cannot choose what follows. Put it in a mapped group with those tasks"
        if task.branch and task.short_circuit:
            yield "branch", "set branch or shortCircuit, not both"
        if (task.branch or task.short_circuit) and not task.kind.needs_pod:
            yield task.kind, "this kind of task has no return value to choose by"
        if task.sensor and not (task.kind.needs_pod or task.wait):
            yield "sensor", "this kind of task has nothing to poll"
        if task.max_active and not task.kind.needs_pod:
            yield "maxActive", "it counts pods, and this kind of task has none. Limit the Dag's maxActiveRuns"
        if task.max_parallel and task.group and not (task.kind.needs_pod or task.is_mapped):
            yield "maxParallel", "in a group it counts pods, and this kind of task has none. Set it on the group"
        if task.prestart and task.kind is not TaskKind.PYTHON:
            yield "prestart", "only a python task can be prestarted"
        if task.returns == "lastLine" and task.kind is not TaskKind.SCRIPT:
            yield "returns", "only a script has a last line to return"
        if task.python and task.python.file is not None and task.python.file not in self.spec.files:
            yield "python", f'no file "{task.python.file}" in files'
        if task.final and task.teardown_for:
            yield "finally", "a task is a teardown or runs finally, not both"
        if group := next((name for name in task.teardown_for if name in self.groups), None):
            yield "teardownFor", f'"{group}" is a group. Name its setup tasks'
        if fan and task.final != self.tasks[fan.members[0]].final:
            yield "finally", "either all tasks of a mapped group run finally, or none"
        if not task.final and (final := next((n for n in self.upstream[task.name] if self.tasks[n].final), None)):
            yield "dependsOn", f'"{final}" runs finally, after all other tasks, so this one cannot follow it'

    def _check_groups_are_whole(self) -> None:
        """A mapped group starts as one, so no path may leave it and come back."""
        if all(len(fan.members) == 1 for fan in self.fans.values()):
            return
        unit = {name: self.fans[name].name if name in self.fans else name for name in self.tasks}
        edges: dict[str, list[str]] = {name: [] for name in unit.values()}
        for name, upstream in self.upstream.items():
            edges[unit[name]] += [unit[other] for other in upstream if unit[other] != unit[name]]
        _sorted(edges, "a path leaves a mapped group and comes back to it")

    def _deciders(self, task: Task) -> list[str]:
        upstream = self.upstream[task.name]
        if task.final and "trigger_rule" not in self.tasks[task.name].model_fields_set:
            return [name for name in upstream if self.tasks[name].final]
        return upstream

    def _find_guards(self) -> dict[str, list[str]]:
        # The nearest short circuits are enough, since each of those waits for the ones before it.
        circuits: dict[str, set[str]] = {}
        guards, total = {}, 0
        for name in self._order:
            found: set[str] = set()
            for other in self.upstream[name]:
                if self.tasks[other].short_circuit:
                    found.add(other)
                if other not in found or not self._stands_for_its_guards(other):
                    found |= circuits[other]
            circuits[name] = found
            if (total := total + len(found)) > MOST_EDGES:
                message = (
                    f"over {MOST_EDGES:,} pairs of a task and a short circuit that can skip it. "
                    "Let one short circuit follow the many, and the tasks follow that"
                )
                raise InvalidError([Problem(("spec", "tasks"), message)])
            branches = {other for other in self.upstream[name] if self.tasks[other].branch}
            choosers = {other for other in found | branches if self.can_skip(other, name)}
            guards[name] = sorted(choosers.union(self.scopes.awaited.get(name, ())))
        return guards

    def _stands_for_its_guards(self, name: str) -> bool:
        return name not in self.fans and not self.tasks[name].teardown_for

    def _is_leaf(self, name: str) -> bool:
        task = self.tasks[name]
        if task.teardown_for:
            return task.fails_run
        cleanups = (self.tasks[other].final or self.tasks[other].teardown_for for other in self.downstream[name])
        return task.final or all(cleanups)


def _with_defaults(task: Task, defaults: TaskSettings) -> Task:
    # The API server drops a null, so here too it leaves the setting to the defaults.
    given = {field for field in task.model_fields_set if getattr(task, field) is not None}
    update: dict[str, Any] = {field: getattr(defaults, field) for field in defaults.model_fields_set - given}
    for field in defaults.model_fields_set & given & {"env", "params"}:
        update[field] = getattr(defaults, field) | getattr(task, field)
    if defaults.pod_template and task.pod_template:
        update["pod_template"] = merge(defaults.pod_template, task.pod_template)
    return task.model_copy(update=update) if update else task


def _sorted(upstream: Mapping[str, list[str]], complaint: str) -> list[str]:
    try:
        return list(TopologicalSorter(upstream).static_order())
    except CycleError as error:
        cycle = error.args[1]
        shown = cycle if len(cycle) <= 12 else [*cycle[:6], "...", *cycle[-5:]]
        raise InvalidError([Problem(("spec", "tasks"), f"{complaint}: {' -> '.join(shown)}")]) from None


def _inverted(edges: Mapping[str, list[str]]) -> dict[str, list[str]]:
    inverted: dict[str, list[str]] = {name: [] for name in edges}
    for name, others in edges.items():
        for other in others:
            inverted[other].append(name)
    return inverted
