"""Every operation of the API: each model in this package that has a path."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from dagwright import api
from dagwright.api.operation import Operation

_TOPICS = [f"{api.__name__}.{module.name}" for module in iter_modules(api.__path__)]

OPERATIONS: list[type[Operation[Any]]] = [
    member
    for topic in _TOPICS
    if topic not in (__name__, f"{api.__name__}.openapi")
    for member in vars(import_module(topic)).values()
    if isinstance(member, type)
    and issubclass(member, Operation)
    and member.__module__ == topic
    and hasattr(member, "path")
]
