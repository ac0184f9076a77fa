"""A run as `-o json` prints it. Sensitive XComs are left out."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from dagwright.client.base import LARGEST_PAGE, Client
from dagwright.core.records import UNMAPPED
from dagwright.store.history.views import InstanceRow, RunDetail

if TYPE_CHECKING:
    from dagwright.store.database import Database

Summary = dict[str, Any]


def run_summary(database: "Database", run_id: int) -> Summary:
    """The summary of a local run. It starts an event loop, so call it outside one."""
    from dagwright.client.local import LocalClient  # A client of a cluster never loads the database libraries.
    from dagwright.store.queries import run_by_id

    run = run_by_id(database, run_id)
    if run is None:
        raise LookupError(f"The history has no run {run_id}")
    return asyncio.run(fetch_summary(LocalClient(database, run.namespace), f"{run.name}~{run.id}"))


async def fetch_summary(client: Client, run: str) -> Summary:
    detail = await client.run(run)
    exact = f"{detail.run.name}~{detail.run.id}"
    instances = in_order(detail, await client.all_instances(exact))
    values: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    after: str | None = ""
    while after is not None:
        found = await client.xcoms(run=exact, after=after, limit=LARGEST_PAGE, whole=True)
        for xcom in found.xcoms:
            if xcom.text is not None:
                values[xcom.task, xcom.map_index][xcom.key] = json.loads(xcom.text)
        after = found.next
    tasks = [task_entry(each) | {"xcoms": values[each.task, each.map_index]} for each in instances]
    return {"name": detail.run.name, "dag": detail.run.dag, "phase": detail.run.phase.value, "tasks": tasks}


def in_order(detail: RunDetail, instances: Iterable[InstanceRow]) -> list[InstanceRow]:
    places = {task.name: place for place, task in enumerate(detail.tasks)}
    return sorted(instances, key=lambda instance: (places.get(instance.task, len(places)), instance.map_index))


def task_entry(instance: InstanceRow) -> Summary:
    return {
        "name": instance.task,
        "mapIndex": None if instance.map_index == UNMAPPED else instance.map_index,
        "state": instance.state.value,
        "tries": instance.tries,
        "reason": instance.reason,
        "message": instance.message,
    }
