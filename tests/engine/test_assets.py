"""Dags that run when others update their assets."""

from dagwright.core.records import AssetEvent
from dagwright.store import queries
from tests.engine.world import Act, on_both_databases, python, task


def produce(world, asset):
    return world.run(task(f"make-{asset}", outlets=[asset]), name=f"maker-{asset}")


def sources(world):
    events = (each.facts.asset_events for each in world.ran("use"))
    return [{asset: [event["source_run_id"] for event in found] for asset, found in each.items()} for each in events]


@on_both_databases
def test_all_waits_for_each_asset_across_a_restart_and_takes_every_event_once(world):
    world.dag(python("use"), schedule={"assets": {"all": ["a", "b"]}})
    first, second = produce(world, "a"), produce(world, "a")
    world.restart()
    assert not world.records("dag")
    third = produce(world, "b")
    world.restart()
    produce(world, "b")
    world.wait(30)
    assert sources(world) == [{"a": [first, second], "b": [third]}]


def test_events_that_come_while_there_is_no_room_share_the_next_run(world):
    world.acts["use"] = Act(60)
    world.dag(python("use"), schedule={"assets": {"any": ["a", "b"]}}, maxActiveRuns=1)
    first, second, third = (produce(world, asset) for asset in "aba")
    world.wait(200)
    assert sources(world) == [{"a": [first]}, {"b": [second], "a": [third]}]


def test_only_work_that_succeeds_after_the_dag_exists_counts(world):
    produce(world, "a")
    world.dag(python("use"), schedule={"assets": {"any": ["a"]}})
    world.acts["make-a"] = Act(exit=1)
    world.act(produce(world, "a"), "markSuccess", "make-a")
    world.wait(30)
    assert not world.records("dag")


@on_both_databases
def test_a_dag_that_never_runs_keeps_only_the_newest_of_an_assets_old_events(world):
    world.limit(history="1m")
    world.dag(python("use"), schedule={"assets": {"all": ["a", "b"]}})
    newest = [produce(world, "a") for _ in range(3)][-1]
    world.wait(1000)
    assert len(queries.select(world.storage.database, AssetEvent)) == 1
    other = produce(world, "b")
    world.started("use")
    assert sources(world) == [{"a": [newest], "b": [other]}]
