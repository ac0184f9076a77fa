"""The work of a query, as the database counts it, does not grow with what it is not about."""

import asyncio
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from dagwright.api.pools import ListPoolHolders
from dagwright.api.tasks import GetTimeline
from dagwright.api.xcoms import ListXComs
from dagwright.client.local import LocalClient
from dagwright.core.records import AssetEvent, BackfillRecord, DagRecord
from dagwright.resources.status import Phase, State
from dagwright.store import pruning, queries, tables, values
from dagwright.store.history.answering import answer
from tests.history.seeding import Seeder, open_database

SIZE = 1000


@pytest.fixture
def seeder(database_url):
    database = open_database(database_url)
    yield Seeder(database)
    database.close()


@contextmanager
def counting(database):
    """Roughly the rows visited: by PostgreSQL's plans, and by SQLite's instructions, ten of which count as one."""
    steps = []

    def visited(plan):
        rows = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0) + plan.get("Rows Removed by Join Filter", 0)
        return rows * plan["Actual Loops"] + sum(map(visited, plan.get("Plans", ())))

    def count(connection, _cursor, statement, parameters, _context, many):
        driver = connection.connection.dbapi_connection
        if connection.dialect.name == "sqlite":
            driver.set_progress_handler(lambda: steps.append(1), 10)
        elif statement.startswith("SELECT") and not many:
            [[[found]]] = driver.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).fetchall()
            steps.append(visited(found["Plan"]))

    sa.event.listen(database.engine, "before_cursor_execute", count)
    yield steps
    sa.event.remove(database.engine, "before_cursor_execute", count)


def history(seeder):
    version = seeder.version({"name": "each", "script": "true", "pool": "few"})
    for number in range(SIZE):
        run = seeder.run("old", version, removed=True, disposable=True)
        seeder.attempt(instance := seeder.instance(run, f"task{number % 50}", map_index=number))
        seeder.xcom(instance, number)
        seeder.save(AssetEvent(number + 1, "default", "often", "old", run.name, "each", -1, 5))
    seeder.commit()
    if seeder.database.engine.dialect.name == "postgresql":
        with seeder.database.write() as connection:
            connection.exec_driver_sql("ANALYZE")
    return version


def test_a_run_that_is_newer_than_the_statistics_is_read_in_linear_time(seeder):
    run, database = seeder.run("new", history(seeder)), seeder.database
    for index in range(SIZE):
        seeder.attempt(instance := seeder.instance(run, "each", map_index=index))
        seeder.xcom(instance, index)
    seeder.commit()
    with counting(database) as steps:
        assert values.count_values(database, run.id, "each", "return_value") == SIZE
        assert len(answer(database, "default", ListXComs(run=run.name, limit=SIZE)).xcoms) == SIZE
        assert len(answer(database, "default", GetTimeline(run=run.name)).rows) == 100
    assert SIZE < sum(steps) < 50 * SIZE


def test_what_is_asked_again_and_again_reads_no_history(seeder):
    run, database = seeder.run("old", history(seeder), Phase.RUNNING), seeder.database
    seeder.attempt(seeder.instance(run, "each", State.RUNNING), None)
    seeder.commit()
    with counting(database) as steps:
        assert [holder.run for holder in answer(database, "default", ListPoolHolders())] == [run.name]
        assert pruning.dags_with_history(database) == [("default", "old")]
        assert queries.first_updated(database, "default", ["never", "often"], 0) == "often"
        assert queries.previous_run(database, run).id == SIZE
        assert pruning.surplus_runs(database, "default", "old", 10, 0, 2**40, []) == []
        assert pruning.prune_history(database, "default", "old", 0, True, []) == 0
    assert 0 < sum(steps) < SIZE / 4


def test_dags_with_history_are_found_in_every_namespace(seeder):
    keys = [("a", "x"), ("a", "y"), ("b", "a"), ("c", "x")]
    for namespace, dag in keys * 2:
        seeder.run(dag, None, namespace=namespace)
    seeder.commit()
    assert pruning.dags_with_history(seeder.database) == keys


def test_large_runs_are_pruned_a_few_at_a_time(seeder):
    for instances in (3000, 900, 900, 900):
        seeder.run("wide", None, counts={"success": instances})
    seeder.commit()
    assert [pruning.prune_history(seeder.database, "default", "wide", 2**40, False, []) for _ in range(4)] == [
        1,
        2,
        1,
        0,
    ]


def test_pruning_takes_more_exceptions_than_a_statement_takes_parameters(seeder):
    kept, surplus = (seeder.run("dag", None, disposable=True, uid=uid) for uid in "ab")
    seeder.save(BackfillRecord("1", "default", "live"))
    seeder.save(BackfillRecord("ended", "default", "ended"))
    seeder.commit()
    database, many = seeder.database, {kept.id, *range(10, 300_000)}
    assert [run.id for run in pruning.surplus_runs(database, "default", "dag", 0, 0, 2**40, many)] == [surplus.id]
    pruning.prune_leftovers(database, 0, [str(each) for each in many])
    assert [backfill.name for backfill in queries.all_backfills(database)] == ["live"]


def test_leftovers_go_but_for_what_a_dag_or_a_run_needs(seeder):
    of_run, of_dag, _ = (seeder.version({"name": name, "empty": True}) for name in "abc")
    seeder.run("dag", of_run)
    seeder.save(DagRecord("default", "dag", version=of_dag, asset_cursor=1))
    for number, (asset, at) in enumerate([("taken", 1), ("twice", 2), ("twice", 3), ("new", 8), ("new", 9)], 1):
        seeder.save(AssetEvent(number, "default", asset, "dag", "run", "task", -1, at))
    seeder.commit()
    pruning.prune_leftovers(seeder.database, 5, [])
    with seeder.database.read() as connection:
        assert set(connection.scalars(sa.select(tables.versions.c.digest))) == {of_run, of_dag}
        assert set(connection.scalars(sa.select(tables.asset_events.c.id))) == {3, 4, 5}


def test_logs_are_pruned_in_batches_from_where_the_last_ended(seeder, monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 2)
    runs = [seeder.run("dag", None, finished_at=at) for at in (1, 2, 2, 3, 9)]
    attempts = [seeder.attempt(seeder.instance(run, "task")) for run in runs]
    seeder.commit()
    for attempt in attempts:
        asyncio.run(seeder.log(attempt, b"said"))

    def left():
        client = LocalClient(seeder.database)
        return [
            asyncio.run(client.log(run.name, each.name)).text for run, each in zip(runs, attempts, strict=True)
        ].count("said")

    assert (pruning.prune_logs(seeder.database, "default", "dag", 5, 0), left()) == (2, 3)
    assert (pruning.prune_logs(seeder.database, "default", "dag", 5, 2), left()) == (3, 1)
    assert (pruning.prune_logs(seeder.database, "default", "dag", 5, 3), left()) == (5, 1)
