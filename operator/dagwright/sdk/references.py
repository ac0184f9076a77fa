"""Values that a DAG file names before they exist.

Each can be spelled as a template, for the fields that the operator renders, and resolved in a pod. Both give the same.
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
    """`scope` is the mapped group that the reading task is in, if any."""

    @property
    def producers(self) -> list[BaseOperator]:
        """The tasks that must have run for the value to exist."""
        return []

    def expression(self, scope: TaskGroup | None) -> str:
        raise NotImplementedError

    def resolve(self, context: Mapping[str, Any], scope: TaskGroup | None) -> Any:
        raise NotImplementedError

    def template(self, scope: TaskGroup | None) -> str:
        return f"{{{{ {self.expression(scope)} }}}}"

    def __str__(self) -> str:
        return self.template(open_groups[-1].mapped_group if open_groups else None)


def spelled(value: Any) -> str:
    """JSON data as a constant in a template. Text gets double quotes, which read better inside YAML's single ones."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def member(expression: str, key: str | int) -> str:
    """The expression for an entry of a list or an object. In Jinja a dot would find a dict's methods first."""
    dotted = isinstance(key, str) and key.isidentifier() and not key.startswith("_") and not hasattr(dict, key)
    return f"{expression}.{key}" if dotted else f"{expression}[{spelled(key)}]"


class ParamValue(Reference):
    """What an argument of a `@dag` function holds: the value that the run gives that param."""

    def __init__(self, name: str) -> None:
        self.name = name

    def expression(self, scope: TaskGroup | None) -> str:
        return member("params", self.name)

    def resolve(self, context: Mapping[str, Any], scope: TaskGroup | None) -> Any:
        return context["params"][self.name]


class Verbatim(Reference):
    """A value that is not a template, whatever it looks like."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def expression(self, scope: TaskGroup | None) -> str:
        return spelled(self.value)

    def resolve(self, context: Mapping[str, Any], scope: TaskGroup | None) -> Any:
        return self.value


def literal(value: Any) -> Any:
    """Keeps text with `{{` or `{%` in it from being read as a template."""
    return Verbatim(value)
