"""References to values that exist only at run time, such as a param or another task's result.

Each can be written as a template, for the operator to render, or be resolved in a pod. Both give the same value.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dagwright.sdk.declaring import open_groups

if TYPE_CHECKING:
    from dagwright.sdk.groups import TaskGroup
    from dagwright.sdk.operators.base import BaseOperator


class Reference:
    """A value that exists only at run time. In each method, `group` is the reading task's mapped group, if any."""

    @property
    def producers(self) -> list[BaseOperator]:
        """The tasks that must have run for the value to exist."""
        return []

    def expression(self, group: TaskGroup | None) -> str:
        """A Jinja expression that gives the value."""
        raise NotImplementedError

    def resolve(self, context: Mapping[str, Any], group: TaskGroup | None) -> Any:
        """The value itself, in a running task."""
        raise NotImplementedError

    def template(self, group: TaskGroup | None) -> str:
        return f"{{{{ {self.expression(group)} }}}}"

    def __str__(self) -> str:
        return self.template(open_groups[-1].mapped_group if open_groups else None)


def as_constant(value: Any) -> str:
    """JSON data as a constant in a template. Text gets double quotes, which read better inside YAML's single ones."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def member(expression: str, key: str | int) -> str:
    """The expression for an entry of a list or an object. In Jinja a dot would find a dict's methods first."""
    dotted = isinstance(key, str) and key.isidentifier() and not key.startswith("_") and not hasattr(dict, key)
    return f"{expression}.{key}" if dotted else f"{expression}[{as_constant(key)}]"


class ParamValue(Reference):
    """What an argument of a `@dag` function holds: the value that the run gives that param."""

    def __init__(self, name: str) -> None:
        self.name = name

    def expression(self, group: TaskGroup | None) -> str:
        return member("params", self.name)

    def resolve(self, context: Mapping[str, Any], group: TaskGroup | None) -> Any:
        return context["params"][self.name]


class Verbatim(Reference):
    """A value that is not a template, whatever it looks like."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def expression(self, group: TaskGroup | None) -> str:
        return as_constant(self.value)

    def resolve(self, context: Mapping[str, Any], group: TaskGroup | None) -> Any:
        return self.value


def literal(value: Any) -> Any:
    """Keeps text with `{{` or `{%` in it from being read as a template."""
    return Verbatim(value)
