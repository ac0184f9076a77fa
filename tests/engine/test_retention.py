"""Neither the cluster nor the database grows without bound."""

import pytest
import sqlalchemy as sa

from dagwright.engine import journal
from dagwright.store import pruning, tables
from tests.engine.world import Act, on_both_databases, python, task
from tests.store.sample import db

FIVE_BEHIND = {"cron": "* * * * *", "catchup": True, "start": "2026-03-10T11:55:00Z", "end": "2026-03-10T11:59:00Z"}
PAST_A_SWEEP = 1000


@on_both_databases
def test_only_the_newest_dagruns_of_dagwrights_own_stay_beside_those_that_were_applied(world):
    world.dag(task("a"), schedule=FIVE_BEHIND, maxActiveRuns=1, retention={"runs": 2})
    world.trigger(name="applied")
    world.wait(PAST_A_SWEEP)
    assert sorted(world.server.objects["dagruns"]) == ["applied", "dag-20260310-1158", "dag-20260310-1159"]
    assert len(world.records()) == 6


@on_both_databases
def test_history_goes_but_for_the_latest_run_and_nothing_is_replayed(world):
    world.acts["a"] = Act(returns="value")
    world.dag(task("a"), schedule=FIVE_BEHIND, retention={"history": "5m"})
    world.trigger(name="applied", logicalDate="2026-01-01")
    world.wait(PAST_A_SWEEP)
    (latest,) = world.records()
    stored = world.storage.backup()
    assert [
        [row["run_id"] for row in stored[table]] for table in (tables.instances, tables.attempts, tables.values)
    ] == [[latest.id]] * 3
    world.restart()
    assert "history is gone" in world.act("applied", "clear")["message"]
    assert (list(world.server.objects["dagruns"]), world.status("applied")["phase"]) == (["applied"], "Succeeded")
    assert len(world.executions) == 6


@on_both_databases
def test_logs_can_go_before_the_history(world, monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 1)
    runs = [
        world.run(task("a"), name=name, retention=policy)
        for name, policy in (("brief", {"logs": "5m"}), ("long", {}), *[("brief", {"logs": "5m"})] * 2)
    ]
    piece = {"attempt": "pod", "start": 0, "size": 0, "stored": 0, "at": 0, "last": True, "bookmark": "", "data": b""}
    pieces = [piece | {"run_id": run.id} for run in world.records()]
    with world.storage.database.write() as connection:
        connection.execute(tables.logs.insert(), pieces)
    world.wait(PAST_A_SWEEP)
    assert [row["run_id"] for row in world.storage.backup()[tables.logs]] == [world.record(runs[1]).id]
    assert len(world.records()) == 4


def test_nothing_but_the_dates_that_it_has_run_is_left_of_a_deleted_dag(world):
    world.limit(history="5m")
    world.dag(task("a", outlets=["asset"]), schedule=FIVE_BEHIND)
    world.wait(30)
    world.delete("dag", "dags")
    world.wait(PAST_A_SWEEP)
    assert [table.name for table, rows in world.storage.backup().items() if rows] == ["dags", "removed_spans"]
    assert not world.server.objects["dagruns"]


@on_both_databases
@pytest.mark.parametrize(
    ("target", "phase"), [("mail", "Failed"), ("unknown", "Succeeded")], ids=["applied", "refused"]
)
def test_a_run_that_is_pruned_while_its_reopening_waits_for_the_commit_starts_nothing(
    world, monkeypatch, target, phase
):
    run = world.run(python("pay"), task("mail", "pay"))
    world.finish(world.trigger())
    world.wait(3600)
    commit = journal.commit

    def unavailable(*arguments):
        if journal.commit is not commit:
            raise sa.exc.OperationalError(None, None, OSError("away"))
        return commit(*arguments)

    with monkeypatch.context() as patched:
        patched.setattr(journal, "commit", unavailable)
        world.ask(run, "clear", target)
        world.wait(5)
        patched.setattr("time.time", world.now)
        db("prune", world.storage.database.engine.url.render_as_string(hide_password=False), "--older-than=10m")
    world.wait(10)
    world.restart()
    world.ask(run, "clear", "mail")
    world.wait(600)
    assert (world.status(run)["phase"], world.status(run)["actions"][-1]["result"]) == (phase, "Refused")
    assert (world.record(run).reason, world.record(run).version) == (
        "HistoryLost" if phase == "Failed" else phase,
        None,
    )
    assert world.order() == ["pay", "mail"] * 2
