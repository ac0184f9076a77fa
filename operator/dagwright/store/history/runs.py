"""Queries about many runs."""

from collections import defaultdict
from functools import cache
from typing import Any

import sqlalchemy as sa

from dagwright.api.backfills import ListCoveringRuns, ListRemovedDates
from dagwright.api.dags import ListStoredDags, StoredDag
from dagwright.api.pools import ListPoolHolders, PoolHolder
from dagwright.api.runs import GetGrid, GetRunRow, Grid, GridRow, ListRecentRuns, ListRuns, RunPage, RunRow
from dagwright.core.backfilling import RemovedSpan
from dagwright.core.trigger_rules import summary
from dagwright.resources.status import State
from dagwright.store import removed_spans
from dagwright.store.database import Database
from dagwright.store.history.reading import RUN_ROWS, Reader
from dagwright.store.tables import attempts, instances
from dagwright.store.tables import runs as table


def runs(reader: Reader, query: ListRuns) -> RunPage:
    wanted = {"dag": query.dag, "phase": query.phase}
    where = [reader.here, *(table.c[name] == value for name, value in wanted.items() if value)]
    if query.before is not None:
        where.append(table.c.id < query.before)
    return _page(reader, RUN_ROWS.where(*where).order_by(table.c.id.desc()), query.limit)


def recent(reader: Reader, query: ListRecentRuns) -> RunPage:
    names = {f"dag{number}": dag for number, dag in enumerate(query.dags)}
    return RunPage(reader.all(RunRow, _recent_of(len(names)), namespace=reader.namespace, **names), None)


@cache
def _recent_of(dags: int) -> sa.Executable:
    """The latest runs of each Dag, in one statement that reads only ten index entries for each."""
    ids = sa.select(table.c.id).where(table.c.namespace == sa.bindparam("namespace")).order_by(table.c.id.desc())
    each = (ids.where(table.c.dag == sa.bindparam(f"dag{number}")).limit(10).subquery() for number in range(dags))
    return RUN_ROWS.where(table.c.id.in_(sa.union_all(*(part.select() for part in each)))).order_by(table.c.id.desc())


def run_row(reader: Reader, query: GetRunRow) -> RunRow:
    return reader.find(query.run).row


def grid(reader: Reader, query: GetGrid) -> Grid:
    dated = RUN_ROWS.where(reader.here, table.c.dag == query.dag, table.c.logical_date.is_not(None))
    if (before := query.before) is not None:
        date = sa.select(table.c.logical_date).where(reader.here, table.c.id == before).correlate(None)
        dated = dated.where(sa.tuple_(table.c.logical_date, table.c.id) < sa.tuple_(date.scalar_subquery(), before))
    page = _page(reader, dated.order_by(table.c.logical_date.desc(), table.c.id.desc()), query.limit)
    ids = [run.id for run in page.runs]

    # The newest version gives the rows. Tasks that only older runs had come after its own.
    newest = sa.select(table.c.version).where(table.c.id.in_(ids), table.c.version.is_not(None))
    plan = reader.plan(reader.connection.scalar(newest.order_by(table.c.id.desc()).limit(1)))
    if plan is None:
        return Grid(page.runs, page.next, [], 0)
    one_of_each = sa.select(sa.func.max(table.c.id)).where(table.c.id.in_(ids)).group_by(table.c.version)
    samples = list(reader.connection.scalars(one_of_each))
    named = sa.select(instances.c.task).distinct().where(instances.c.run_id.in_(samples))
    older = set(reader.connection.scalars(named)) - plan.tasks.keys() if len(samples) > 1 else set()
    names = [*plan.tasks, *sorted(older)]
    shown = names[query.first_row : query.first_row + query.rows]

    states: dict[tuple[int, str], set[State]] = defaultdict(set)
    cells = sa.select(*instances.c["run_id", "task", "state"]).distinct()
    cells = cells.where(instances.c.run_id.in_(ids), instances.c.task.in_(shown))
    for run_id, task, state in reader.connection.execute(cells).all():
        states[run_id, task].add(state)
    lines = [
        GridRow(
            name,
            plan.tasks[name].group if name in plan.tasks else None,
            name in plan.expansions,
            [summary(states[run_id, name]) if (run_id, name) in states else None for run_id in ids],
        )
        for name in shown
    ]
    return Grid(page.runs, page.next, lines, len(names))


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
    newest = sa.select(table.c.dag, table.c.version).where(reader.here).order_by(table.c.dag.desc(), table.c.id.desc())
    query, earlier = newest.limit(1), newest.where(table.c.dag < sa.bindparam("dag")).limit(1)
    found, spec = [], cache(reader.spec)
    row = reader.connection.execute(query).first()
    while row:
        found.append(StoredDag(row.dag, spec(row.version)))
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


def _page(reader: Reader, query: sa.Select[*tuple[Any, ...]], limit: int) -> RunPage:
    found = reader.all(RunRow, query.limit(limit + 1))
    return RunPage(found[:limit], found[limit - 1].id if len(found) > limit else None)
