"""One page of a namespace's Dags."""

import asyncio
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from dagwright.api.dags import DagPage, DagRow, ListDags
from dagwright.api.runs import ListRecentRuns
from dagwright.client.base import History
from dagwright.core.timetable import Timetable
from dagwright.resources.dag import Schedule
from dagwright.resources.problems import InvalidError

# How many Dags one request may name, so that its URL stays short enough.
_DAGS_PER_REQUEST = 25
_MOST_TAGS = 200


async def page_of(dags: Sequence[DagRow], history: History, query: ListDags) -> DagPage:
    found = [dag for dag in dags if _matches(dag, query)]
    page = {dag.name: replace(dag, recent=[]) for dag in found[query.offset : query.offset + query.limit]}
    names = list(page) if query.recent else []
    batches = [tuple(names[start : start + _DAGS_PER_REQUEST]) for start in range(0, len(names), _DAGS_PER_REQUEST)]
    for answer in await asyncio.gather(*(history(ListRecentRuns(dags=batch)) for batch in batches)):
        for run in answer.runs:
            page[run.dag].recent.append(run)
    tags = Counter(tag for dag in dags for tag in dag.tags).most_common(_MOST_TAGS)
    return DagPage(list(page.values()), len(found), sorted(tag for tag, _ in tags))


def _matches(dag: DagRow, query: ListDags) -> bool:
    return (
        query.search.lower() in f"{dag.name}\n{dag.dag_id}".lower()
        and (not query.tag or query.tag in dag.tags)
        and (not query.state or dag.is_in(query.state))
    )


def schedule_in(spec: dict[str, Any]) -> str:
    """The schedule in short, for a Dag whose status does not have it: one that is Stalled, or has only run locally."""
    return _summary(json.dumps(spec["schedule"]), spec.get("timeZone", "UTC")) if spec.get("schedule") else ""


@lru_cache(maxsize=1024)
def _summary(schedule: str, zone: str) -> str:
    try:
        return Timetable(Schedule.model_validate_json(schedule), zone, datetime.now(UTC)).summary
    except (ValidationError, InvalidError):
        return "not valid"
