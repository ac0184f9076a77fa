"""Runs for past intervals."""

import pytest

from tests.engine.world import Act, on_both_databases, task

DAILY = {"cron": "@daily"}


def backfill(world, name="old", **spec):
    return world.apply("Backfill", name, {"dag": "dag", "start": "2026-03-01", "end": "2026-03-05"} | spec)


def tally(world, name):
    world.until(lambda: world.is_finished(name, "backfills"))
    return [world.status(name, "backfills")[field] for field in ("phase", "total", "succeeded", "failed", "skipped")]


def days(world):
    """In the order in which their runs started, or else were created."""
    return [run.logical_date.day for run in sorted(world.records(), key=lambda run: run.started_at)]


@on_both_databases
def test_a_backfill_goes_oldest_first_within_its_limit_and_across_a_restart(world):
    world.acts["a"] = Act(10)
    world.dag(task("a"), schedule=DAILY)
    backfill(world, maxActiveRuns=2)
    world.started("a", 2)
    assert len(world.records()) == 2
    world.restart(after=20)
    assert tally(world, "old") == ["Succeeded", 5, 5, 0, 0]
    assert (days(world), world.most_at_once()) == ([1, 2, 3, 4, 5], 2)


def test_a_run_that_ends_while_the_operator_starts_is_counted(world):
    world.dag(task("a", wait={"duration": "10s"}), schedule=DAILY)
    backfill(world)
    world.wait(5)
    world.faults.latency = lambda: 0.2
    world.restart(after=20)
    assert tally(world, "old") == ["Succeeded", 5, 5, 0, 0]


@pytest.mark.parametrize(("rerun", "again"), [("none", []), ("failed", [2]), ("all", [1, 2, 3, 4, 5])])
def test_rerun_chooses_among_the_intervals_that_have_a_run(world, rerun, again):
    world.acts["a"] = lambda execution: Act(exit=int(execution.env["DAG_DS"] == "2026-03-02"))
    world.dag(task("a"), schedule=DAILY)
    assert tally(world, backfill(world)) == ["Failed", 5, 4, 1, 0]
    world.acts["a"] = Act()
    assert tally(world, backfill(world, "again", rerun=rerun)) == ["Succeeded", 5, len(again), 0, 5 - len(again)]
    assert days(world)[5:] == again


@on_both_databases
def test_intervals_whose_history_was_removed_run_again_only_when_asked(world):
    world.dag(task("a"), schedule=DAILY, retention={"history": "5m"})
    assert tally(world, backfill(world, start="2026-03-03")) == ["Succeeded", 3, 3, 0, 0]
    world.until(lambda: not any(run.logical_date.day in (3, 4) for run in world.records()))
    world.restart()
    backfill(world, "again")
    world.wait(30)
    (stalled,) = (each for each in world.status("again", "backfills")["conditions"] if each["type"] == "Stalled")
    assert stalled["reason"] == "HistoryRemoved"
    assert "from 2026-03-03T00:00:00+00:00 to 2026-03-04T00:00:00+00:00" in stalled["message"]
    assert sorted(each.env["DAG_DS"][-1] for each in world.executions) == list("12345")
    world.edit("again", "backfills", rerun="all")
    assert tally(world, "again") == ["Succeeded", 5, 5, 0, 0]


def test_a_backfill_is_not_stopped_by_the_removal_of_runs_on_both_sides(world):
    world.acts["a"] = Act(600)
    world.dag(task("a"), schedule=DAILY, retention={"history": "5m"})
    assert tally(world, backfill(world, "later", start="2026-03-07", end="2026-03-08"))[0] == "Succeeded"
    assert tally(world, backfill(world, maxActiveRuns=1)) == ["Succeeded", 5, 5, 0, 0]
    assert {1, 7}.isdisjoint(run.logical_date.day for run in world.records())


def test_a_backfill_does_not_delay_todays_run(world):
    world.acts["a"] = Act(10)
    world.dag(task("a"), schedule=DAILY, maxActiveRuns=3, maxActiveTasks=1)
    backfill(world)
    world.started("a")
    world.finish(world.trigger())
    assert [each.env["DAG_DS"] for each in world.executions[:2]] == ["2026-03-01", "2026-03-10"]


@pytest.mark.parametrize("how", ["cancelled", "deleted", "deleted while no operator runs"])
def test_stopping_a_backfill_cancels_its_runs(world, how):
    world.acts["a"] = Act(9999)
    world.dag(task("a"), schedule=DAILY)
    backfill(world, maxActiveRuns=2)
    world.started("a", 2)
    if how == "cancelled":
        world.edit("old", "backfills", cancel=True)
    else:
        if how != "deleted":
            world.stop()
        world.delete("old", "backfills")
        world.start()
    world.wait(10)
    assert [run.phase for run in world.records()] == ["Cancelled"] * 2


def test_a_suspended_backfill_creates_no_runs(world):
    world.dag(task("a"), schedule=DAILY)
    backfill(world, suspend=True)
    world.wait(60)
    assert not world.records()
    world.edit("old", "backfills", suspend=False)
    assert tally(world, "old")[0] == "Succeeded"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"end": "2026-02-01"}, "comes before the start"),
        ({"params": {"x": 1}}, "no such param"),
        ({"start": "0001-01-01"}, "is not a time"),
    ],
)
def test_a_bad_backfill_is_stalled_with_the_cause(world, spec, cause):
    world.dag(task("a"), schedule=DAILY, timeZone="Asia/Tokyo")
    backfill(world, **spec)
    assert cause in world.until(lambda: world.condition("old", "Stalled", "backfills"))["message"]
