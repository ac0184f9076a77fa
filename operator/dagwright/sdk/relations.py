"""Putting tasks in order. Whatever is joined, groups and labels included, the result is edges between tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar, Union

from dagwright.sdk.declaring import DeclarationError

if TYPE_CHECKING:
    from dagwright.sdk.operators.base import BaseOperator

Nodes = Union["Node", Sequence["Node"]]
_Other = TypeVar("_Other", bound=Nodes)
_Self = TypeVar("_Self", bound="Node")


class Node:
    """What `>>` and `<<` join: a task, its result, a group or a label."""

    @property
    def roots(self) -> list[BaseOperator]:
        """The tasks that wait for what comes before."""
        raise NotImplementedError

    @property
    def leaves(self) -> list[BaseOperator]:
        """The tasks that what comes after waits for."""
        raise NotImplementedError

    def _placed_after(self, tasks: list[BaseOperator]) -> None:
        """Called when the node is put after these tasks, so that a node without tasks can link them to what follows."""

    def _placed_before(self, tasks: list[BaseOperator]) -> None:
        """Called when the node is put before these tasks."""

    def _joined_to(self, others: list[Node], upstream: bool) -> None:
        """Called with the nodes themselves, and whether those come before this one."""

    def set_downstream(self, task_or_task_list: Nodes, edge_modifier: Label | None = None) -> None:
        _join([self], _nodes(task_or_task_list))

    def set_upstream(self, task_or_task_list: Nodes, edge_modifier: Label | None = None) -> None:
        _join(_nodes(task_or_task_list), [self])

    def __rshift__(self, other: _Other) -> _Other:
        self.set_downstream(other)
        return other

    def __lshift__(self, other: _Other) -> _Other:
        self.set_upstream(other)
        return other

    def __rrshift__(self: _Self, other: Nodes) -> _Self:
        self.set_upstream(other)
        return self

    def __rlshift__(self: _Self, other: Nodes) -> _Self:
        self.set_downstream(other)
        return self


class Label(Node):
    """Names an edge in Airflow's graph view. Here it only joins what is on its two sides."""

    def __init__(self, label: str | None = None) -> None:
        self.label = label
        self._before: list[BaseOperator] = []
        self._after: list[BaseOperator] = []

    @property
    def roots(self) -> list[BaseOperator]:
        return self._after

    @property
    def leaves(self) -> list[BaseOperator]:
        return self._before

    def _placed_after(self, tasks: list[BaseOperator]) -> None:
        self._before += tasks

    def _placed_before(self, tasks: list[BaseOperator]) -> None:
        self._after += tasks


def chain(*tasks: Nodes) -> None:
    """Puts each argument before the next. Two lists in a row are paired up, and so must be equally long."""
    for before, after in zip(tasks, tasks[1:]):
        if isinstance(before, Node) or isinstance(after, Node):
            cross_downstream(before, after)
        elif len(_nodes(before)) != len(_nodes(after)):
            raise DeclarationError(
                f"chain cannot pair a list of {len(before)} with a list of {len(after)}. "
                "Use chain_linear to put each of one before each of the other"
            )
        else:
            for upstream, downstream in zip(before, after):
                cross_downstream(upstream, downstream)


def chain_linear(*elements: Nodes) -> None:
    """Puts everything in each argument before everything in the next."""
    if len(elements) < 2:
        raise DeclarationError("chain_linear needs at least two arguments. Pass a list of them as *elements")
    for before, after in zip(elements, elements[1:]):
        cross_downstream(before, after)


def cross_downstream(from_tasks: Nodes, to_tasks: Nodes) -> None:
    """Puts each of `from_tasks` before each of `to_tasks`."""
    _join(_nodes(from_tasks), _nodes(to_tasks))


def _nodes(given: object) -> list[Node]:
    nodes: list[Any] = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    for node in nodes:
        if not isinstance(node, Node):
            advice = "Call it first, as in load()" if callable(node) else "Use a task, a group, or a flat list of them"
            raise DeclarationError(f"{node!r} cannot be put in order. {advice}")
    return nodes


def _join(upstream: list[Node], downstream: list[Node]) -> None:
    if not (upstream and downstream):
        return
    # Computed once, since a group scans all its tasks for each.
    leaves = [leaf for node in upstream for leaf in node.leaves]
    roots = [root for node in downstream for root in node.roots]
    for leaf in leaves:
        for root in roots:
            leaf.add_edge_to(root)
    for node in upstream:
        node._placed_before(roots)
        node._joined_to(downstream, upstream=False)
    for node in downstream:
        node._placed_after(leaves)
        node._joined_to(upstream, upstream=True)
