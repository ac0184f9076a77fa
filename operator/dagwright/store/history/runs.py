"""Queries about many runs."""

from functools import cache

import sqlalchemy as sa

from dagwright.api.backfills import ListCoveringRuns, ListRemovedDates
from dagwright.api.dags import ListStoredDags, StoredDag
from dagwright.api.pools import ListPoolHolders, PoolHolder
from dagwright.api.runs import ListRecentRuns, ListRuns, RunPage, RunRow
from dagwright.core.backfilling import RemovedSpan
from dagwright.store import removed_spans
from dagwright.store.database import Database
from dagwright.store.history.outlines import current_version
from dagwright.store.history.reading import RUN_ROWS, Reader
from dagwright.store.history.run_filters import Condition, among, chosen_dags, within
from dagwright.store.tables import attempts
from dagwright.store.tables import runs as table


def runs(reader: Reader, query: ListRuns) -> RunPage:
    wanted = {"phase": query.phase, "version": query.version, "backfill": query.backfill}
    where = [reader.here, *(table.c[name] == value for name, value in wanted.items() if value)]
    if query.before is not None:
        where.append(table.c.id < query.before)
    zones, limit = chosen_dags(reader, query), query.limit
    if zones is None:
        found = reader.all(RunRow, RUN_ROWS.where(*where).order_by(table.c.id.desc()).limit(limit + 1))
    else:
        ids = _newest_of(reader, zones, query, where) if zones else []
        found = reader.all(RunRow, RUN_ROWS.where(table.c.id.in_(ids)).order_by(table.c.id.desc()))
    following = found[limit - 1].id if len(found) > limit else None
    return RunPage(found[:limit], following, len(zones or ()) if query.dag or query.search or query.tag else None)


def _newest_of(reader: Reader, zones: dict[str, str], query: ListRuns, where: list[Condition]) -> list[int]:
    """The ids of one page of these Dags' runs, and of one more."""
    # With `+ 0`, no planner walks all runs in their order to look for the few that an index gives at once.
    order: sa.ColumnElement[int] = table.c.id + 0
    if query.start or query.end:
        parts = within(zones, query.start, query.end)
    else:
        parts = [among(zones)]
        order = table.c.id if len(zones) == 1 and not query.phase else order
    newest = sa.select(table.c.id).where(*where).order_by(order.desc()).limit(query.limit + 1)
    ids = (run_id for part in parts for run_id in reader.connection.scalars(newest.where(part)).all())
    return sorted(ids, reverse=True)[: query.limit + 1]


def recent(reader: Reader, query: ListRecentRuns) -> RunPage:
    names = {f"dag{number}": dag for number, dag in enumerate(query.dags)}
    return RunPage(reader.all(RunRow, _recent_of(len(names)), namespace=reader.namespace, **names), None)


@cache
def _recent_of(dags: int) -> sa.Executable:
    """The latest runs of each Dag, in one statement that reads only ten index entries for each."""
    ids = sa.select(table.c.id).where(table.c.namespace == sa.bindparam("namespace")).order_by(table.c.id.desc())
    each = (ids.where(table.c.dag == sa.bindparam(f"dag{number}")).limit(10).subquery() for number in range(dags))
    return RUN_ROWS.where(table.c.id.in_(sa.union_all(*(part.select() for part in each)))).order_by(table.c.id.desc())


def covering(reader: Reader, query: ListCoveringRuns) -> RunPage:
    within = table.c.dag == query.dag, table.c.logical_date >= query.first
    newest = sa.select(sa.func.max(table.c.id)).where(reader.here, *within).group_by(table.c.logical_date)
    newest = newest.order_by(table.c.logical_date).limit(2000).correlate(None)
    return RunPage(reader.all(RunRow, RUN_ROWS.where(table.c.id.in_(newest)).order_by(table.c.logical_date)), None)


def removed_dates(reader: Reader, query: ListRemovedDates) -> list[RemovedSpan]:
    return removed_spans.read(reader.connection, reader.namespace, query.dag)


def pool_holders(reader: Reader, _: ListPoolHolders) -> list[PoolHolder]:
    # No join, which SQLite would begin with the namespace's many runs, and not with the few live attempts.
    run = attempts.c.run_id == table.c.id
    version, name, namespace = (
        sa.select(c).where(run).scalar_subquery() for c in table.c["version", "name", "namespace"]
    )
    live = sa.select(version.label("version"), name, *attempts.c["task", "map_index", "created_at", "pool"])
    found = reader.connection.execute(live.where(attempts.c.exited_at.is_(None), namespace == reader.namespace)).all()
    plans = {version: reader.plan(version) for version in {row.version for row in found}}
    return [
        PoolHolder(row.pool or task.pool, task.pool_slots, *row[1:-1])
        for row in sorted(found, key=lambda row: row.created_at)
        if (plan := plans[row.version]) and (task := plan.tasks.get(row.task)) and task.pool
    ]


def stored_dags(reader: Reader, _: ListStoredDags) -> list[StoredDag]:
    """The Dags that have history. It seeks from name to name in the index, as GROUP BY would read every run."""
    newest = sa.select(*table.c["dag", "version", "phase"]).where(reader.here)
    newest = newest.order_by(table.c.dag.desc(), table.c.id.desc())
    query, earlier = newest.limit(1), newest.where(table.c.dag < sa.bindparam("dag")).limit(1)
    found, spec = [], cache(reader.spec)
    row = reader.connection.execute(query).first()
    while row:
        version = row.version or current_version(reader.connection, reader.namespace, row.dag)
        found.append(StoredDag(row.dag, spec(version), row.phase))
        row = reader.connection.execute(earlier, {"dag": row.dag}).first()
    return found[::-1]


def namespaces(database: Database) -> list[str]:
    """Those that have history. Like `stored_dags`, it seeks in the index."""
    following = sa.select(sa.func.min(table.c.namespace)).where(table.c.namespace > sa.bindparam("after"))
    found = [""]
    with database.read() as connection:
        while name := connection.scalar(following, {"after": found[-1]}):
            found.append(name)
    return found[1:]
