"""The records that the engine reads back."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, TypeVar

import sqlalchemy as sa

from dagwright.core.records import (
    INTERVAL_RUNS,
    AssetEvent,
    AttemptRecord,
    BackfillRecord,
    DagRecord,
    Instance,
    RunRecord,
    RunType,
    VersionRecord,
)
from dagwright.resources.status import Phase, State
from dagwright.store.database import Database
from dagwright.store.tables import TABLE_OF, asset_events, attempts, dags, instances, runs, versions

R = TypeVar("R")
_NEWEST = (runs.c.logical_date.desc(), runs.c.id.desc())


def select(
    database: Database, kind: type[R], *where: Any, order: Collection[Any] = (), limit: int | None = None
) -> list[R]:
    query = sa.select(TABLE_OF[kind]).where(*where).order_by(*order).limit(limit)
    with database.read() as connection:
        result = connection.execute(query)
        names = list(result.keys())
        return [kind(**dict(zip(names, row, strict=True))) for row in result]


def first(database: Database, kind: type[R], *where: Any, order: Collection[Any] = ()) -> R | None:
    return next(iter(select(database, kind, *where, order=order, limit=1)), None)


def of_dag(namespace: str, dag: str) -> sa.ColumnElement[bool]:
    return sa.and_(runs.c.namespace == namespace, runs.c.dag == dag)


def highest_id(database: Database) -> int:
    with database.read() as connection:
        columns = runs.c.id, asset_events.c.id, dags.c.asset_cursor
        return max(connection.scalar(sa.select(sa.func.max(column))) or 0 for column in columns)


def all_dags(database: Database) -> list[DagRecord]:
    return select(database, DagRecord)


def live_runs(database: Database) -> list[RunRecord]:
    """The runs that are unfinished, or still have a pod."""
    unfinished = sa.select(runs.c.id).where(runs.c.finished_at.is_(None)).correlate(None)
    with_pods = sa.select(attempts.c.run_id).where(attempts.c.exited_at.is_(None))
    return select(database, RunRecord, runs.c.id.in_(sa.union(unfinished, with_pods)), order=[runs.c.id])


def run_by_id(database: Database, run_id: int) -> RunRecord | None:
    return first(database, RunRecord, runs.c.id == run_id)


def run_by_uid(database: Database, uid: str) -> RunRecord | None:
    return first(database, RunRecord, runs.c.uid == uid)


def version(database: Database, digest: str) -> VersionRecord | None:
    return first(database, VersionRecord, versions.c.digest == digest)


def instances_of(database: Database, run_id: int) -> list[Instance]:
    return select(database, Instance, instances.c.run_id == run_id, order=[instances.c.task, instances.c.map_index])


def live_attempts(database: Database, run_id: int) -> list[AttemptRecord]:
    return select(database, AttemptRecord, attempts.c.run_id == run_id, attempts.c.exited_at.is_(None))


def all_backfills(database: Database) -> list[BackfillRecord]:
    return select(database, BackfillRecord)


def _untaken(namespace: str, assets: list[str], cursor: int) -> sa.ColumnElement[bool]:
    return sa.and_(asset_events.c.namespace == namespace, asset_events.c.id > cursor, asset_events.c.asset.in_(assets))


def assets_updated(database: Database, namespace: str, assets: list[str], cursor: int) -> set[str]:
    query = sa.select(asset_events.c.asset).distinct().where(_untaken(namespace, assets, cursor))
    with database.read() as connection:
        return set(connection.scalars(query))


def events_after(database: Database, namespace: str, assets: list[str], cursor: int) -> list[AssetEvent]:
    return select(database, AssetEvent, _untaken(namespace, assets, cursor), order=[asset_events.c.id])


def run_for_date(
    database: Database, namespace: str, dag: str, date: datetime, types: Collection[RunType] = tuple(RunType)
) -> RunRecord | None:
    where = of_dag(namespace, dag), runs.c.logical_date == date, runs.c.run_type.in_(types)
    return first(database, RunRecord, *where, order=_NEWEST)


def previous_run(database: Database, run: RunRecord) -> RunRecord | None:
    """A run of an interval follows the one before it, even one yet to start, whatever was run by hand in between."""
    counts: sa.ColumnElement[bool] = runs.c.version.is_not(None)
    if run.run_type in INTERVAL_RUNS:
        counts = (counts | runs.c.finished_at.is_(None)) & runs.c.run_type.in_(INTERVAL_RUNS)
    earlier = runs.c.logical_date < run.logical_date, counts
    return first(database, RunRecord, of_dag(run.namespace, run.dag), *earlier, order=_NEWEST)


def last_success(database: Database, namespace: str, dag: str, before: datetime | None) -> RunRecord | None:
    """By logical date. A run whose history was lost has its result, but none of its times."""
    dated = runs.c.logical_date < before if before else runs.c.logical_date.is_not(None)
    where = of_dag(namespace, dag), runs.c.phase == Phase.SUCCEEDED, dated, runs.c.started_at.is_not(None)
    return first(database, RunRecord, *where, order=_NEWEST[:1])


def states_of(database: Database, run_id: int, task: str) -> set[State]:
    query = sa.select(instances.c.state).distinct().where(instances.c.run_id == run_id, instances.c.task == task)
    with database.read() as connection:
        return set(connection.scalars(query))
