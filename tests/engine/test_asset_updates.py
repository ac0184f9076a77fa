"""Updates of assets from outside, by AssetUpdate resources."""

import asyncio

import pytest

from dagwright.resources.base import REQUESTED_BY_ANNOTATION
from dagwright.templates.renderer import Renderer
from tests.engine.world import on_both_databases, task

PLURAL = "assetupdates"


def consumer(world, name="consumer", asset="orders", **spec):
    world.dag(task("use", empty=True), name=name, schedule={"assets": {"any": [asset]}}, **spec)
    world.wait(3)


def update(world, name="update", asset="orders", **spec):
    return world.apply("AssetUpdate", name, {"asset": asset, **spec}, annotations={REQUESTED_BY_ANNOTATION: "ana"})


def reason(world, name):
    return world.until(lambda: world.condition(name, "Ready", PLURAL).get("reason"))


def taken(world, dag="consumer"):
    world.wait(10)
    return [event for run in world.records(dag) for events in run.asset_events.values() for event in events]


@on_both_databases
def test_it_starts_the_dags_that_wait_and_names_its_user(world):
    consumer(world)
    consumer(world, "other", "refunds")
    update(world, extra={"rows": 12})
    [event] = taken(world)
    source = {"source_dag_id": None, "source_run_id": None, "source_task_id": None, "source_map_index": -1}
    assert event == source | {"timestamp": event["timestamp"], "extra": {"rows": 12}, "requested_by": "ana"}
    assert world.condition("update", "Ready", PLURAL)["status"] == "True"
    assert (world.status("update", PLURAL)["dags"], taken(world, "other")) == (["consumer"], [])


def test_it_reaches_a_dag_that_is_still_being_checked(world, monkeypatch):
    async def slow(*arguments, check=Renderer.check):
        await asyncio.sleep(0.3)
        return await check(*arguments)

    consumer(world, "other", "refunds")
    monkeypatch.setattr(Renderer, "check", slow)
    world.dag(task("use", empty=True), name="consumer", schedule={"assets": {"any": ["orders"]}})
    world.wait(0.1)
    assert (reason(world, update(world)), len(taken(world))) == ("Recorded", 1)


def test_its_status_says_when_no_dag_waits(world):
    consumer(world, assetUris={"orders": "s3://orders"})
    world.delete("consumer", "dags")
    world.wait(3)
    assert reason(world, update(world)) == "NoDagWaits"
    assert world.status("update", PLURAL)["phase"] == "Succeeded"


@pytest.mark.parametrize("asset", ["orders", "s3://orders"])
def test_a_name_and_its_uri_reach_the_same_dags(world, asset):
    consumer(world, assetUris={"orders": "s3://orders"})
    consumer(world, "by-uri", "s3://orders")
    update(world, asset=asset)
    assert [len(taken(world, dag)) for dag in ("consumer", "by-uri")] == [1, 1]
    assert world.status("update", PLURAL)["dags"] == ["by-uri", "consumer"]


@on_both_databases
def test_a_crash_before_its_status_is_written_records_no_second_update(world):
    consumer(world)
    reason(world, update(world))
    world.stop()
    world.server.change(PLURAL, "update", status={})
    world.start()
    assert (reason(world, "update"), len(taken(world))) == ("Recorded", 1)


def test_it_is_removed_a_day_later_also_across_a_restart_and_counts_until_then(world):
    world.limit(assetUpdates=1)
    world.resync_seconds = 3600
    consumer(world)
    reason(world, update(world))
    world.wait(80_000)
    world.restart()
    assert reason(world, update(world, "second")) == "TooManyAssetUpdates"
    world.wait(6000)
    assert list(world.server.objects[PLURAL]) == ["update"]
    world.wait(500)
    assert (list(world.server.objects[PLURAL]), len(taken(world))) == ([], 1)
    assert (reason(world, update(world)), len(taken(world))) == ("Recorded", 2)


@pytest.mark.parametrize("spec", [{"extra": {"text": "x" * 5000}}, {"asset": "alias:orders"}])
def test_an_invalid_one_is_refused_and_soon_removed(world, spec):
    consumer(world)
    assert reason(world, update(world, **spec)) == "InvalidSpec"
    world.wait(310)
    assert (world.server.objects[PLURAL], taken(world)) == ({}, [])
