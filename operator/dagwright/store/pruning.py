"""Finding and deleting what is past its retention. Each call does a bounded amount of work."""

from collections.abc import Collection

import sqlalchemy as sa

from dagwright.core.records import INTERVAL_RUNS, RunRecord
from dagwright.resources.status import Phase
from dagwright.store.database import Database
from dagwright.store.queries import of_dag, select
from dagwright.store.tables import asset_events, attempts, backfills, dags, instances, logs, runs, values, versions

BATCH = 100


def surplus_runs(
    database: Database, namespace: str, dag: str, keep: int, before: float, seen: float, spared: Collection[int]
) -> list[RunRecord]:
    """The finished DagRuns that may be removed: those behind the newest `keep`, and those that ended too long ago.

    One that ended after `seen` stays for now.
    """
    removable = of_dag(namespace, dag), runs.c.disposable, ~runs.c.removed, runs.c.finished_at.is_not(None)
    newest = sa.select(runs.c.id).where(*removable).order_by(runs.c.finished_at.desc()).limit(keep).correlate(None)
    surplus = runs.c.id.not_in(newest) | (runs.c.finished_at < before)
    return select(
        database,
        RunRecord,
        *removable,
        surplus,
        runs.c.finished_at < seen,
        runs.c.id.not_in(spared),
        order=[runs.c.finished_at],
        limit=BATCH,
    )


def dags_with_history(database: Database) -> list[tuple[str, str]]:
    with database.read() as connection:
        return [
            (row.namespace, row.dag) for row in connection.execute(sa.select(runs.c.namespace, runs.c.dag).distinct())
        ]


def prune_history(
    database: Database, namespace: str, dag: str, before: float, keep_latest: bool, needed: Collection[int]
) -> int:
    """`keep_latest` spares the runs that `dependsOnPast` and `prev_*_success` will look at. Returns how many went."""
    spared = set(needed)
    with database.read() as connection:
        old = sa.select(runs.c.id).where(of_dag(namespace, dag), runs.c.finished_at < before)
        old = old.where(runs.c.removed | ~runs.c.disposable | runs.c.uid.is_(None))
        if connection.scalar(old.limit(1)) is None:
            return 0
        latest = sa.select(runs.c.id).where(of_dag(namespace, dag), runs.c.version.is_not(None))
        latest = latest.where(runs.c.finished_at.is_not(None))
        latest = latest.order_by(runs.c.logical_date.desc(), runs.c.id.desc()).limit(1)
        for kind in (sa.true(), runs.c.run_type.in_(INTERVAL_RUNS), runs.c.phase == Phase.SUCCEEDED):
            spared.update(connection.scalars(latest.where(kind)) if keep_latest else ())
        doomed = [run_id for run_id in connection.scalars(old.limit(BATCH + len(spared))) if run_id not in spared]
    if doomed:
        with database.write() as connection:
            for table in (logs, values, attempts, instances):
                connection.execute(table.delete().where(table.c.run_id.in_(doomed)))
            connection.execute(runs.delete().where(runs.c.id.in_(doomed)))
    return len(doomed)


def prune_logs(database: Database, namespace: str, dag: str, before: float) -> None:
    old = sa.select(runs.c.id).where(of_dag(namespace, dag), runs.c.finished_at < before)
    with database.write() as connection:
        connection.execute(logs.delete().where(logs.c.run_id.in_(old)))


def prune_leftovers(database: Database, before: float, live_backfills: Collection[str]) -> None:
    """Deletes the versions, backfills and old asset events that nothing refers to.

    Of an asset's old events that a Dag has yet to take, the newest stays, which is enough to start that Dag's run.
    """
    newest = sa.select(sa.func.max(asset_events.c.id)).group_by(*asset_events.c["namespace", "asset"]).correlate(None)
    untaken = sa.exists().where(
        dags.c.namespace == asset_events.c.namespace,
        dags.c.version.is_not(None),
        dags.c.asset_cursor < asset_events.c.id,
    )
    of_a_run = sa.exists().where(runs.c.version == versions.c.digest)
    current = sa.select(dags.c.version).where(dags.c.version.is_not(None))
    with database.write() as connection:
        connection.execute(
            asset_events.delete().where(asset_events.c.at < before, ~untaken | asset_events.c.id.not_in(newest))
        )
        connection.execute(versions.delete().where(~of_a_run, versions.c.digest.not_in(current)))
        connection.execute(backfills.delete().where(backfills.c.uid.not_in(live_backfills)))
