"""Queries about many runs."""

from functools import cache

import sqlalchemy as sa

from dagwright.api.backfills import ListCoveringRuns, ListRemovedDates
from dagwright.api.errors import MissingError
from dagwright.api.pools import ListPoolHolders, PoolHolder
from dagwright.api.runs import ListRecentRuns, ListRuns, ListRunsOfDag, RunPage, RunRow
from dagwright.core.backfilling import RemovedSpan
from dagwright.resources.status import AWAITING_APPROVAL, State
from dagwright.store import removed_spans
from dagwright.store.history.reading import RUN_ROWS, Reader
from dagwright.store.history.run_filters import Condition, among, chosen_dags, within
from dagwright.store.tables import attempts, instances
from dagwright.store.tables import runs as table

_LATEST = 2000
_ASKS = instances.c.run_id == table.c.id, instances.c.state == State.WAITING, instances.c.reason == AWAITING_APPROVAL
# The few unfinished runs have an index of their own.
_ASKING = sa.select(table.c.id).where(table.c.finished_at.is_(None), sa.exists().where(*_ASKS).correlate(table))


def runs(reader: Reader, query: ListRuns) -> RunPage:
    wanted = {"phase": query.phase, "version": query.version, "backfill": query.backfill}
    where = [reader.here, *(table.c[name] == value for name, value in wanted.items() if value)]
    if query.before is not None:
        where.append(table.c.id < query.before)
    if query.needs_approval:
        where.append(table.c.id.in_(_ASKING.correlate(None)))
    zones, limit = chosen_dags(reader, query), query.limit
    if zones is None:
        found = reader.all(RunRow, RUN_ROWS.where(*where).order_by(table.c.id.desc()).limit(limit + 1))
    else:
        ids = _newest_of(reader, zones, query, where) if zones else []
        found = reader.all(RunRow, RUN_ROWS.where(table.c.id.in_(ids)).order_by(table.c.id.desc()))
    following = found[limit - 1].id if len(found) > limit else None
    return RunPage(found[:limit], following, len(zones or ()) if query.dag or query.search or query.tag else None)


def runs_of_dag(reader: Reader, query: ListRunsOfDag) -> RunPage:
    if (page := runs(reader, query)).matching_dags == 0 and not (query.search or query.tag):
        raise MissingError(f'Namespace {reader.namespace} has no valid Dag "{query.dag}", and no runs of one')
    return page


def _newest_of(reader: Reader, zones: dict[str, str], query: ListRuns, where: list[Condition]) -> list[int]:
    """The ids of one page of these Dags' runs, and of one more."""
    parts = within(zones, query.start, query.end) if query.start or query.end else [among(zones)]
    newest = sa.select(table.c.id).where(*where).order_by(table.c.id.desc()).limit(query.limit + 1)
    if len(zones) == 1 and not (query.start or query.end or query.phase):
        return list(reader.connection.scalars(newest.where(*parts)))
    # A filter that leaves many runs fills the page from the latest few, and an index would give all to sort.
    cursor = [] if query.before is None else [table.c.id < query.before]
    latest = sa.select(table.c.id).where(reader.here, *cursor).order_by(table.c.id.desc()).limit(_LATEST)
    fits = sa.case((sa.and_(*where, sa.or_(*parts)), 1), else_=0) == 1  # In this form no index is used for it.
    first = sa.select(table.c.id).where(table.c.id.in_(latest.correlate(None)), fits)
    ids = list(reader.connection.scalars(first))
    if len(ids) <= query.limit:
        # With `+ 0`, no planner walks all runs in their order to look for the few that an index gives at once.
        newest = newest.order_by(None).order_by((table.c.id + 0).desc())
        ids = [run_id for part in parts for run_id in reader.connection.scalars(newest.where(part)).all()]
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
