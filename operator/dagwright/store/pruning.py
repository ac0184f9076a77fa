"""Finding and deleting what is past its retention. No call's work grows with the history that stays."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from dagwright.core.records import INTERVAL_RUNS, RunRecord
from dagwright.resources.status import Phase
from dagwright.store.database import Database
from dagwright.store.queries import NEWEST, of_dag, select
from dagwright.store.tables import (
    asset_events,
    asset_start,
    attempts,
    backfills,
    dags,
    instances,
    logs,
    runs,
    values,
    versions,
)

# What one transaction deletes, while every other write waits. A run that is larger goes by itself.
BATCH = 100
BATCH_INSTANCES = 2000


def surplus_runs(
    database: Database, namespace: str, dag: str, keep: int, before: float, seen: float, spared: Collection[int]
) -> list[RunRecord]:
    """The finished DagRuns that may be removed: those behind the newest `keep`, and those that ended too long ago.

    One that ended after `seen` stays for now.
    """
    removable = of_dag(namespace, dag), runs.c.disposable, ~runs.c.removed, runs.c.finished_at.is_not(None)
    newest = sa.select(runs.c.id).where(*removable).order_by(runs.c.finished_at.desc()).limit(keep).correlate(None)
    surplus = (runs.c.id.not_in(newest) | (runs.c.finished_at < before)) & (runs.c.finished_at < seen)
    found = select(database, RunRecord, *removable, surplus, order=[runs.c.finished_at], limit=BATCH + len(spared))
    return [run for run in found if run.id not in spared]


def dags_with_history(database: Database) -> list[tuple[str, str]]:
    """Leaps from one name to the next, where DISTINCT would read every run."""
    first = sa.select(runs.c.namespace, runs.c.dag).order_by(runs.c.namespace, runs.c.dag).limit(1)
    next_dag = first.where(runs.c.namespace == sa.bindparam("namespace"), runs.c.dag > sa.bindparam("dag"))
    next_namespace = first.where(runs.c.namespace > sa.bindparam("namespace"))
    found = []
    with database.read() as connection:
        row = connection.execute(first).first()
        while row:
            found.append((row.namespace, row.dag))
            last = row._asdict()
            row = connection.execute(next_dag, last).first() or connection.execute(next_namespace, last).first()
    return found


def prune_history(
    database: Database, namespace: str, dag: str, before: float, keep_latest: bool, needed: Collection[int]
) -> int:
    """`keep_latest` spares the runs that `dependsOnPast` and `prev_*_success` will look at. Returns how many went."""
    spared = set(needed)
    query = sa.select(*runs.c["id", "run_type", "phase", "counts"]).order_by(runs.c.finished_at)
    query = query.where(of_dag(namespace, dag), runs.c.finished_at < before)
    query = query.where(runs.c.removed | ~runs.c.disposable | runs.c.uid.is_(None))
    with database.read() as connection:
        old = connection.execute(query.limit(BATCH + len(spared))).all()
        if old and keep_latest:
            spared |= _latest(connection, namespace, dag, old)
    expired, size = list[int](), 0
    for run in [run for run in old if run.id not in spared][:BATCH]:
        size += sum(run.counts.values())
        if expired and size > BATCH_INSTANCES:
            break
        expired.append(run.id)
    if expired:
        with database.write() as connection:
            for table in (logs, values, attempts, instances):
                connection.execute(table.delete().where(table.c.run_id.in_(expired)))
            connection.execute(runs.delete().where(runs.c.id.in_(expired)))
    return len(expired)


def _latest(connection: sa.Connection, namespace: str, dag: str, among: Collection[Any]) -> set[int]:
    """Only of the kinds that are `among` these runs: looking for a kind that the Dag lacks would read all its runs."""
    kinds: list[sa.ColumnElement[bool]] = [sa.true()]
    if any(run.run_type in INTERVAL_RUNS for run in among):
        kinds.append(runs.c.run_type.in_(INTERVAL_RUNS))
    if any(run.phase is Phase.SUCCEEDED for run in among):
        kinds.append(runs.c.phase == Phase.SUCCEEDED)
    ended = runs.c.version.is_not(None), runs.c.finished_at.is_not(None)
    latest = sa.select(runs.c.id).where(of_dag(namespace, dag), *ended).order_by(*NEWEST).limit(1)
    return {run_id for kind in kinds for run_id in connection.scalars(latest.where(kind))}


def prune_logs(database: Database, namespace: str, dag: str, before: float, since: float = 0) -> float:
    """Of the first runs that ended between the two and still have some. Each run without costs a look.

    Returns the `since` to go on from, which is `before` when all is done.
    """
    has_logs = sa.select(logs.c.start).where(logs.c.run_id == runs.c.id).limit(1).scalar_subquery().is_not(None)
    old = sa.select(runs.c.id, runs.c.finished_at).where(of_dag(namespace, dag), has_logs).order_by(runs.c.finished_at)
    with database.read() as connection:
        found = connection.execute(
            old.where(runs.c.finished_at >= since, runs.c.finished_at < before).limit(BATCH)
        ).all()
    if found:
        with database.write() as connection:
            connection.execute(logs.delete().where(logs.c.run_id.in_([run.id for run in found])))
    return float(found[-1].finished_at) if len(found) == BATCH else before


def prune_leftovers(database: Database, before: float, live_backfills: Collection[str]) -> None:
    """Deletes the versions, backfills and old asset events that nothing refers to.

    Of an asset's old events that a Dag has yet to take, the newest stays, which is enough to start that Dag's run.
    """
    event, later = asset_events.c, asset_events.alias().c
    is_superseded = sa.exists().where(
        later.namespace == event.namespace,
        asset_start(later.asset) == asset_start(event.asset),
        later.asset == event.asset,
        later.id > event.id,
    )
    untaken = sa.exists().where(
        dags.c.namespace == event.namespace, dags.c.version.is_not(None), dags.c.asset_cursor < event.id
    )
    # Asked for a run with that very version, PostgreSQL expects one soon, and reads the table for it.
    nearest = sa.select(runs.c.version).where(runs.c.version >= versions.c.digest).order_by(runs.c.version).limit(1)
    unused = versions.c.digest.is_distinct_from(nearest.scalar_subquery())
    current = sa.select(dags.c.version).where(dags.c.version.is_not(None))
    with database.write() as connection:
        # Ids rise with time, so the search for old events can end here.
        recent = connection.scalar(sa.select(event.id).where(event.at >= before).order_by(event.id).limit(1))
        old = event.id < recent if recent else sa.true()
        connection.execute(asset_events.delete().where(old, ~untaken | is_superseded))
        connection.execute(versions.delete().where(unused, versions.c.digest.not_in(current)))
        if ended := set(connection.scalars(sa.select(backfills.c.uid))).difference(live_backfills):
            gone = backfills.delete().where(backfills.c.uid == sa.bindparam("ended"))
            connection.execute(gone, [{"ended": uid} for uid in ended])
