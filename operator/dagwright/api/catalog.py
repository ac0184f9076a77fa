"""Every operation of the API."""

from typing import Any

from dagwright.api import (
    access,
    actions,
    asset_updates,
    backfills,
    dags,
    logs,
    notifications,
    pools,
    runs,
    summary,
    tasks,
    xcoms,
)
from dagwright.api.operation import Operation

OPERATIONS: list[type[Operation[Any]]] = [
    member
    for topic in (
        access,
        dags,
        runs,
        summary,
        actions,
        tasks,
        attention,
        logs,
        xcoms,
        backfills,
        pools,
        notifications,
        asset_updates,
    )
    for member in vars(topic).values()
    if isinstance(member, type)
    and issubclass(member, Operation)
    and member.__module__ == topic.__name__
    and hasattr(member, "path")
]
