"""What a task costs in calls of the database and of the API server."""

import asyncio
import json

import pytest
import sqlalchemy as sa

from dagwright.core.records import ValueKind
from dagwright.kube.writing import ResourceWriter
from dagwright.store import other_runs, queries, values
from dagwright.store.changes import ValueGroup
from tests.engine.world import Act, python, task

TWENTY = {"n": list(range(20))}


def calls(world, length, kind):
    """Of a run that passes a value along a chain."""
    counted = []

    def count(*_):
        counted.append(None)

    links = [kind(f"t{n + 1}", f"t{n}", env={"GOT": f"{{{{ ti.xcom_pull('t{n}') }}}}"}) for n in range(length)]
    world.acts.update({f"t{n}": Act(0.1, returns="value") for n in range(length + 1)})
    world.dag(kind("t0"), *links)
    world.wait(20)
    sa.event.listen(world.storage.database.engine, "checkout", count)
    world.finish(world.trigger())
    sa.event.remove(world.storage.database.engine, "checkout", count)
    return len(counted)


@pytest.mark.parametrize(("kind", "each"), [(task, 1), (python, 2)])
def test_a_hand_off_is_one_commit_and_a_claim_another(world, kind, each):
    calls(world, 1, kind)
    assert calls(world, 11, kind) - calls(world, 1, kind) == 10 * each


def test_what_was_only_observed_is_stored_within_a_second(world):
    world.acts["a"] = Act(60)
    run = world.begin(task("a"))
    world.started("a")
    world.wait(1.1)
    assert world.states(run) == {"a": "running"}


def requests(world, monkeypatch):
    """A list of the methods and paths, which grows."""
    seen, handle = [], world.server.handle
    monkeypatch.setattr(world.server, "handle", lambda *request: seen.append(request[:2]) or handle(*request))
    return seen


def test_a_tasks_end_and_the_start_of_the_next_share_a_status_write_within_a_second(world, monkeypatch):
    world.acts.update(a=Act(60), b=Act(60))
    run = world.begin(task("a"), task("b", "a"))
    first = world.started("a")
    world.wait(50)
    seen = requests(world, monkeypatch)
    world.wait(first.started + 61.1 - world.now())

    assert world.status(run)["counts"] == {"success": 1, "running": 1}
    world.wait(30)
    assert sum(path.endswith("/status") for _, path in seen) == 1


def test_a_status_that_has_waited_for_its_turn_is_not_out_of_date(world, monkeypatch):
    world.dag({"name": "a", "wait": {"duration": "2s"}}, maxActiveRuns=400)
    world.wait(5)
    write, phases = ResourceWriter.write_status, []

    async def slowly(writer, ref, status):
        phases.append(getattr(status, "phase", None))
        await asyncio.sleep(5)
        await write(writer, ref, status)

    monkeypatch.setattr(ResourceWriter, "write_status", slowly)
    world.finish(*[world.trigger() for _ in range(50)])

    assert (phases.count("Running"), phases.count("Succeeded")) == (8, 50)


def test_a_pod_that_was_removed_is_not_asked_after_where_the_watch_is_silent(world, monkeypatch):
    monkeypatch.setattr(world.faults, "event_delays", list)
    seen = requests(world, monkeypatch)
    world.run(task("a"))
    world.wait(100)

    assert [method for method, path in seen if "/pods/" in path] == ["DELETE", "PATCH"]


def reads_of(monkeypatch, module, name):
    """A list that grows with each call of that function of the store."""
    seen, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: seen.append(arguments) or function(*arguments))
    return seen


def test_instances_share_the_read_of_a_joined_result_until_an_action_changes_it(world, monkeypatch):
    pages = reads_of(monkeypatch, values, "read_page")
    world.acts["a"] = Act(returns="first")
    own = {"GOT": "{{ ti.xcom_pull('a')[ti.map_index] }}"}
    run = world.run(task("a", expand=TWENTY), task("b", "a", env=own, expand=TWENTY))
    assert len(pages) == 2

    world.acts["a"] = Act(returns="second")
    world.act(run, "clear", "a", downstream=True, mapIndexes=[3])
    world.finish(run)
    got = [[each.env["GOT"] for each in world.ran("b") if each.index == index] for index in (2, 3)]
    assert got == [["first", "first"], ["first", "second"]]


def test_instances_share_the_look_at_another_run(world, monkeypatch):
    states, previous = (reads_of(monkeypatch, queries, name) for name in ("states_of", "previous_run"))
    standings = reads_of(monkeypatch, other_runs, "standings")
    world.dag(task("a", empty=True, expand=TWENTY, dependsOnPast=True), name="other")
    for day in ("2026-03-01", "2026-03-02"):
        assert world.finish(world.trigger("other", logicalDate=day)) == "Succeeded"
    world.dag(task("w", wait={"dag": {"name": "other", "task": "a"}}, expand={"n": list(range(100))}))

    assert world.finish(world.trigger(logicalDate="2026-03-02")) == "Succeeded"
    assert (len(states), len(previous)) == (1, 2)
    assert 1 <= len(standings) <= 25  # One for each commit, and not one for each instance.


def test_history_keeps_only_the_start_of_a_large_argument(world):
    world.acts.update(a=Act(returns="x" * 50_000), b=Act(60))
    run = world.begin(python("a"), python("b", "a", kwargs={"big": "{{ ti.xcom_pull('a') }}", "day": "{{ ds }}"}))
    pod = world.started("b").pod

    def stored():
        value = values.read_value(
            world.storage.database, ValueGroup(world.record(run).id, ValueKind.RENDERED, "b", -1), pod
        )
        return json.loads(value.text)["python"]["kwargs"]

    whole = stored()
    world.finish(run)
    world.wait(5)
    assert whole["big"] == "x" * 50_000
    assert stored() == whole | {"big": f'"{"x" * 1999}... (50,002 bytes in all)'}
