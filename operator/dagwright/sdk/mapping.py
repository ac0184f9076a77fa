"""What `.expand()` and `.expand_kwargs()` go through, and how an instance finds its own values.

Values that a manifest keeps exactly travel in it. For all others the manifest lists positions, and the pod looks the
value up in its own copy of the declaration.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.fields import filled, is_template, producers
from dagwright.sdk.references import Reference, member
from dagwright.sdk.results import Derived, items_of

if TYPE_CHECKING:
    from dagwright.sdk.groups import TaskGroup
    from dagwright.sdk.operators.base import BaseOperator


def _survives_a_manifest(value: Any) -> bool:
    """The API server sorts keys, drops nulls, turns 1.0 into 1 and rounds large integers."""
    if type(value) is list:
        return all(map(_survives_a_manifest, value))
    if type(value) is dict:
        keys = list(value)
        plain = all(type(key) is str for key in keys) and keys == sorted(keys)
        return plain and all(map(_survives_a_manifest, value.values()))
    if type(value) in (int, float):
        return bool(abs(value) < 2**63 and (type(value) is int or not value.is_integer()))
    return type(value) is bool or (type(value) is str and not is_template(value))


class Source:
    """One list to go through: given as it is, as another task's result, or as a template."""

    def __init__(self, name: str, values: Any, prefix: str = "") -> None:
        later = isinstance(values, Reference) or is_template(values)
        if not later and (not isinstance(values, (Mapping, Sequence)) or isinstance(values, (str, bytes))):
            raise DeclarationError(
                f"cannot map {name} over a {type(values).__name__}. Give a list, a dict or another task's result"
            )
        self.values: Reference | str | list[Any] = values if later else list(items_of(values))
        self.by_position = isinstance(values, Derived) or not (later or _survives_a_manifest(self.values))
        self.key = prefix + name
        self.position_key = f"{self.key}.position"

    def positions(self) -> str | list[int]:
        if isinstance(self.values, Derived):
            return f"{{{{ range({self.values.length(None)}) | list }}}}"
        assert isinstance(self.values, list)
        return list(range(len(self.values)))

    def look_up(self, context: Mapping[str, Any]) -> Any:
        """The value at the position that the running instance was given."""
        position = context["item"][self.position_key]
        if isinstance(self.values, Reference):
            return self.values.resolve(context, None)[position]
        return filled(self.values[position], {}, context, None)


class Expansion:
    """Either named lists, whose every combination is an instance, or one list of keyword arguments."""

    def __init__(self, named: Mapping[str, Any] | None = None, kwargs: Any = None) -> None:
        if not named and kwargs is None:
            raise DeclarationError("expand() needs at least one argument, with the list to go through")
        lists = named or {}
        # The last list varies fastest, and the API server sorts a manifest's keys. Numbers keep their order.
        numbered = list(lists) != sorted(lists)
        self.named = {
            name: Source(name, values, f"{number:02}_" if numbered else "")
            for number, (name, values) in enumerate(lists.items(), start=1)
        }
        self.kwargs = None if kwargs is None else Source("kwargs", kwargs)
        if isinstance(kwargs, list) and not all(isinstance(entry, (Mapping, Reference)) for entry in kwargs):
            raise DeclarationError("expand_kwargs() needs a list of dicts. Use expand(name=[...]) for a list of values")

    @property
    def producers(self) -> list[BaseOperator]:
        return producers([source.values for source in (*self.named.values(), self.kwargs) if source])

    @property
    def names(self) -> set[str]:
        """The arguments that are mapped, as far as that is known before the run."""
        listed = self.kwargs.values if self.kwargs and isinstance(self.kwargs.values, list) else ()
        return {*self.named, *(name for item in listed if isinstance(item, Mapping) for name in item)}

    def check_against(self, fixed: Mapping[str, Any]) -> None:
        for name in self.named:
            if name in fixed:
                raise DeclarationError(f"{name} is given to both partial() and expand(). Remove one of them")

    def values(self, context: Mapping[str, Any]) -> dict[str, Any]:
        """The running instance's keyword arguments."""
        item = context["item"]
        if self.kwargs:
            return dict(self.kwargs.look_up(context) if self.kwargs.position_key in item else item)
        return {
            name: item[source.key] if source.key in item else source.look_up(context)
            for name, source in self.named.items()
        }


class ItemValue(Reference):
    """What an argument of a mapped `@task_group` function holds: the value for one item, or a part of it."""

    def __init__(self, expansion: Expansion, *path: str | int) -> None:
        self._expansion = expansion
        self._path = path

    def expression(self, scope: TaskGroup | None) -> str:
        source = self._expansion.kwargs or self._expansion.named[str(self._path[0])]
        if scope is not None and source.by_position:
            raise DeclarationError(
                f"only Python tasks can read {self._path[0]}, as its values are not plain JSON. "
                "Map over text or numbers, or pass it through a @task"
            )
        expression = "item"
        for key in self._path if self._expansion.kwargs else (source.key, *self._path[1:]):
            expression = member(expression, key)
        return expression

    def resolve(self, context: Mapping[str, Any], scope: TaskGroup | None) -> Any:
        value: Any = self._expansion.values(context)
        for key in self._path:
            value = value[key]
        return value

    def __getitem__(self, key: str | int) -> ItemValue:
        return ItemValue(self._expansion, *self._path, key)

    __iter__ = None
