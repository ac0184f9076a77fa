"""Where a run stands, and what may happen next.

States only move forward here, which keeps the work for each change proportional to what it affects. To take a state
back, change the instances and build a new `Progress` from them.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from dagwright.core import transitions
from dagwright.core import trigger_rules as rules
from dagwright.core.plan import Expansion, Plan
from dagwright.core.records import UNMAPPED, Instance, Stop
from dagwright.resources.status import FAILURES, SETTLED, State
from dagwright.resources.task import TriggerRule

ALL_DOWNSTREAM = "*"


@dataclass(slots=True)
class _Node:
    """One task of the run. "Outer" tasks are those that are not in its mapped group."""

    place: int
    instances: dict[int, Instance] = field(default_factory=dict)
    states: Counter[State] = field(default_factory=Counter)
    unsettled: int = 0
    outer_states: set[State] = field(default_factory=set)
    outer_unsettled: int = 0
    outer_guards: int = 0
    inner_deciders: list[str] = field(default_factory=list)
    inner_guards: list[str] = field(default_factory=list)
    inner_dependents: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Window:
    """Which items of a group, or of a task without a pod, may move under its `maxParallel`."""

    size: int
    unsettled: Counter[int]
    open: set[int]
    closed: deque[int]


class Progress:
    def __init__(self, plan: Plan, instances: Iterable[Instance]) -> None:
        self.plan = plan
        self.in_state: dict[State, dict[Instance, None]] = {state: {} for state in State}
        self.on_move: Callable[[Instance], None] = lambda _: None
        self._nodes = {name: _Node(place) for place, name in enumerate(plan.tasks)}
        self._failed: dict[str, Instance] = {}
        self._fatal: tuple[object, set[str]] = (None, set())
        self._skipped_by: dict[tuple[str, int], str] = {}
        self._windows: dict[Expansion, _Window] = {}
        self._decided: set[Expansion] = set()
        self._unsettled = self._unsettled_work = self._failed_leaves = 0
        self._todo: deque[tuple[str, int | None]] = deque((name, None) for name in plan.tasks)
        for instance in instances:
            self._add(instance)
        for name in plan.tasks:
            self._connect(name)
        for expansion in set(plan.expansions.values()):
            self._make_window(expansion)

    def instances(self, task: str) -> dict[int, Instance]:
        return self._nodes[task].instances

    def __iter__(self) -> Iterator[Instance]:
        return (instance for node in self._nodes.values() for instance in node.instances.values())

    def __len__(self) -> int:
        return sum(map(len, self.in_state.values()))

    def get(self, task: str, map_index: int) -> Instance | None:
        node = self._nodes.get(task)
        return node.instances.get(map_index) if node else None

    def state(self, task: str, map_index: int | None = None) -> State:
        node = self._nodes[task]
        if instance := node.instances.get(UNMAPPED if map_index is None else map_index):
            return instance.state
        return rules.summary(self.states_of(task))

    def states_of(self, task: str) -> set[State]:
        return set(+self._nodes[task].states)

    def is_settled(self, task: str) -> bool:
        return not self._nodes[task].unsettled

    @property
    def finished(self) -> bool:
        return not self._unsettled

    @property
    def is_decided(self) -> bool:
        """Whether `decide_next` has nothing left to look at."""
        return not self._todo

    @property
    def counts(self) -> dict[str, int]:
        return {state.value: len(instances) for state, instances in self.in_state.items() if instances}

    def counts_of(self, task: str) -> dict[str, int]:
        return {state.value: count for state, count in self._nodes[task].states.items() if count}

    def has_failed(self) -> bool:
        return self._failed_leaves > 0

    def failed_tasks(self) -> list[str]:
        return sorted(self._failed, key=lambda name: self._nodes[name].place)

    def first_failure(self, task: str) -> Instance | None:
        """The task's failed instance with the lowest index."""
        return self._failed.get(task)

    def fatal_tasks(self) -> set[str]:
        """The failed leaves, and the tasks whose failure has reached one. The run tolerates any other failure."""
        failures = len(self._failed), len(self.in_state[State.UPSTREAM_FAILED])
        if self._fatal[0] != failures:
            found, todo = set[str](), list(self.plan.leaves)
            while todo:
                if (name := todo.pop()) not in found and (states := self.states_of(name) & FAILURES):
                    found.add(name)
                    if State.UPSTREAM_FAILED in states:
                        todo += [*self.plan.deciders[name], *self.plan.guards[name]]
            self._fatal = failures, found
        return self._fatal[1]

    def move(self, instance: Instance, state: State, reason: str = "", message: str = "") -> None:
        """Gives an unsettled instance another state."""
        node = self._nodes[instance.task]
        self._count(instance, -1)
        transitions.move(instance, state, reason, message)
        self._count(instance, +1)
        if state in SETTLED:
            self._note_skips(instance)
            self._tell_downstream(instance, node)
        self.on_move(instance)

    def expand(self, expansion: Expansion, items: dict[str, dict[int, Instance]]) -> None:
        """Replaces each member's placeholder with its instances, which all have that placeholder's state."""
        for name, instances in items.items():
            node = self._nodes[name]
            placeholder = node.instances[UNMAPPED]
            self._tally(name, placeholder.state, len(instances) - 1)
            del self.in_state[placeholder.state][placeholder]
            self.in_state[placeholder.state].update(dict.fromkeys(instances.values()))
            node.instances = instances
            self._todo.append((name, None))
        self._make_window(expansion)

    def reconsider_expansions(self) -> None:
        """Has `decide_next` look again at those that it gave out and that have no items yet."""
        self._todo.extend(
            (name, None) for name, expansion in self.plan.expansions.items() if expansion in self._decided
        )
        self._decided.clear()

    def abandon(self, expansion: Expansion, state: State, reason: str, message: str) -> None:
        """Settles an expansion that gets no items."""
        for name in expansion.members:
            if (placeholder := self._nodes[name].instances[UNMAPPED]).state not in SETTLED:
                self.move(placeholder, state, reason, message)

    def decide_next(self) -> Instance | Expansion | None:
        """Looks at one instance that may be able to move, and settles it if it will never run.

        Gives the instance if it is now queued, or its expansion if that needs its items.
        """
        name, index = self._todo.popleft()
        instances, expansion = self._nodes[name].instances, self.plan.expansions.get(name)
        if expansion and UNMAPPED in instances:
            return None if expansion in self._decided else self._decide_expansion(expansion)
        window = self._windows.get(expansion) if expansion else None
        if expansion and index in (None, UNMAPPED):
            indexes = sorted(window.open) if window else instances
            self._todo.extendleft([(name, i) for i in indexes if instances[i].state is State.PENDING][::-1])
            return None
        instance = instances[UNMAPPED if index is None else index]
        if instance.state is not State.PENDING or (window and instance.map_index not in window.open):
            return None
        verdict, reason, message = self._verdict(instance)
        if verdict is not rules.WAIT:
            self.move(instance, verdict, reason, message)
        return instance if verdict is rules.RUN else None

    def _decide_expansion(self, expansion: Expansion) -> Expansion | None:
        verdicts = []
        for name in expansion.roots:
            root = self._nodes[name].instances[UNMAPPED]
            verdicts.append((root.state, "", "") if root.state in SETTLED else self._verdict(root))
            if verdicts[-1][0] is rules.WAIT:
                return None
        self._decided.add(expansion)
        if any(verdict[0] is rules.RUN for verdict in verdicts):
            return expansion
        state, reason, message = max(verdicts, key=lambda verdict: verdict[0] in FAILURES)
        self.abandon(expansion, rules.BLOCKED if state in FAILURES else rules.SKIP, reason, message)
        return None

    def _verdict(self, instance: Instance) -> tuple[State, str, str]:
        name, index = instance.key
        node, task = self._nodes[name], self.plan.tasks[name]
        if task.final and self._unsettled_work:
            return rules.WAIT, "", ""
        if node.outer_guards or any(self.state(guard, index) not in SETTLED for guard in node.inner_guards):
            return rules.WAIT, "", ""
        if chooser := self._skipped_by.get((name, index)) or self._skipped_by.get((name, UNMAPPED)):
            reason = "ShortCircuited" if self.plan.tasks[chooser].short_circuit else "NotChosen"
            return rules.SKIP, reason, f"Skipped by {chooser}"
        inner = {self.state(other, index) for other in node.inner_deciders}
        done = not node.outer_unsettled and inner <= SETTLED
        if task.teardown_for:
            verdict = rules.teardown_verdict(self._states_for(instance, task.teardown_for) if done else set(), done)
            why = "SetupDidNotSucceed", "None of its setups succeeded"
        else:
            verdict = rules.verdict(task.trigger_rule, node.outer_states | (inner & SETTLED), done)
            why = "TriggerRule", f"The upstream tasks do not meet {task.trigger_rule}"
            if verdict is rules.RUN and (setups := self.plan.teardown_scopes.needed.get(name)):
                verdict = rules.verdict(TriggerRule.NONE_FAILED, self._states_for(instance, setups), True)
                why = "SetupDidNotSucceed", "One of its setups failed"
        return (verdict, *why) if verdict in SETTLED else (verdict, "", "")

    def _states_for(self, instance: Instance, setups: Iterable[str]) -> set[State]:
        states: set[State] = set()
        for setup in setups:
            if self.plan.together(setup, instance.task):
                states.add(self.state(setup, instance.map_index))
            else:
                states |= self.states_of(setup)
        return states

    def _add(self, instance: Instance) -> None:
        self._nodes[instance.task].instances[instance.map_index] = instance
        self._count(instance, +1)
        self._note_skips(instance)

    def _count(self, instance: Instance, step: int) -> None:
        if step > 0:
            self.in_state[instance.state][instance] = None
            if instance.state is State.FAILED:
                first = self._failed.get(instance.task, instance)
                self._failed[instance.task] = first if first.map_index < instance.map_index else instance
        else:
            del self.in_state[instance.state][instance]
        if instance.reason == Stop.FAIL_FAST:  # Skipped, perhaps, but its work is not done.
            self._failed_leaves += step
        self._tally(instance.task, instance.state, step)

    def _tally(self, task: str, state: State, step: int) -> None:
        node = self._nodes[task]
        node.states[state] += step
        if state not in SETTLED:
            node.unsettled += step
            self._unsettled += step
            self._unsettled_work += 0 if self.plan.tasks[task].final else step
        elif state in FAILURES:
            self._failed_leaves += step if task in self.plan.leaves else 0

    def _connect(self, name: str) -> None:
        node, plan = self._nodes[name], self.plan
        for other in plan.deciders[name]:
            above = self._nodes[other]
            if plan.together(name, other):
                node.inner_deciders.append(other)
                above.inner_dependents.append(name)
            else:
                node.outer_unsettled += bool(above.unsettled)
                if above.unsettled < len(above.instances):
                    node.outer_states.update(state for state in SETTLED if above.states[state])
        for other in plan.guards[name]:
            if plan.together(name, other):
                node.inner_guards.append(other)
                self._nodes[other].inner_dependents.append(name)
            else:
                node.outer_guards += bool(self._nodes[other].unsettled)

    def _note_skips(self, chooser: Instance) -> None:
        if chooser.skips:
            names: Iterable[str] = chooser.skips
            if ALL_DOWNSTREAM in chooser.skips:
                expansion = self.plan.expansions.get(chooser.task)
                reached = self.plan.lineage.reached
                names = reached([chooser.task], expansion.members) if expansion else self.plan.descendants(chooser.task)
            for name in names:
                if name in self._nodes and self.plan.can_skip(chooser.task, name):
                    self._skipped_by.setdefault((name, chooser.map_index), chooser.task)
                    self._todo.append((name, None if chooser.map_index == UNMAPPED else chooser.map_index))

    def _tell_downstream(self, instance: Instance, node: _Node) -> None:
        name, index = instance.key
        self._todo.extend((other, index) for other in node.inner_dependents)
        # A mapped task's other instances would tell the outer tasks nothing new.
        if node.states[instance.state] == 1 or not node.unsettled:
            for other in self.plan.dependents[name]:
                below = self._nodes[other]
                if not self.plan.together(name, other):
                    below.outer_unsettled -= not node.unsettled
                    if instance.state not in below.outer_states or not below.outer_unsettled:
                        below.outer_states.add(instance.state)
                        self._todo.append((other, None))
        for other in () if node.unsettled else self.plan.guarded[name]:
            if not self.plan.together(name, other):
                self._nodes[other].outer_guards -= 1
                if not self._nodes[other].outer_guards:
                    self._todo.append((other, None))
        if (expansion := self.plan.expansions.get(name)) and (window := self._windows.get(expansion)):
            window.unsettled[index] -= 1
            if not window.unsettled[index]:
                window.open.discard(index)
                self._open_items(expansion)
        if not self._unsettled_work and not self.plan.tasks[name].final:
            self._todo.extend((final, None) for final in self.plan.finals)

    def _make_window(self, expansion: Expansion) -> None:
        if expansion.window and UNMAPPED not in self._nodes[expansion.members[0]].instances:
            unsettled = [
                i for name in expansion.members for i in self.instances(name).values() if i.state not in SETTLED
            ]
            counts = Counter(instance.map_index for instance in unsettled)
            moving = {instance.map_index for instance in unsettled if instance.state is not State.PENDING}
            self._windows[expansion] = _Window(expansion.window, counts, moving, deque(sorted(counts.keys() - moving)))
            self._open_items(expansion)

    def _open_items(self, expansion: Expansion) -> None:
        window = self._windows[expansion]
        while window.closed and len(window.open) < window.size:
            if window.unsettled[index := window.closed.popleft()]:
                window.open.add(index)
                self._todo.extend((name, index) for name in expansion.members)
