"""The work between setups and their teardowns.

Edges alone do not order it: a task that keeps its result can stand between a setup and work that runs again.
"""

from collections import defaultdict
from collections.abc import Mapping, Set

from dagwright.core.lineage import Lineage
from dagwright.core.wiring import MOST_EDGES
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.task import Task, TriggerRule

_AFTER_SUCCESS = (
    TriggerRule.ALL_SUCCESS,
    TriggerRule.ONE_SUCCESS,
    TriggerRule.NONE_FAILED,
    TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS,
)


class Scopes:
    def __init__(
        self, tasks: Mapping[str, Task], upstream: Mapping[str, list[str]], lineage: Lineage, implied: Set[str]
    ) -> None:
        """An `implied` teardown names no work, so a task that handles a failure is its work only by accident."""
        self.members = {name: set(task.teardown_for) for name, task in tasks.items() if task.teardown_for}
        """Each teardown's setups and work."""
        self.awaited: dict[str, set[str]] = defaultdict(set)
        """Besides its upstream tasks: for work its setups, and for a teardown its work."""
        self.needed: dict[str, set[str]] = defaultdict(set)
        """Those of the awaited setups that must have succeeded."""
        total = 0
        for teardown, members in self.members.items():
            for setup in tasks[teardown].teardown_for:
                work = lineage.between(setup, teardown)
                if (total := total + len(work)) > MOST_EDGES:
                    message = f"over {MOST_EDGES:,} tasks lie between setups and teardowns, counted for each such pair"
                    raise InvalidError([Problem(("spec", "tasks"), f"{message}. Join setups or teardowns into fewer")])
                members.update(work)
                for task in (tasks[name] for name in work if not tasks[name].teardown_for):
                    if task.trigger_rule is not TriggerRule.ALWAYS:
                        self.awaited[task.name].add(setup)
                        if teardown not in implied or task.trigger_rule in _AFTER_SUCCESS:
                            self.needed[task.name].add(setup)
            self.awaited[teardown] = set(members)
        for indirect in (self.awaited, self.needed):
            for name, others in indirect.items():
                others.difference_update(upstream[name])
