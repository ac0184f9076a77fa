"""What `xcom_pull` gives in Airflow 2 and in Airflow 3, which differ from each other and from Dagwright."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from dagwright.core.json_text import JsonText
from dagwright.core.lookups import Pull
from dagwright.core.records import UNMAPPED

_NULL = JsonText.of(None)


class Found(NamedTuple):
    map_index: int
    text: JsonText


class Search(Protocol):
    async def __call__(self, task: str | None, map_index: int | None, only_newest: bool) -> list[Found]:
        """The XComs with the pull's key, by map index and then oldest first. None stands for any task or index."""


async def pull_as_airflow(pull: Pull, own_task: str, search: Search) -> JsonText:
    return await (_as_airflow_2(pull, search) if pull.airflow == 2 else _as_airflow_3(pull, own_task, search))


async def _as_airflow_2(pull: Pull, search: Search) -> JsonText:
    """A list has only the values that exist. Anything else is the newest match, or all of them if that is mapped."""
    tasks, indexes = pull.task_ids, pull.map_indexes
    if not isinstance(tasks, list) and not isinstance(indexes, list):
        if not (newest := await search(tasks, indexes, True)):
            return JsonText.of(pull.default)
        if indexes is not None or newest[0].map_index == UNMAPPED:
            return newest[0].text
    found: list[Found] = []
    for task in dict.fromkeys(tasks) if isinstance(tasks, list) else [tasks]:
        for index in dict.fromkeys(indexes) if isinstance(indexes, list) else [indexes]:
            found += await search(task, index, False)
    return JsonText.array([each.text for each in found])


async def _as_airflow_3(pull: Pull, own_task: str, search: Search) -> JsonText:
    """No task means the asking one. `default` counts only with `map_indexes`, and one value alone is in no list."""
    tasks: Sequence[str] = pull.task_ids if isinstance(pull.task_ids, list) else [pull.task_ids or own_task]
    indexes, default = pull.map_indexes, JsonText.of(pull.default)
    found: list[Found] = []
    for task in tasks:
        if indexes is None:
            found += await search(task, None, False) or [Found(UNMAPPED, _NULL)]
            continue
        for index in indexes if isinstance(indexes, list) else [indexes]:
            newest = await search(task, index, True)
            is_null = not newest or b"".join(newest[0].text.chunks[:2]) == b"null"
            found += [Found(index, default)] if is_null else newest
    is_one = not isinstance(pull.task_ids, list) and not isinstance(indexes, list)
    if is_one and len(found) == 1:
        return found[0].text
    return JsonText.array([each.text for each in found])
