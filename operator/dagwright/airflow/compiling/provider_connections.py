"""Finds the connections that providers' classes use. Their source does not say: the ids are in `*conn_id` arguments."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dagwright.airflow.helpers import import_string
from dagwright.airflow.imports import is_module, unsupported
from dagwright.airflow.providers import is_provider_code
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.references import Reference

# How far an id may be from the operator. Cosmos has one in `profile_config.profile_mapping.conn_id`.
_DEPTH = 4


def is_id(name: object) -> bool:
    return isinstance(name, str) and name.lower().endswith("conn_id")


def is_from_provider(cls: type) -> bool:
    """Whether the class is a provider's, or derives from one."""
    return any(is_provider_code(base.__module__) for base in cls.__mro__)


def provider_class(path: str) -> type | None:
    """The provider's class that a file imports by this path. An import inside a task's function is made now."""
    if not path.startswith("airflow.") or unsupported(path) or is_module(path):
        return None
    try:
        found = import_string(path)
    except ImportError:
        return None
    return found if isinstance(found, type) and is_from_provider(found) else None


@functools.cache
def default_ids(cls: type) -> dict[str, str]:
    """Each argument of the class that has a connection by default, with that connection."""
    found: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if inspect.isfunction(constructor := vars(base).get("__init__")):
            parameters = inspect.signature(constructor).parameters.values()
            found |= {each.name: each.default for each in parameters if is_id(each.name)}
    if (name := getattr(cls, "conn_name_attr", None)) and not isinstance(found.get(name), str):
        found[name] = getattr(cls, "default_conn_name", None)
    return {name: value for name, value in found.items() if isinstance(value, str)}


def ids_of_call(cls: type, call: ast.Call) -> list[ast.expr]:
    """The expressions for the connections of the object that this call builds."""
    first = getattr(cls, "conn_name_attr", "")
    parameters = list(inspect.signature(cls).parameters.values())
    names = [first if each.kind is each.VAR_POSITIONAL else each.name for each in parameters]
    given = {**dict(zip(names, call.args)), **{keyword.arg or "": keyword.value for keyword in call.keywords}}
    given = {name: value for name, value in given.items() if is_id(name)}
    # A hook takes one connection, under any of its names.
    defaults = {} if first and given else default_ids(cls)
    return [*given.values(), *(ast.Constant(value) for name, value in defaults.items() if name not in given)]


def held_ids(values: Iterable[Any], depth: int = _DEPTH) -> Iterator[tuple[type, Any]]:
    """The ids in the providers' objects among these values, such as hooks and notifiers, each with that one's class."""
    for value in values if depth else ():
        if isinstance(value, (list, tuple, Mapping)):
            yield from held_ids(value.values() if isinstance(value, Mapping) else value, depth - 1)
        elif isinstance(value, functools.partial):
            yield from held_ids([*value.args, *value.keywords.values()], depth - 1)
        elif inspect.ismethod(value):
            yield from held_ids([value.__self__], depth)
        elif is_from_provider(type(value)) and not isinstance(value, (BaseOperator, Reference)):
            attributes = getattr(value, "__dict__", {})
            yield from ((type(value), each) for name, each in attributes.items() if is_id(name))
            yield from held_ids(attributes.values(), depth - 1)
