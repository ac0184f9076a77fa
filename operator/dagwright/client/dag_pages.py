"""One page of a namespace's Dags."""

import asyncio
from collections.abc import Sequence

from dagwright.api.dags import DagPage, DagRow, ListDags
from dagwright.api.runs import ListRecentRuns
from dagwright.client.base import History

# How many Dags one request may name, so that its URL stays short enough.
_DAGS_PER_REQUEST = 25


async def page_of(dags: Sequence[DagRow], history: History, query: ListDags) -> DagPage:
    found = [dag for dag in dags if query.search.lower() in f"{dag.name}\n{dag.dag_id}".lower()]
    page = {dag.name: dag for dag in found[query.offset : query.offset + query.limit]}
    names = list(page) if query.recent else []
    batches = [tuple(names[start : start + _DAGS_PER_REQUEST]) for start in range(0, len(names), _DAGS_PER_REQUEST)]
    for answer in await asyncio.gather(*(history(ListRecentRuns(dags=batch)) for batch in batches)):
        for run in answer.runs:
            page[run.dag].recent.append(run)
    return DagPage(list(page.values()), len(found))
