"""A fault in the engine fails or stalls what it was working on, says so, and harms nothing else."""

from json import JSONDecodeError

import pytest

from dagwright.core.timetable import Timetable
from dagwright.engine.attempts import Attempts
from dagwright.engine.reading import SharedReads
from dagwright.store import tables
from tests.engine.acting import RETRY, then_runs
from tests.engine.world import Act, on_both_databases, python, task


@pytest.fixture(autouse=True)
def expecting_errors(world):
    world.expected_errors = ZeroDivisionError, JSONDecodeError


def broken(*_):
    raise ZeroDivisionError("no\0luck")


def test_an_error_fails_its_run_with_the_cause_stops_its_pods_and_leaves_it_fit_for_a_retry(world, monkeypatch):
    world.acts["long"] = [Act(600), Act()]
    with monkeypatch.context() as patch:
        patch.setattr("dagwright.engine.tries.skips_of", lambda plan, task, *_: task.name == "a" and broken())
        run = world.begin(task("a"), task("long"), task("b", "a"))
        other = world.run(task("fine"), name="other")
        operator = world.operator
        assert [world.finish(each, within=30) for each in (run, other)] == ["Failed", "Succeeded"]
    assert world.condition(run, "Stalled")["reason"] == "InternalError"
    assert "ZeroDivisionError: no luck (in broken)" in world.condition(run, "Stalled")["message"]
    world.until(lambda: not world.pods, within=30)
    assert world.operator is operator
    assert sorted(then_runs(world, run, "clear", **RETRY)) == ["a", "b", "long"]


@pytest.mark.parametrize(("part", "method"), [(Attempts, "report"), (Attempts, "claim"), (SharedReads, "xcom")])
def test_an_error_in_a_request_to_the_task_api_does_not_leave_the_run_hanging(world, monkeypatch, part, method):
    async def pull(api):
        await api.xcom("a", "key", None)

    monkeypatch.setattr(part, method, broken)
    world.acts["a"] = Act(first=pull)
    run = world.begin(python("a"))
    assert (world.finish(run, within=30), world.record(run).reason) == ("Failed", "InternalError")


def test_an_error_in_a_schedule_stalls_that_dag_until_it_is_edited(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Timetable, "skip_to_latest", broken)
        world.dag(task("a"), schedule={"every": "1h"})
        assert world.finish(world.run(task("b"), name="other")) == "Succeeded"
    assert world.condition("dag", "Stalled", "dags")["reason"] == "InternalError"
    world.edit("dag", "dags", description="Again")
    world.started("a")


@on_both_databases
def test_a_row_that_the_database_refuses_fails_its_run_and_no_other_of_the_same_commit(world):
    world.acts.update(bad=Act(5, exit=2**70), good=Act(5))
    runs = world.begin(task("bad", retries=3), name="bad"), world.begin(task("good"), name="good")
    assert [world.finish(run, within=30) for run in runs] == ["Failed", "Succeeded"]
    assert [world.record(run).reason for run in runs] == ["InternalError", "Succeeded"]


def test_a_run_whose_version_cannot_be_read_fails_and_the_operator_starts(world):
    world.acts["a"] = Act(600)
    run = world.begin(task("a"), files={"a.txt": "a"})
    world.started("a")
    world.edit("dag", "dags", description="Another version")
    world.wait(2)
    world.stop()
    with world.storage.database.write() as connection:
        connection.execute(
            tables.versions.update().where(tables.versions.c.digest == world.record(run).version).values(spec="{")
        )
    world.start()
    assert (world.finish(run, within=30), world.states(run)) == ("Failed", {"a": "cancelled"})
    world.until(lambda: not (world.pods or world.server.objects["configmaps"]), within=30)


def test_a_run_fails_even_if_stopping_its_tasks_meets_an_error_each_time(world, monkeypatch):
    world.expected_errors = (ZeroDivisionError,)
    run = world.begin(task("a", wait={"approval": {}}))
    world.wait(5)
    monkeypatch.setattr("dagwright.engine.lifecycle.Progress", lambda *_: 1 / 0)
    monkeypatch.setattr("dagwright.engine.lifecycle.Lifecycle._to_cancel", lambda *_: 1 / 0)
    world.edit(run, cancel=True)
    assert world.finish(run, within=5) == "Failed"
