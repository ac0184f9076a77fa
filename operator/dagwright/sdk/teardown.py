"""`with` on a setup or a teardown, which puts the tasks of its block between the two."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.relations import Node, chain_linear

if TYPE_CHECKING:
    from dagwright.sdk.operators.base import BaseOperator


class TeardownBlock:
    """An open `with` block. Closing it puts the tasks declared in it after the setups and before the teardowns."""

    def __init__(self, task: BaseOperator) -> None:
        if not (task.is_setup or task.is_teardown):
            raise DeclarationError(f"`with` needs a setup or a teardown. Call as_teardown() on {task.task_id} first")
        self._dag = task.dag
        self._setups = [task] if task.is_setup else [up for up in task.upstream_list if up.is_setup]
        self._teardowns = [task] if task.is_teardown else [down for down in task.downstream_list if down.is_teardown]
        self._earlier = len(self._dag.task_dict)
        self._added: list[BaseOperator] = []

    def add_task(self, task: Node) -> None:
        """Adds a task that was declared before the block."""
        self._added += task.roots

    def close(self) -> None:
        inside = {task.task_id: task for task in (*self._added, *self._dag.tasks[self._earlier :])}
        first = [task for task in inside.values() if inside.keys().isdisjoint(task.upstream_task_ids)]
        last = [task for task in inside.values() if inside.keys().isdisjoint(task.downstream_task_ids)]
        chain_linear(self._setups, first)
        chain_linear(last, self._teardowns)
