"""What the installed providers declare through their entry points: their hooks, SQL dialects and file systems."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from dagwright.airflow.helpers import import_string
from dagwright.airflow.providers import is_withheld

_GROUP = "apache_airflow_provider"


class Provider(NamedTuple):
    version: str
    data: dict[str, Any]


class Hook(NamedTuple):
    hook_class_name: str
    package_name: str
    connection_type: str

    @property
    def connection_id_attribute_name(self) -> str:
        return str(import_string(self.hook_class_name).conn_name_attr)


class Dialect(NamedTuple):
    name: str
    dialect_class_name: str
    provider_name: str


@functools.cache
def entry_points() -> list[tuple[Any, Any]]:
    """Each provider's entry point, with its distribution."""
    from importlib.metadata import distributions

    return [(entry, each) for each in distributions() for entry in each.entry_points if entry.group == _GROUP]


@functools.cache
def _providers() -> dict[str, Provider]:
    # Where a package is installed twice, the first on the path counts.
    usable = [each for each in reversed(entry_points()) if not is_withheld(each[0].module)]
    described = ((entry.load()(), distribution) for entry, distribution in usable)
    return {data["package-name"]: Provider(distribution.version, data) for data, distribution in described}


def _declared(section: str) -> Iterator[tuple[str, Mapping[str, str]]]:
    return ((name, each) for name, provider in _providers().items() for each in provider.data.get(section, ()))


class ProvidersManager:
    @property
    def providers(self) -> dict[str, Provider]:
        return _providers()

    @property
    def hooks(self) -> dict[str, Hook]:
        """By the type of connection."""
        found = (
            Hook(each["hook-class-name"], name, each["connection-type"]) for name, each in _declared("connection-types")
        )
        return {hook.connection_type: hook for hook in found}

    @property
    def filesystem_module_names(self) -> list[str]:
        return [str(module) for _, module in _declared("filesystems")]

    @property
    def dialects(self) -> dict[str, Dialect]:
        found = (
            Dialect(each["dialect-type"], each["dialect-class-name"], name) for name, each in _declared("dialects")
        )
        return {dialect.name: dialect for dialect in found}


ProvidersManagerTaskRuntime = ProvidersManager
