"""The finished runs that other work still depends on, and that pruning must keep. Read from the database alone."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from dagwright.core.records import INTERVAL_RUNS, RunType, related_types
from dagwright.resources.status import Phase
from dagwright.store.queries import NEWEST, of_dag
from dagwright.store.tables import attempts, instances, runs

_UNFINISHED = runs.c.finished_at.is_(None)


def with_live_attempts(connection: sa.Connection) -> set[int]:
    """The runs that still have a pod, finished or not."""
    return set(connection.scalars(sa.select(attempts.c.run_id).distinct().where(attempts.c.exited_at.is_(None))))


def awaited_children(connection: sa.Connection, namespace: str) -> set[int]:
    """The runs that a `trigger` task has started, and whose result it may not have read yet."""
    parents = sa.select(runs.c.id).where(_UNFINISHED, runs.c.namespace + "" == namespace)  # By `runs_unfinished`.
    children = sa.select(instances.c.child).where(instances.c.run_id.in_(parents), instances.c.in_try)
    return set(connection.scalars(children.where(instances.c.child.is_not(None))))


def predecessors(
    connection: sa.Connection, namespace: str, dag: str, of_next_run: bool, among: Collection[Any]
) -> set[int]:
    """The runs that `dependsOnPast` and `prev_*_success` look at, for the Dag's unfinished runs and for its next one.

    Those are the latest earlier run and the latest earlier success: of all runs, and as a run of an interval or of
    assets sees them. Only the kinds that occur `among` the given rows are looked for: a search for a kind that the Dag
    lacks reads all its runs.
    """
    kinds: list[sa.ColumnElement[bool]] = [sa.true()]
    if any(run.run_type in INTERVAL_RUNS for run in among):
        kinds.append(runs.c.run_type.in_(INTERVAL_RUNS))
    if any(run.run_type is RunType.ASSET_TRIGGERED for run in among):
        kinds.append(runs.c.run_type.in_(related_types(RunType.ASSET_TRIGGERED)))
    if views := {related_types(run.run_type) for run in among if run.phase is Phase.SUCCEEDED}:
        views.add(tuple(RunType))
    kinds += [(runs.c.phase == Phase.SUCCEEDED) & runs.c.run_type.in_(types) for types in views]
    unfinished = connection.scalars(sa.select(runs.c.logical_date).where(of_dag(namespace, dag), _UNFINISHED))
    dates: list[datetime | None] = [None] if of_next_run else []
    dates += sorted(filter(None, unfinished), reverse=True)
    ended = of_dag(namespace, dag) & runs.c.version.is_not(None) & ~_UNFINISHED
    return {run_id for kind in kinds for run_id in _latest_before(connection, ended & kind, dates)}


def _latest_before(
    connection: sa.Connection, where: sa.ColumnElement[bool], dates: list[datetime | None]
) -> Iterator[int]:
    """The latest matching run before each of these falling dates, with one query for each. None is after all dates."""
    latest = sa.select(runs.c.id, runs.c.logical_date).where(where).order_by(*NEWEST).limit(1)
    found_at: datetime | None = None
    for date in dates:
        if date and found_at and found_at < date:
            continue
        found = connection.execute(latest.where(runs.c.logical_date < date) if date else latest).first()
        if found is None:
            return
        found_at = found.logical_date
        yield found.id
