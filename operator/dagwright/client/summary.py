"""A run as `-o json` prints it. Sensitive XComs are left out."""

import json
from collections import defaultdict
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any

from dagwright.client.base import Client
from dagwright.core.records import UNMAPPED
from dagwright.store.history.views import InstancePage, InstanceRow, RunDetail, XComPage

if TYPE_CHECKING:
    from dagwright.store.database import Database

Summary = dict[str, Any]
_PAGE = 10_000


def run_summary(database: "Database", run_id: int) -> Summary:
    """Blocks."""
    from dagwright.store.history.questions import ask  # A client of a cluster never loads the database libraries.
    from dagwright.store.queries import run_by_id

    run = run_by_id(database, run_id)
    if run is None:
        raise LookupError(f"The history has no run {run_id}")
    questions, answer = _summarise(f"{run.name}~{run.id}"), None
    while not isinstance(step := questions.send(answer), dict):
        answer = ask(database, run.namespace, step[1], step[2])
    return step


async def fetch_summary(client: Client, run: str) -> Summary:
    questions, answer = _summarise(run), None
    while not isinstance(step := questions.send(answer), dict):
        answer = await client.ask(step[0], step[1], **step[2])
    return step


def _summarise(run: str) -> Generator[tuple[type[Any], str, dict[str, Any]] | Summary, Any, None]:
    """Yields the questions to ask, and at last the summary, so that it serves callers that block and that do not."""
    detail: RunDetail = yield RunDetail, "run", {"run": run}
    exact = {"run": f"{detail.run.name}~{detail.run.id}", "limit": _PAGE}
    instances: list[InstanceRow] = []
    while True:
        page: InstancePage = yield InstancePage, "instances", exact | {"offset": len(instances)}
        instances += page.instances
        if len(page.instances) < _PAGE:
            break
    values: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    after: str | None = ""
    while after is not None:
        found: XComPage = yield XComPage, "xcoms", exact | {"whole": True, "after": after}
        for xcom in found.xcoms:
            if xcom.text is not None:
                values[xcom.task, xcom.map_index][xcom.key] = json.loads(xcom.text)
        after = found.next
    tasks = [task_entry(each) | {"xcoms": values[each.task, each.map_index]} for each in in_order(detail, instances)]
    yield {"name": detail.run.name, "dag": detail.run.dag, "phase": detail.run.phase.value, "tasks": tasks}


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
