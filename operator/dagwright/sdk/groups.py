"""Groups of tasks. A plain group only prefixes ids and stands for its tasks; a mapped one is also in the manifest."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, overload

from dagwright.sdk.declaring import DeclarationError, caller, check_id, current_dag, open_groups
from dagwright.sdk.mapping import Expansion, ItemValue
from dagwright.sdk.relations import Node

if TYPE_CHECKING:
    from dagwright.sdk.dags import DAG
    from dagwright.sdk.operators.base import BaseOperator


def current_group(dag: DAG | None) -> TaskGroup | None:
    """The innermost open group, unless it belongs to another DAG."""
    return open_groups[-1] if open_groups and dag in (None, open_groups[-1].dag) else None


def unused_id(name: str, dag: DAG | None, group: TaskGroup | None) -> str:
    """`load`, then `load__1`, `load__2` and so on, for a function that is called more than once."""
    prefix = group.child_id("") if group else ""
    if dag is None or not dag.has_id(prefix + name):
        return name
    stem, separator, number = name.rpartition("__")
    stem = stem if separator and number.isdigit() else name
    count = dag.repeats.get(prefix + stem, 0) + 1
    while dag.has_id(f"{prefix}{stem}__{count}"):
        count += 1
    dag.repeats[prefix + stem] = count
    return f"{stem}__{count}"


class RootGroup:
    """What `dag.task_group` returns: the tasks and groups at the DAG's top level."""

    group_id = None

    def __init__(self, dag: DAG) -> None:
        self._dag = dag

    @property
    def children(self) -> dict[str, BaseOperator | TaskGroup]:
        tasks = {name: task for name, task in self._dag.task_dict.items() if not task.task_group}
        return {
            **tasks,
            **{name: group for name, group in self.get_task_group_dict().items() if not group.parent_group},
        }

    def get_child_by_label(self, label: str) -> BaseOperator | TaskGroup:
        return self.children[label]

    def get_task_group_dict(self) -> dict[str, TaskGroup]:
        return self._dag.task_group_dict

    def __iter__(self) -> Iterator[BaseOperator]:
        return iter(self._dag.tasks)


class TaskGroup(Node):
    def __init__(
        self,
        group_id: str,
        prefix_group_id: bool = True,
        parent_group: TaskGroup | None = None,
        dag: DAG | None = None,
        default_args: Mapping[str, Any] | None = None,
        add_suffix_on_collision: bool = False,
        max_parallel: int | None = None,
        tooltip: str = "",
        doc_md: str | None = None,
        ui_color: str = "",
        ui_fgcolor: str = "",
        group_display_name: str = "",
    ) -> None:
        dag = dag or (parent_group.dag if parent_group else current_dag())
        self.parent_group: TaskGroup | None = parent_group or current_group(dag)
        if self.parent_group:
            dag = self.parent_group.dag
        if dag is None:
            raise DeclarationError(f"the group {group_id} has no DAG. Declare it inside `with DAG(...):`, or give dag=")
        self.dag: DAG = dag
        name = check_id("group_id", group_id)
        name = unused_id(name, dag, self.parent_group) if add_suffix_on_collision else name
        self.label = group_display_name or name
        self.group_id: str = self.parent_group.child_id(name) if self.parent_group else name
        if dag.has_id(self.group_id):
            raise DeclarationError(f'the id "{self.group_id}" was already used. Give another group_id')
        self.prefix_group_id = prefix_group_id
        inherited = self.parent_group.default_args if self.parent_group else {}
        self.default_args: dict[str, Any] = {**inherited, **(default_args or {})}
        self.max_parallel = max_parallel
        self.tooltip = tooltip
        self.expansion: Expansion | None = None
        self.origin = caller(self)
        self.children: dict[str, BaseOperator | TaskGroup] = {}
        self._before: list[BaseOperator] = []
        # What the group as a whole has been joined to. DAG factories read these.
        self.upstream_group_ids: set[str] = set()
        self.downstream_group_ids: set[str] = set()
        self.upstream_task_ids: set[str] = set()
        self.downstream_task_ids: set[str] = set()
        dag.task_group_dict[self.group_id] = self
        if self.parent_group:
            self.parent_group.children[self.group_id] = self

    def child_id(self, label: str) -> str:
        return f"{self.group_id}.{label}" if self.prefix_group_id else label

    def get_child_by_label(self, label: str) -> BaseOperator | TaskGroup:
        return self.children[self.child_id(label)]

    @property
    def dag_id(self) -> str:
        return self.dag.dag_id

    @property
    def node_id(self) -> str:
        return self.group_id

    @property
    def task_group(self) -> TaskGroup | None:
        return self.parent_group

    def has_task(self, task: BaseOperator) -> bool:
        return any(each.task_id == task.task_id for each in self)

    def iter_tasks(self) -> Iterator[BaseOperator]:
        return iter(self)

    @property
    def mapped_group(self) -> TaskGroup | None:
        """This group or the one around it that is mapped."""
        return self if self.expansion else self.parent_group.mapped_group if self.parent_group else None

    def __iter__(self) -> Iterator[BaseOperator]:
        for child in self.children.values():
            yield from child if isinstance(child, TaskGroup) else [child]

    @property
    def roots(self) -> list[BaseOperator]:
        inside = {task.task_id for task in self}
        return [task for task in self if inside.isdisjoint(task.upstream_task_ids)]

    @property
    def leaves(self) -> list[BaseOperator]:
        """The tasks that the group's successors wait for: not its teardowns, and if it is empty its predecessors."""
        work = {task.task_id: task for task in self if not task.is_teardown}
        last = [task for task in work.values() if work.keys().isdisjoint(task.downstream_task_ids)]
        return [task for task in last if not task.is_setup] or last or list(self) or self._before

    def get_roots(self) -> list[BaseOperator]:
        return self.roots

    def get_leaves(self) -> list[BaseOperator]:
        return self.leaves

    def _placed_after(self, tasks: list[BaseOperator]) -> None:
        self._before += tasks

    def _joined_to(self, others: list[Node], upstream: bool) -> None:
        groups = self.upstream_group_ids if upstream else self.downstream_group_ids
        tasks = self.upstream_task_ids if upstream else self.downstream_task_ids
        for other in others:
            if isinstance(other, TaskGroup):
                groups.add(other.group_id)
            else:
                tasks.update(task.task_id for task in (other.leaves if upstream else other.roots))

    def __enter__(self) -> TaskGroup:
        open_groups.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        open_groups.pop()

    def __repr__(self) -> str:
        return f"<TaskGroup: {self.group_id}>"


class GroupFunction:
    """A `@task_group` function. Calling it declares the group, and gives what it returns or else the group."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], fixed: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self._options = options
        self._fixed = fixed

    def override(self, **options: Any) -> GroupFunction:
        return GroupFunction(self.function, {**self._options, **options}, self._fixed)

    def partial(self, **kwargs: Any) -> GroupFunction:
        return GroupFunction(self.function, self._options, {**self._fixed, **kwargs})

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._declare(None, args, kwargs)

    def expand(self, **lists: Any) -> Any:
        """Runs the group's tasks once for each item, independently of the other items."""
        expansion = Expansion(named=lists)
        expansion.check_against(self._fixed)
        return self._declare(expansion, (), {name: ItemValue(expansion, name) for name in lists})

    def expand_kwargs(self, kwargs: Any) -> Any:
        from inspect import signature

        expansion = Expansion(kwargs=kwargs)
        parameters = signature(self.function).parameters.values()
        names = [p.name for p in parameters if p.name not in self._fixed and p.kind != p.VAR_KEYWORD]
        return self._declare(expansion, (), {name: ItemValue(expansion, name) for name in names})

    def _declare(self, expansion: Expansion | None, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        with TaskGroup(
            **{"group_id": self.function.__name__, "add_suffix_on_collision": True, **self._options}
        ) as group:
            if expansion and group.mapped_group:
                raise DeclarationError("a mapped group cannot be inside another. Expand one group over both lists")
            group.expansion = expansion
            returned = self.function(*args, **{**self._fixed, **kwargs})
        if expansion:
            group.set_upstream(expansion.producers)
        return group if returned is None else returned


@overload
def task_group(group_id: Callable[..., Any], /) -> GroupFunction: ...
@overload
def task_group(group_id: str | None = None, **options: Any) -> Callable[[Callable[..., Any]], GroupFunction]: ...
def task_group(group_id: Any = None, **options: Any) -> Any:
    """Makes a function declare a `TaskGroup`, which takes the options."""
    if callable(group_id):
        return GroupFunction(group_id, options, {})
    return lambda function: GroupFunction(function, {"group_id": group_id or function.__name__, **options}, {})
