"""The work between setups and their teardowns.

Edges alone do not order it: a task that keeps its result can stand between a setup and work that runs again.
"""

from collections import defaultdict
from collections.abc import Mapping

from dagwright.core.lineage import Lineage
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.task import Task, TriggerRule

_STOPPED_BY_A_FAILURE = TriggerRule.ALL_SUCCESS, TriggerRule.NONE_FAILED, TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS


class TeardownScopes:
    def __init__(
        self, tasks: Mapping[str, Task], upstream: Mapping[str, list[str]], lineage: Lineage, most_pairs: float
    ) -> None:
        self.members = {name: set(task.teardown_for) for name, task in tasks.items() if task.teardown_for}
        """Each teardown's setups and work."""
        self.awaited: dict[str, set[str]] = defaultdict(set)
        """Besides its upstream tasks: for work its setups, and for a teardown its work."""
        self.needed: dict[str, set[str]] = defaultdict(set)
        """Those of the awaited setups whose failure would reach the task through the trigger rules on the way."""
        total = 0
        for teardown, members in self.members.items():
            for setup in tasks[teardown].teardown_for:
                work, stopped = lineage.between(setup, teardown), {setup}
                if (total := total + len(work)) > most_pairs:
                    message = f"over {most_pairs:,} tasks lie between setups and teardowns, counted for each such pair"
                    raise InvalidError([Problem(("spec", "tasks"), f"{message}. Join setups or teardowns into fewer")])
                members.update(work)
                for name in work:
                    task = tasks[name]
                    if task.trigger_rule is not TriggerRule.ALWAYS:
                        self.awaited[name].add(setup)
                    may_stop = task.trigger_rule in _STOPPED_BY_A_FAILURE and not task.teardown_for
                    if may_stop and not stopped.isdisjoint(upstream[name]):
                        stopped.add(name)
                        self.needed[name].add(setup)
            self.awaited[teardown] |= members
        for indirect in (self.awaited, self.needed):
            for name, others in indirect.items():
                others.difference_update(upstream[name])
