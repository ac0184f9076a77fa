"""A task's result, as a DAG file passes it around. Giving one to another task makes that task wait for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.exceptions import TaskFailure
from dagwright.sdk.references import Reference, as_constant, member
from dagwright.sdk.relations import Node, Nodes

if TYPE_CHECKING:
    from dagwright.sdk.groups import TaskGroup
    from dagwright.sdk.operators.base import BaseOperator
    from dagwright.sdk.teardown import TeardownBlock

RETURN_KEY = "return_value"
_NO_FILL: Any = object()


class Result(Reference, Node):
    """A task's XCom, or something made from XComs."""

    @property
    def roots(self) -> list[BaseOperator]:
        return self.producers

    @property
    def leaves(self) -> list[BaseOperator]:
        return self.producers

    def length(self, group: TaskGroup | None) -> str:
        """The expression for how many items it has."""
        return f"{self.expression(group)} | length"

    def map(self, f: Callable[[Any], Any]) -> Derived:
        """Each item after `f`, which runs in the pod of the task that reads it."""
        return Derived("map", [self], "{}", lambda lists: _Computed(len(lists[0]), lambda index: f(lists[0][index])))

    def zip(self, *others: Result, fillvalue: Any = _NO_FILL) -> Derived:
        """Tuples of items, as many as the shortest has, or with `fillvalue` as many as the longest."""
        pick = min if fillvalue is _NO_FILL else max

        def zipped(lists: list[Sequence[Any]]) -> Sequence[Any]:
            return _Computed(
                pick(map(len, lists)),
                lambda index: tuple(items[index] if index < len(items) else fillvalue for items in lists),
            )

        return Derived("zip", [self, *others], f"[{{}}] | {pick.__name__}", zipped)

    def concat(self, *others: Result) -> Derived:
        """The items of each, one after the other."""
        return Derived("concat", [self, *others], "[{}] | sum", lambda lists: [x for items in lists for x in items])

    def __getitem__(self, key: str | int) -> Result:
        return _Entry(self, key)

    def __iter__(self) -> NoReturn:
        raise DeclarationError(
            "a task's result does not exist while the DAG is declared, so it cannot be looped over or unpacked. "
            'Use result["key"] for a part of it, or .expand() to run a task for each item'
        )


class XComArg(Result):
    """One XCom of a task: what calling a `@task` function gives, and an operator's `output`."""

    def __init__(self, operator: BaseOperator, key: str = RETURN_KEY) -> None:
        self.operator = operator
        self.key = key

    @property
    def producers(self) -> list[BaseOperator]:
        return [self.operator]

    def _is_of_same_item(self, group: TaskGroup | None) -> bool:
        return group is not None and self.operator.mapped_group is group

    def expression(self, group: TaskGroup | None) -> str:
        key = "" if self.key == RETURN_KEY else f", key={as_constant(self.key)}"
        index = ", map_indexes=ti.map_index" if self._is_of_same_item(group) else ""
        return f"ti.xcom_pull({as_constant(self.operator.task_id)}{key}{index})"

    def resolve(self, context: Mapping[str, Any], group: TaskGroup | None) -> Any:
        return self._pull(context["ti"], group, None)

    def _pull(self, ti: Any, group: TaskGroup | None, default: Any) -> Any:
        index = ti.map_index if self._is_of_same_item(group) else None
        return ti.result_of(self.operator.task_id, self.key, index, default)

    def __getitem__(self, key: str | int) -> Result:
        if self.key != RETURN_KEY or not isinstance(key, str):
            return _Entry(self, key)
        return XComArg(self.operator, key) if self.operator.multiple_outputs else _KeyOrEntry(self.operator, key)

    def as_setup(self) -> XComArg:
        self.operator.as_setup()
        return self

    def as_teardown(self, *, setups: Nodes = (), on_failure_fail_dagrun: bool | None = None) -> XComArg:
        self.operator.as_teardown(setups=setups, on_failure_fail_dagrun=on_failure_fail_dagrun)
        return self

    def __enter__(self) -> TeardownBlock:
        return self.operator.__enter__()

    def __exit__(self, *error: object) -> None:
        self.operator.__exit__(*error)


class _KeyOrEntry(XComArg):
    """`result["key"]` without `multiple_outputs`: the XCom of that key if one was pushed, else the value's entry."""

    def expression(self, group: TaskGroup | None) -> str:
        pushed = super().expression(group)
        return f"({pushed} if {pushed} is not none else {member(self.operator.output.expression(group), self.key)})"

    def resolve(self, context: Mapping[str, Any], group: TaskGroup | None) -> Any:
        pushed = self._pull(context["ti"], group, self)
        if pushed is not self:
            return pushed
        if getattr(context, "airflow", None) and self.operator.output.resolve(context, group) is None:
            raise TaskFailure(f"{self.operator.task_id} has no XCom {self.key!r}")
        return _Entry(self.operator.output, self.key).resolve(context, group)


class _Entry(Result):
    def __init__(self, whole: Result, key: str | int) -> None:
        self.whole = whole
        self.key = key

    @property
    def producers(self) -> list[BaseOperator]:
        return self.whole.producers

    def expression(self, group: TaskGroup | None) -> str:
        return member(self.whole.expression(group), self.key)

    def resolve(self, context: Mapping[str, Any], group: TaskGroup | None) -> Any:
        whole = self.whole.resolve(context, group)
        try:
            return None if whole is None else whole[self.key]
        except (LookupError, TypeError):
            raise TaskFailure(
                f"the result of {self.producers[0].task_id}, a {type(whole).__name__}, has no entry {self.key!r}"
            ) from None


class Derived(Result):
    """A list that Python code makes from results. A template can tell its length, but not its items."""

    def __init__(
        self, method: str, parts: list[Result], length: str, make: Callable[[list[Sequence[Any]]], Sequence[Any]]
    ) -> None:
        self._method = method
        self._parts = parts
        self._length = length
        self._make = make

    @property
    def producers(self) -> list[BaseOperator]:
        return [task for part in self._parts for task in part.producers]

    def length(self, group: TaskGroup | None) -> str:
        return self._length.format(", ".join(part.length(group) for part in self._parts))

    def expression(self, group: TaskGroup | None) -> str:
        raise DeclarationError(f"only Python tasks can read the result of .{self._method}(). Make the list in a @task")

    def resolve(self, context: Mapping[str, Any], group: TaskGroup | None) -> Any:
        return self._make([items_of(part.resolve(context, group)) for part in self._parts])


def items_of(value: Any) -> Sequence[Any]:
    """The items to map over: a list's elements, or a dict's pairs."""
    return list(value.items()) if isinstance(value, Mapping) else value


class _Computed(Sequence[Any]):
    """A lazy list. An error in computing one item then fails or skips only the instance that reads it."""

    def __init__(self, size: int, item: Callable[[int], Any]) -> None:
        self._indexes = range(size)
        self._item = item

    def __len__(self) -> int:
        return len(self._indexes)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indexes[index]
        return [self._item(each) for each in chosen] if isinstance(chosen, range) else self._item(chosen)
