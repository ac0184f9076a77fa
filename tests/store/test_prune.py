"""`dagwright db prune`."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from dagwright.core.records import DagRecord, RunType
from dagwright.resources.status import Phase, State
from dagwright.store import deleting, pruning, queries, tables
from dagwright.store.usage import usage_by_namespace
from tests.history.seeding import Seeder
from tests.store.sample import db, rows_of

DAY = 86400
TASK = {"name": "task", "script": "true"}


@pytest.fixture
def seeder(connect):
    (database := connect()).lead()
    return Seeder(database)


def add_run(seeder, dag="dag", phase=Phase.SUCCEEDED, days_ago=10, **fields):
    """With a value of 100 bytes that names an artifact, and a log."""
    run = seeder.run(dag, seeder.version(TASK), phase, created_at=time.time() - days_ago * DAY, **fields)
    attempt = seeder.attempt(instance := seeder.instance(run, "task"))
    seeder.xcom(instance, f"artifact-{run.id:032}".ljust(98))
    seeder.commit()
    asyncio.run(seeder.log(attempt, b"said"))
    return run.id


def runs_in(seeder, table=tables.runs):
    with seeder.database.read() as connection:
        return set(connection.scalars(sa.select(table.c.id if table is tables.runs else table.c.run_id)))


def test_runs_are_chosen_by_age_namespace_and_dag(seeder, database_url, monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 2)
    for _ in range(5):
        add_run(seeder)
    recent, sibling = add_run(seeder, days_ago=1), add_run(seeder, "sibling")
    elsewhere = add_run(seeder, namespace="other")

    said = db("prune", database_url, "--older-than=5d", "-n", "default", "--dag=dag")
    assert said.stdout.splitlines()[1].split()[:4] == ["default", "dag", "5", "500"]
    assert "Freed 500 bytes of values" in said.stderr
    assert [runs_in(seeder, table) for table in (tables.runs, *deleting.HISTORY_TABLES)] == [
        {recent, sibling, elsewhere}
    ] * 6
    db("prune", database_url, "--older-than=5d", "-n", "default")
    assert runs_in(seeder) == {recent, elsewhere}
    db("prune", database_url, "--older-than=0s")
    assert (runs_in(seeder), usage_by_namespace(seeder.database)) == (set(), {})


def test_a_dry_run_says_the_same_and_removes_nothing(seeder, database_url):
    add_run(seeder)
    before = rows_of(seeder.database)
    dry = db("prune", database_url, "--older-than=1d", "--dry-run")
    assert rows_of(seeder.database) == before
    real = db("prune", database_url, "--older-than=1d")
    assert (dry.stdout, dry.stderr) == (real.stdout, real.stderr.replace("Freed", "Would free"))


@pytest.mark.parametrize(("option", "table"), [("--logs-only", tables.logs), ("--values-only", tables.values)])
def test_logs_or_values_go_alone_even_of_the_latest_run(seeder, database_url, option, table):
    seeder.save(DagRecord("default", "dag", version=seeder.version(TASK)))
    latest, unfinished = add_run(seeder), add_run(seeder, phase=Phase.RUNNING)
    db("prune", database_url, "--older-than=0s", option)
    assert runs_in(seeder, tables.artifact_holds) == runs_in(seeder, tables.values)
    for each in {tables.runs, *deleting.HISTORY_TABLES} - {tables.artifact_holds}:
        assert runs_in(seeder, each) == ({unfinished} if each is table else {latest, unfinished})


def test_what_unfinished_and_future_runs_depend_on_stays(seeder, database_url):
    seeder.save(DagRecord("default", "dag", version=seeder.version(TASK)))
    scheduled = {"run_type": RunType.SCHEDULED}
    add_run(seeder, **scheduled)
    needed = {
        "the success before the unfinished run": add_run(seeder, **scheduled),
        "the interval before it": add_run(seeder, phase=Phase.FAILED, **scheduled),
        "the unfinished run": add_run(seeder, phase=Phase.RUNNING, **scheduled),
    }
    add_run(seeder, **scheduled)
    needed["the latest success"] = add_run(seeder)
    needed["the latest interval"] = add_run(seeder, phase=Phase.FAILED, **scheduled)
    add_run(seeder, phase=Phase.FAILED)
    needed["the latest run"] = add_run(seeder, phase=Phase.FAILED)
    needed["an awaited child"] = child = add_run(seeder, "child")
    parent, lingering = seeder.run("parent", None, Phase.RUNNING), seeder.run("lingering", None)
    seeder.instance(parent, "trigger", State.WAITING, child=child, in_try=True)
    seeder.attempt(seeder.instance(lingering, "task"), None)
    seeder.commit()

    assert "Kept 7 runs" in db("prune", database_url, "--older-than=0s").stderr
    assert runs_in(seeder) == {*needed.values(), parent.id, lingering.id}


def test_backfilled_intervals_stay_until_the_schedule_has_caught_up_with_them(seeder, database_url):
    start = datetime(2020, 1, 1, tzinfo=UTC)
    version = seeder.version(TASK, schedule={"cron": "@daily", "catchup": True, "start": "2020-01-01"})
    seeder.save(DagRecord("default", "dag", 1, version, watermark=start + timedelta(1)))
    _, *ahead = (add_run(seeder, run_type=RunType.BACKFILL, interval_end=start + timedelta(n)) for n in (1, 2, 3))
    db("prune", database_url, "--older-than=0s")
    assert runs_in(seeder) == set(ahead)


def test_a_dagrun_of_dagwrights_own_can_still_be_found_by_retention(seeder, database_url):
    run = add_run(seeder, disposable=True, uid="uid")
    db("prune", database_url, "--older-than=0s")
    assert runs_in(seeder, tables.values) == runs_in(seeder, tables.instances) == set()
    [surplus] = pruning.surplus_runs(seeder.database, "default", "dag", 0, 0, 2**40, [])
    assert (surplus.id, surplus.version) == (run, None)
    assert "from 0 runs" in db("prune", database_url, "--older-than=0s").stderr


def test_a_run_that_is_partly_deleted_counts_as_gone_and_the_rest_goes_next_time(seeder, database_url, monkeypatch):
    run = seeder.run("dag", seeder.version(TASK))
    for index in range(7):
        seeder.xcom(seeder.instance(run, "task", map_index=index), index)
    seeder.commit()
    sizes = iter([3])
    monkeypatch.setattr(deleting, "batch_size", lambda _: next(sizes))
    with pytest.raises(StopIteration):
        deleting.delete_runs(seeder.database, [run.id])
    assert len(rows_of(seeder.database)["task_values"]) == 4
    assert queries.run_by_id(seeder.database, run.id).version is None

    sizes = iter([3] * 10)
    db("prune", database_url, "--older-than=0s")
    assert runs_in(seeder) == runs_in(seeder, tables.values) == runs_in(seeder, tables.instances) == set()


def test_a_run_that_was_reopened_after_it_was_chosen_stays_whole(seeder):
    run = add_run(seeder, phase=Phase.RUNNING)
    before = rows_of(seeder.database)
    deleting.delete_runs(seeder.database, [run])
    deleting.delete_rows(seeder.database, tables.values, [run])
    assert rows_of(seeder.database) == before


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "Missing option '--older-than'"),
        (["--older-than=soon"], "Invalid value for '--older-than'"),
        (["--older-than=1d", "--dag=dag"], "--dag needs --namespace"),
        (["--older-than=1d", "--logs-only", "--values-only"], "not both"),
        (["--older-than=1d"], "There is no database at"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, said):
    assert said in db("prune", f"sqlite:///{tmp_path}/none.db", *options, exits=2).stderr
