"""Filters of runs, and a Dag's grid, durations, versions and assets."""

from datetime import UTC, datetime

import pytest

from dagwright.api.assets import ListAssetEvents, ListAssets
from dagwright.api.dags import ListDags
from dagwright.api.errors import MissingError
from dagwright.api.runs import GetDurations, GetGrid, ListRuns
from dagwright.api.versions import GetDagGraph, GetVersion, ListVersions
from dagwright.core.records import AssetEvent, DagRecord
from dagwright.resources.status import Phase

TASK = {"name": "a", "script": "true"}
BERLIN = {"cron": "@daily", "timeZone": "Europe/Berlin"}
MARCH_IN_BERLIN = datetime(2026, 2, 28, 23, tzinfo=UTC)


async def test_runs_and_dags_are_filtered(seeder, client):
    berlin = seeder.version(TASK, schedule=BERLIN, dagId="Daily_Sales", tags=["money"])
    seeder.run("daily-sales", berlin, Phase.FAILED, name="berlin", logical_date=MARCH_IN_BERLIN, backfill="uid")
    seeder.run("other", seeder.version(TASK), name="utc", logical_date=MARCH_IN_BERLIN)
    seeder.run("other", None, Phase.FAILED, name="undated", logical_date=None, created_at=1772366400)
    seeder.run("daily-sales", berlin, namespace="elsewhere")
    seeder.commit()
    for filters, names, dags in (
        ({"dag": "Daily_Sales", "phase": "Failed"}, ["berlin"], 1),
        ({"search": "y_sal"}, ["berlin"], 1),
        ({"search": "e"}, ["undated", "utc", "berlin"], 2),
        ({"search": "%"}, [], 0),
        ({"tag": "money"}, ["berlin"], 1),
        ({"start": "2026-03-01", "end": "2026-03-01"}, ["undated", "berlin"], None),
        ({"end": "2026-02-28"}, ["utc"], None),
        ({"dag": "other", "end": "9999-12-31"}, ["undated", "utc"], 1),
        ({"version": berlin}, ["berlin"], None),
        ({"backfill": "uid"}, ["berlin"], None),
    ):
        page = await client.call(ListRuns(**filters))
        assert ([run.name for run in page.runs], page.matching_dags) == (names, dags), filters
    assert [run.time_zone for run in (await client.runs()).runs] == ["UTC", "UTC", "Europe/Berlin"]
    page = await client.call(ListDags(tag="money", state="failing"))
    assert ([dag.name for dag in page.dags], page.tags) == (["daily-sales"], ["money"])
    assert "@daily" in page.dags[0].schedule


async def test_the_grid_pages_through_runs_that_never_started_and_durations_match_the_tasks(seeder, client):
    version = seeder.version(TASK)
    for day in range(1, 6):
        date = datetime(2026, 3, day, tzinfo=UTC)
        if day % 2:
            seeder.attempt(seeder.instance(seeder.run("d", version, name=f"r{day}", logical_date=date), "a"))
        else:
            seeder.run("d", None, Phase.FAILED, name=f"r{day}", logical_date=None, created_at=date.timestamp())
    seeder.commit()
    pages = [await client.call(GetGrid(dag="d", limit=1))]
    while pages[-1].next:
        pages.append(await client.call(GetGrid(dag="d", limit=1, before=pages[-1].next)))
    assert [page.runs[0].name for page in pages] == ["r5", "r4", "r3", "r2", "r1"]
    [row] = (await client.call(GetDurations(dag="d", start="2026-03-04"))).rows
    assert row.seconds == [(await client.run("r5")).tasks[0].took, None]


async def test_versions_belong_to_their_dag_and_need_no_run(seeder, client):
    old, new = seeder.version(TASK), seeder.version(TASK, {"name": "b", "empty": True, "dependsOn": ["a"]})
    foreign = seeder.version(TASK, description="private")
    seeder.run("d", old), seeder.run("d", old), seeder.run("d", foreign, namespace="elsewhere")
    seeder.save(DagRecord("default", "d", version=new))
    seeder.commit()
    page = await client.call(ListVersions(dag="d"))
    assert [(row.version, row.runs) for row in page.versions] == [(new, 0), (old, 2)]
    assert [task.upstream for task in (await client.call(GetDagGraph(dag="d"))).tasks] == [[], ["a"]]
    assert not (await client.call(GetVersion(dag="d", version=old))).is_current
    with pytest.raises(MissingError):
        await client.call(GetVersion(dag="d", version=foreign))


async def test_assets_join_dags_by_name_or_uri_and_lead_to_their_runs(seeder, client):
    producer = seeder.version(TASK | {"outlets": ["orders"]}, assetUris={"orders": "s3://o"}, dagId="Make")
    consumer = seeder.version(TASK, schedule={"assets": {"all": ["s3://o", {"any": ["rates"]}]}})
    seeder.save(DagRecord("default", "use", version=consumer))
    seeder.run("make", producer, name="first", given_id="manual__1")
    seeder.save(AssetEvent(10, "default", "orders", "Make", "manual__1", "a", -1, 5.0, {"rows": 1}))
    seeder.save(AssetEvent(11, "default", "orders", "", "", "", -1, 6.0, requested_by="ann"))
    seeder.save(AssetEvent(12, "elsewhere", "orders", "", "", "", -1, 7.0))
    seeder.commit()
    rows = (await client.call(ListAssets(deleted=True))).assets
    assert [(row.name, row.producers, row.consumers, row.updated_at) for row in rows] == [
        ("orders", ["make"], ["use"], 6.0),
        ("rates", [], ["use"], None),
    ]
    assert not any(row.producers for row in (await client.call(ListAssets())).assets)
    events = (await client.call(ListAssetEvents(asset="orders"))).events
    assert [(each.run, each.requested_by, each.extra) for each in events] == [
        (None, "ann", {}),
        ("first", "", {"rows": 1}),
    ]
