"""Turns the filters of a list of runs into conditions on the table."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

import sqlalchemy as sa

from dagwright.api.errors import RefusedError
from dagwright.api.runs import ListRuns
from dagwright.resources.values import parse_end, parse_time
from dagwright.store.history.outlines import outlines_by_dag
from dagwright.store.history.reading import Reader
from dagwright.store.tables import runs

Condition = sa.ColumnElement[bool]


def chosen_dags(reader: Reader, query: ListRuns) -> dict[str, str] | None:
    """The Dags that the filters leave, each with its zone. None if the query need not know them."""
    if query.dag and not (query.search or query.tag):
        has_runs = sa.select(runs.c.id).where(reader.here, runs.c.dag == query.dag).order_by(runs.c.dag, runs.c.id)
        if reader.connection.scalar(has_runs.limit(1)) is not None:
            return {query.dag: reader.zone_of(query.dag)}
    if not (query.dag or query.search or query.tag or query.start or query.end):
        return None
    found = outlines_by_dag(reader.connection, reader.namespace)
    if query.dag in found:
        found = {query.dag: found[query.dag]}
    return {
        name: outline.zone
        for name, outline in found.items()
        if (not query.dag or query.dag in (name, outline.dag_id))
        and query.search.lower() in f"{name}\n{outline.dag_id}".lower()
        and (not query.tag or query.tag in outline.tags)
    }


def within(zones: Mapping[str, str], start: str | None, end: str | None) -> list[Condition]:
    """Conditions of which a run in the range meets one. Each can be answered from an index.

    `zones` has the Dags, each with the zone in which the range is read. A run with no logical date counts by its
    creation.
    """
    by_zone: dict[str, list[str]] = defaultdict(list)
    for dag, zone in zones.items():
        by_zone[zone].append(dag)
    return [among(dags) & part for zone, dags in by_zone.items() for part in dated_and_undated(zone, start, end)]


def dated_and_undated(zone: str, start: str | None, end: str | None) -> tuple[Condition, Condition]:
    """What puts a run with a logical date into the range, and what one without."""
    dated: Condition = runs.c.logical_date.is_not(None)
    undated: Condition = runs.c.logical_date.is_(None)
    first, last = _range(zone, start, end)
    if first:
        dated, undated = dated & (runs.c.logical_date >= first), undated & (runs.c.created_at >= first.timestamp())
    if last:
        dated, undated = dated & (runs.c.logical_date <= last), undated & (runs.c.created_at <= last.timestamp())
    return dated, undated


def among(dags: Collection[str]) -> Condition:
    return runs.c.dag == next(iter(dags)) if len(dags) == 1 else runs.c.dag.in_(dags)


def _range(zone: str, start: str | None, end: str | None) -> tuple[datetime | None, datetime | None]:
    try:
        return parse_time(start, zone) if start else None, parse_end(end, zone) if end else None
    except ValueError as error:  # A zone can push a date off the calendar.
        raise RefusedError(str(error)) from None
