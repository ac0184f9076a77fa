"""Neither the cluster nor the database grows without bound."""

from dagwright.store import pruning, tables
from tests.engine.world import Act, on_both_databases, task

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


def test_nothing_but_the_watermark_is_left_of_a_deleted_dag(world):
    world.limit(history="5m")
    world.dag(task("a", outlets=["asset"]), schedule=FIVE_BEHIND)
    world.wait(30)
    world.delete("dag", "dags")
    world.wait(PAST_A_SWEEP)
    assert [table.name for table, rows in world.storage.backup().items() if rows] == ["dags"]
    assert not world.server.objects["dagruns"]
