"""Durations, items, params, concerns and Pool queues, on SQLite and on PostgreSQL."""

import json

import pytest

from dagwright.api.attention import DagChange, GetAttention, GetRunVersion
from dagwright.api.errors import MissingError
from dagwright.api.pools import GetPoolQueue
from dagwright.api.runs import GetDurations, GetGrid, ListRuns, ListRunsOfDag
from dagwright.api.summary import GetRun
from dagwright.api.tasks import GetTimeline, ListInstances
from dagwright.api.xcoms import GetXCom, ListXComs
from dagwright.core.records import DagRecord, Instance, Outcome, ValueKind
from dagwright.resources.status import AWAITING_APPROVAL, Phase, State


def script(name, **fields):
    return {"name": name, "script": "true", **fields}


async def test_a_task_has_one_duration_and_the_timeline_sorts_by_it_on_one_scale(client, seeder):
    run = seeder.run("etl", seeder.version(*map(script, ("quick", "retried", "marked"))), name="r")
    quick, retried = seeder.instance(run, "quick"), seeder.instance(run, "retried")
    seeder.attempt(quick, created_at=1000)
    quick.finished_at = 1001.25  # It reported its result long before its pod exited.
    seeder.attempt(retried, Outcome.FAILED, created_at=1010)
    seeder.attempt(retried, created_at=1030)
    retried.started_at = 1011
    seeder.instance(run, "marked", reason="Marked", queued_at=1002, started_at=1009, finished_at=5000)
    seeder.commit()

    expected = {"retried": 24, "quick": 0.25, "marked": None}
    assert {task.name: task.took for task in (await client.run("r")).tasks} == expected
    assert {each.task: each.took for each in (await client.instances("r")).instances} == expected
    assert [each.took for each in (await client.attempts("r")).attempts] == [0.25, 4, 4]
    pages = [await client.call(GetTimeline(run="r", order="took", offset=n, limit=1)) for n in range(3)]
    assert [(page.rows[0].instance.task, page.rows[0].instance.took) for page in pages] == list(expected.items())
    assert {(page.start, page.end) for page in pages} == {(999, 5000)}
    first = (await client.call(GetTimeline(run="r", order="queued"))).rows[0]
    assert (first.instance.task, first.queued_for) == ("marked", 7)


async def test_an_instance_has_its_item_its_params_and_its_tries_after_it_is_dropped(client, seeder):
    tasks = script("export", group="g", params={"own": 1}), script("bill_all", group="g", dependsOn=["export"])
    params = {"day": {"default": "mon"}, "limit": {"default": 5}}
    version = seeder.version(*tasks, params=params, groups=[{"name": "g", "expand": {"who": ["x"]}}])
    run = seeder.run("etl", version, name="r", conf={"day": "tue"}, requested_by="ann", results={"sum": 3})
    seeder.xcom(Instance(run.id, "g"), [{"who": ["north", "s" * 500]}, None], "", kind=ValueKind.EXPANSION)
    for index in (0, 1):
        seeder.xcom(seeder.instance(run, "bill_all", map_index=index), index)
        seeder.instance(run, "export", map_index=index)
    seeder.attempt(Instance(run.id, "export", 2), Outcome.FAILED)
    seeder.attempt(Instance(run.id, "removed"))
    seeder.commit()

    detail, summary = await client.run("r"), await client.call(GetRun(run="r"))
    assert (detail.params, detail.default_params) == ({"day": "tue"}, {"limit": 5})
    assert (summary.requested_by, summary.results) == ("ann", {"sum": 3})
    task = await client.task("r", "export", 1)
    assert json.loads(task.instance.item) == {"who": "s" * 500}
    assert task.params == {"day": "tue", "limit": 5, "own": 1}
    assert (task.same_item, task.dropped_indexes, task.is_dropped) == (["bill_all"], [2], False)
    listed = (await client.call(ListInstances(run="r", search="L_A", items=True))).instances
    assert [each.item[:16] + each.item[120:] for each in listed] == ['{"who": "north"}', '{"who": "sssssss…']
    assert not (await client.call(ListInstances(run="r", search="%"))).total
    assert len((await client.call(ListXComs(task="BILL", key="value", partial=True))).xcoms) == 2
    for name, index, state in (("export", 2, State.FAILED), ("removed", None, State.SUCCESS)):
        gone = await client.task("r", name, index)
        assert (gone.is_dropped, gone.instance.state, len(gone.attempts)) == (True, state, 1)
    with pytest.raises(MissingError, match="no instance 3"):
        await client.task("r", "export", 3)


async def test_what_waits_is_found_by_its_run_and_by_its_pool(client, seeder):
    gates = [{"name": f"gate{n}", "wait": {"approval": {}}} for n in range(11)]
    each = script("each", pool="db", expand={"n": [1]})
    others = script("image"), script("urgent", pool="{{ 'db' }}", priority=5), script("lost", pool="absent")
    version = seeder.version(*gates, each, *others)
    run = seeder.run("etl", version, Phase.RUNNING, name="r")
    for gate in gates:
        seeder.instance(run, gate["name"], State.WAITING, reason=AWAITING_APPROVAL)
    full = {"reason": "PoolFull", "message": 'Too few of the 1 slots of the Pool "db" are free', "queued_at": 1}
    seeder.attempt(seeder.instance(run, "each", State.QUEUED, 0), None)
    for task, index in (("each", 1), ("each", 2), ("urgent", -1)):
        seeder.instance(run, task, State.QUEUED, index, **full)
    seeder.instance(run, "image", State.QUEUED, reason="ImagePullBackOff")
    seeder.instance(run, "lost", State.QUEUED, reason="PoolNotFound")
    seeder.commit()

    found = await client.call(GetAttention(run="r"))
    assert (len(found.approvals.tasks), found.approvals.more_tasks) == (10, 1)
    assert [each.first.task for each in found.stuck.tasks] == ["image", "lost"]
    queue = (await client.call(GetPoolQueue(pool="db"))).tasks
    assert [(each.task, each.map_index, each.instances) for each in queue] == [("urgent", -1, 1), ("each", 1, 2)]
    assert not (await client.within("other").call(GetPoolQueue(pool="db"))).total
    for newest, change in ((version, DagChange.NONE), ("newer", DagChange.CHANGED), (None, DagChange.GONE)):
        seeder.save(DagRecord("default", "etl", version=newest))
        seeder.commit()
        assert (await client.call(GetRunVersion(run="r"))).dag_change is change


async def test_a_mapped_task_does_not_count_the_wait_for_a_retry(client, seeder):
    version = seeder.version(script("each", expand={"n": [1, 2]}))
    for name, second in (("together", 1001), ("retried", 9000)):
        run = seeder.run("etl", version, name=name)
        for index, at in enumerate((1000, second)):
            seeder.attempt(seeder.instance(run, "each", State.FAILED if index else State.SUCCESS, index), created_at=at)
    seeder.commit()
    assert [(await client.run(name)).tasks[0].took for name in ("together", "retried")] == [5, 8]
    assert sorted((await client.call(GetDurations(dag="etl"))).rows[0].seconds) == [5, 8]
    for task, cause in (("each", "Give a map index"), ("eahc", "Did you mean")):
        with pytest.raises(MissingError, match=cause):
            await client.call(GetXCom(run="retried", task=task))


async def test_open_approvals_and_rejections_can_be_found(client, seeder):
    gate = {"name": "gate", "wait": {"approval": {}}, "dependsOn": ["load"]}
    version = seeder.version(script("alert", **{"finally": True}), gate, script("load"), script("other"))
    for name, state, reason in (
        ("asks", State.WAITING, AWAITING_APPROVAL),
        ("sleeps", State.WAITING, "Waiting"),
        ("rejected", State.SKIPPED, "Rejected"),
    ):
        seeder.instance(seeder.run("etl", version, Phase.RUNNING, name=name), "gate", state, reason=reason)
    seeder.commit()
    for filters in ({}, {"dag": "etl"}, {"search": "et", "phase": Phase.RUNNING}):
        assert [run.name for run in (await client.call(ListRuns(needs_approval=True, **filters))).runs] == ["asks"]
    assert [each.first.task for each in (await client.call(GetAttention(run="rejected"))).rejected.tasks] == ["gate"]
    assert [row.task for row in (await client.call(GetGrid(dag="etl"))).rows] == ["load", "gate", "other", "alert"]
    with pytest.raises(MissingError, match="no valid Dag"):
        await client.call(ListRunsOfDag(dag="elt"))
