"""What the history answers, on SQLite and on PostgreSQL."""

import asyncio
from datetime import UTC, datetime

import pytest

from dagwright.api.actions import Act
from dagwright.api.backfills import ListCoveringRuns
from dagwright.api.dags import ListDags
from dagwright.api.errors import MissingError, RefusedError
from dagwright.api.pools import ListPoolHolders
from dagwright.api.runs import GetGrid, ListRuns
from dagwright.api.tasks import GetTimeline
from dagwright.api.xcoms import GetXCom, GetXComUsage, ListXComs
from dagwright.client.summary import fetch_summary, run_summary
from dagwright.core.records import Outcome, RunType, ValueKind
from dagwright.resources.status import Phase, State
from dagwright.store.history import xcoms

TASKS = (
    {"name": "split", "script": "true"},
    {"name": "each", "script": "true", "dependsOn": ["split"], "expand": {"n": [1, 2, 3]}, "pool": "db"},
    {"name": "ask", "wait": {"approval": {}}, "dependsOn": ["each", "split"]},
    {"name": "alert", "script": "true", "finally": True},
)


@pytest.fixture
def run(seeder):
    run = seeder.run("etl", seeder.version(*TASKS), Phase.RUNNING, name="now", conf={"big": 2**63 + 1})
    split = seeder.instance(run, "split")
    first = seeder.attempt(split, Outcome.FAILED, exit_code=3)
    seeder.xcom(split, {"script": "echo first"}, first.name, kind=ValueKind.RENDERED)
    seeder.attempt(split)
    seeder.xcom(split, {"z": 2**63 + 1, "a": "é🙂"})
    seeder.xcom(split, "hunter2", "password", sensitive=True)
    seeder.xcom(split, "job-7", "job", kind=ValueKind.STATE)
    seeder.attempt(seeder.instance(run, "each", State.SUCCESS, 0))
    seeder.attempt(seeder.instance(run, "each", State.FAILED, 1, reason="Error", message="Exit 1"), Outcome.FAILED)
    seeder.attempt(seeder.instance(run, "each", State.RUNNING, 2), None)
    seeder.instance(run, "ask", State.PENDING)
    seeder.instance(run, "alert", State.PENDING)
    seeder.commit()
    return run


async def test_a_run_has_its_graph_with_mapped_tasks_folded(client, run):
    detail = await client.run("now")
    assert [(task.name, task.kind, task.state, task.upstream) for task in detail.tasks] == [
        ("split", "script", State.SUCCESS, []),
        ("each", "script", State.RUNNING, ["split"]),
        ("ask", "approval", State.PENDING, ["each", "split"]),
        ("alert", "script", State.PENDING, []),
    ]
    assert detail.tasks[1].counts == {"success": 1, "failed": 1, "running": 1}
    assert detail.tasks[1].finished_at is None
    assert detail.params == {"big": 2**63 + 1}
    page = await client.instances("now", "each", [State.FAILED, State.RUNNING], offset=1)
    assert ([each.map_index for each in page.instances], page.total) == ([2], 2)
    timeline = await client.call(GetTimeline(run="now"))
    assert [len(row.attempts) for row in timeline.rows] == [2, 1, 1, 1, 0, 0]
    holders = await client.call(ListPoolHolders())
    assert [(each.pool, each.run, each.map_index) for each in holders] == [("db", "now", 2)]


async def test_a_task_has_its_tries_and_says_why(client, run):
    latest = await client.task("now", "split")
    assert [(each.try_number, each.exit_code) for each in latest.attempts] == [(1, 3), (2, None)]
    assert latest.rendered == {}
    assert (await client.task("now", "split", attempt=latest.attempts[0].name)).rendered == {"script": "echo first"}
    failed = await client.task("now", "each")
    assert (failed.instance.map_index, failed.why) == (1, "Exit 1")
    assert (await client.task("now", "ask")).why == "Waiting for each"
    assert (await client.task("now", "alert")).why == "Waiting for each, ask"
    with pytest.raises(MissingError, match='Did you mean "split"'):
        await client.task("now", "spilt")
    with pytest.raises(MissingError, match="no instance 9"):
        await client.task("now", "each", 9)


async def test_the_summary_has_exact_values_and_no_sensitive_ones(client, database, run):
    summary = await asyncio.to_thread(run_summary, database, run.id)
    assert summary == await fetch_summary(client, "now")
    assert [(task.name, task.map_index) for task in summary.tasks][:3] == [
        ("split", None),
        ("each", 0),
        ("each", 1),
    ]
    assert summary.tasks[0].xcoms == {"return_value": {"z": 2**63 + 1, "a": "é🙂"}}
    hidden = await client.call(GetXCom(run="now", task="split", key="password"))
    assert (hidden.text, hidden.size) == (None, 9)
    assert "hunter2" not in repr([await client.call(ListXComs(whole=True)), await client.task("now", "split")])


async def test_nothing_of_another_namespace_shows(client, run):
    attempt = (await client.task("now", "split")).attempt.name
    other = client.within("other")
    assert not (await other.runs()).runs
    assert not (await other.call(ListDags(recent=True))).dags
    assert not (await other.call(GetGrid(dag="etl"))).runs
    assert not (await other.call(ListXComs())).xcoms
    assert not (await other.call(GetXComUsage())).tasks
    assert not await other.call(ListPoolHolders())
    for ref in ("now", f"now~{run.id}"):
        for question in (
            other.run,
            other.instances,
            other.attempts,
            lambda r: other.call(GetTimeline(run=r)),
            lambda r: other.log(r, attempt),
        ):
            with pytest.raises(MissingError, match="No run"):
                await question(ref)


async def test_an_attempt_is_read_only_through_its_own_run(client, seeder, run):
    seeder.run("etl", run.version, name="mine", namespace="other")
    seeder.commit()
    with pytest.raises(MissingError, match="no attempt"):
        await client.within("other").log("mine", (await client.task("now", "split")).attempt.name)


async def test_a_name_finds_the_newest_run_and_a_ref_any(client, seeder):
    old = seeder.run("etl", None, name="nightly", removed=True)
    new = seeder.run("etl", None, name="nightly")
    seeder.commit()
    refs = [run.ref for run in (await client.runs()).runs]
    assert [(await client.run_row(ref)).id for ref in refs] == [new.id, old.id]


async def test_pages_of_runs_and_of_the_grid_tile(client, seeder):
    before, after = seeder.version({"name": "gone", "empty": True}), seeder.version({"name": "new", "empty": True})
    for number in range(7):
        date = datetime(2026, 3, 9 - number // 2, tzinfo=UTC)
        phase = Phase.FAILED if number == 2 else Phase.SUCCEEDED
        run = seeder.run("etl", after if number else before, phase, logical_date=date, run_type=RunType.BACKFILL)
        seeder.instance(run, "new" if number else "gone")
    seeder.run("another", None)
    seeder.commit()
    for question, expected in ((ListRuns, [7, 6, 5, 4, 3, 2, 1]), (GetGrid, [2, 1, 4, 3, 6, 5, 7])):
        ids, cursor = [], None
        while not ids or cursor:
            page = await client.call(question(dag="etl", before=cursor, limit=3))
            ids, cursor = ids + [run.id for run in page.runs], page.next
        assert ids == expected
    assert [run.id for run in (await client.runs(phase=Phase.FAILED)).runs] == [3]
    rows = (await client.call(GetGrid(dag="etl", limit=2))).rows
    assert [(row.task, row.states) for row in rows] == [("new", ["success", None]), ("gone", [None, "success"])]
    assert [(dag.name, len(dag.recent)) for dag in (await client.call(ListDags(recent=True))).dags] == [
        ("another", 1),
        ("etl", 7),
    ]
    covering = await client.call(ListCoveringRuns(dag="etl", first="2026-03-07T00:00Z"))
    assert [run.id for run in covering.runs] == [6, 4, 2]


async def test_pages_of_xcoms_tile_and_are_bounded_in_bytes(client, seeder, monkeypatch):
    version = seeder.version(*TASKS)
    for _ in range(3):
        run = seeder.run("etl", version)
        for index in range(3):
            instance = seeder.instance(run, "each", map_index=index)
            for key in ("a", "B", "é"):
                seeder.xcom(instance, 1, key)
        seeder.xcom(seeder.instance(run, "split"), "x" * 2**20)
    seeder.commit()
    found, after = [], None
    while not found or after:
        page = await client.call(ListXComs(after=after, limit=4))
        found, after = found + page.xcoms, page.next
    assert found == (await client.call(ListXComs())).xcoms
    assert len({(each.run, each.task, each.map_index, each.key) for each in found}) == 30
    assert [(each.cut, len(each.text)) for each in found if each.task == "split"] == [(True, 1000)] * 3

    monkeypatch.setattr(xcoms, "_PAGE_BYTES", 2**20)
    page = await client.call(ListXComs(whole=True))
    assert page.next and [len(each.text) for each in page.xcoms if each.task == "split"] == [2**20 + 2]

    usage = await client.call(GetXComUsage())
    assert [(each.task, each.values, each.size) for each in usage.tasks] == [
        ("split", 3, 3 * 2**20 + 6),
        ("each", 27, 27),
    ]
    assert usage.newest_runs is None
    monkeypatch.setattr(xcoms, "RUNS_ADDED_UP", 2)
    usage = await client.call(GetXComUsage())
    assert (usage.newest_runs, usage.tasks[1].values) == (2, 18)


async def test_bad_arguments_are_refused(client, run):
    for question in (
        client.run("a\0b"),
        client.runs(before=2**70),
        client.runs(limit=0),
        client.instances("now", offset=-1),
        client.call(ListXComs(after="nonsense")),
        client.call(Act(run="now", type="clear")),
    ):
        with pytest.raises(RefusedError):
            await question
