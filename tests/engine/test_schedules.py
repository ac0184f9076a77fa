"""Each interval runs once. The world's clock starts at 12:00:30 on 10 March 2026."""

from datetime import datetime

import pytest

from tests.engine.world import Act, on_both_databases, python, task

MINUTELY = {"cron": "* * * * *"}


def windows(world):
    return [f"{run.interval_start:%M}-{run.interval_end:%M}" for run in world.records()]


def minutes(world):
    return [datetime.fromisoformat(each.env["DAG_LOGICAL_DATE"]).minute for each in world.executions]


@on_both_databases
def test_a_tick_runs_the_interval_that_has_just_ended(world):
    world.dag(task("a"), schedule=MINUTELY | {"delay": "10s"})
    world.wait(39)
    assert (world.records(), world.status("dag", "dags")["nextRun"]) == ([], "2026-03-10T12:01:10Z")
    world.wait(10)
    assert (windows(world), world.status("dag-20260310-1200")["runType"]) == (["00-01"], "scheduled")
    assert world.status("dag", "dags")["lastResult"] == "Succeeded"


@on_both_databases
@pytest.mark.parametrize(("catchup", "expected"), [(True, [0, 1, 2, 3, 4, 5]), (False, [0, 5])])
def test_five_missed_ticks_give_five_runs_with_catchup_and_otherwise_one(world, catchup, expected):
    world.dag(task("a"), schedule=MINUTELY | {"catchup": catchup})
    world.wait(40)
    world.restart(after=300)
    world.restart()
    world.wait(20)
    assert sorted(minutes(world)) == expected


def test_ticks_queue_in_order_behind_a_slow_run(world):
    world.acts["a"] = [Act(250), Act()]
    world.dag(task("a"), schedule=MINUTELY, maxActiveRuns=1)
    world.wait(200)
    world.restart()
    world.wait(110)
    assert (minutes(world), world.most_at_once()) == ([0, 1, 2, 3, 4], 1)


def test_a_long_catch_up_creates_runs_only_as_there_is_room(world):
    world.acts["a"] = Act(10)
    world.dag(task("a"), schedule=MINUTELY | {"catchup": True, "start": "2025-01-01"}, maxActiveRuns=2)
    world.wait(15)
    assert windows(world) == ["00-01", "01-02", "02-03", "03-04"]


def test_a_suspended_dag_has_no_ticks(world):
    world.dag(task("a"), schedule=MINUTELY, suspend=True)
    world.wait(160)
    assert not world.records()
    world.edit("dag", "dags", suspend=False)
    world.wait(5)
    assert minutes(world) == [2]


@pytest.mark.parametrize(
    ("specs", "is_suspended"),
    [
        ([{"startSuspended": True}], True),
        ([{"startSuspended": True}, {}], True),
        ([{"startSuspended": True}, {"startSuspended": True, "suspend": False}, {"startSuspended": True}], False),
        ([{}, {"startSuspended": True}], False),
        ([{"suspend": True}, {"startSuspended": True}], True),
        ([{"suspend": True}, {}], False),
    ],
)
def test_start_suspended_holds_only_a_dag_that_has_never_been_active(world, specs, is_suspended):
    for spec in specs:
        world.dag(task("a"), schedule=MINUTELY, **spec)
        world.wait(3)
        world.restart()
    world.wait(100)
    assert (not world.records()) == is_suspended


def test_editing_a_schedule_neither_repeats_nor_drops_time(world):
    world.dag(task("a"), schedule=MINUTELY)
    world.wait(100)
    world.edit("dag", "dags", schedule={"cron": "*/5 * * * *"})
    world.wait(500)
    assert windows(world) == ["00-01", "01-02", "02-05", "05-10"]


def test_a_change_from_instants_to_intervals_runs_each_logical_date_once(world):
    world.dag(task("a"), schedule=MINUTELY | {"window": "instant"})
    world.wait(100)
    world.edit("dag", "dags", schedule=MINUTELY)
    world.wait(180)
    assert minutes(world) == [1, 2, 3, 4]


@pytest.mark.parametrize("schedule", [{"once": True}, MINUTELY | {"catchup": True, "start": "2026-03-10T11:59:00Z"}])
@pytest.mark.parametrize("lost", ["the Dag", "the database"])
def test_nothing_is_replayed_after_losing(world, schedule, lost):
    world.dag(task("a"), schedule=schedule)
    world.finish(run := world.started("a").run)
    world.delete(run)
    world.stop()
    if lost == "the Dag":
        world.delete("dag", "dags")
        world.dag(task("a"), schedule=schedule)
    else:
        world.storage.wipe()
    world.start()
    world.wait(15)
    assert len(world.executions) == 1


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"schedule": MINUTELY, "params": {"day": {}}}, "params.day: a scheduled run has nobody to give this param"),
        ({"schedule": {"cron": "0 0 30 2 *"}}, "schedule.cron: '0 0 30 2 *' never fires"),
    ],
)
def test_a_schedule_that_cannot_work_is_not_ready_at_once(world, spec, cause):
    world.dag(task("a"), **spec)
    world.wait(1)
    ready = world.condition("dag", "Ready", "dags")
    assert (ready["status"], cause in ready["message"]) == ("False", True)


@on_both_databases
def test_the_previous_success_is_in_the_context(world):
    world.acts["a"] = [Act(), Act(exit=1), Act()]
    world.dag(python("a"), schedule=MINUTELY)
    world.wait(160)
    seen = [each.facts.previous_success and each.facts.previous_success["interval_end"] for each in world.executions]
    assert seen == [None, "2026-03-10T12:01:00+00:00", "2026-03-10T12:01:00+00:00"]


MIGRATED = MINUTELY | {"catchup": True, "start": "2020-01-01", "since": "applied"}


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize("event", ["an outage", "an edit", "a deletion", "a lost database"])
def test_since_applied_replays_nothing_and_then_catches_up_after(world, event, has_run):
    world.dag(task("a"), schedule=MIGRATED)
    world.wait(40 if has_run else 10)
    assert (minutes(world), world.status("dag", "dags")["scheduledSince"]) == ([0] * has_run, "2026-03-10T12:00:30Z")
    if event == "a deletion":
        world.delete("dag", "dags")
    elif event == "an edit":
        world.edit("dag", "dags", suspend=True)
    else:
        world.stop()
    world.wait(160 if has_run else 190)
    if event in ("a deletion", "an edit"):
        world.dag(task("b"), schedule=MIGRATED)
    else:
        if event == "a lost database":
            world.storage.wipe()
        world.start()
    world.wait(25)
    assert sorted(minutes(world))[:3] == [0, 1, 2]
    assert len(set(minutes(world))) == len(minutes(world)) <= 4


def test_a_dag_that_is_applied_while_no_operator_runs_counts_from_its_creation(world):
    world.stop()
    world.dag(task("a"), schedule=MIGRATED)
    world.wait(100)
    world.start()
    world.wait(25)
    assert sorted(minutes(world)) == [0, 1]


def test_a_dag_that_gets_its_schedule_later_counts_from_then(world):
    world.dag(task("a"))
    world.wait(120)
    world.edit("dag", "dags", schedule=MIGRATED)
    world.wait(40)
    assert minutes(world) == [2]


def test_a_dag_that_gets_since_applied_while_it_catches_up_loses_no_interval(world):
    world.acts["a"] = Act(3)
    behind = MINUTELY | {"catchup": True, "start": "2026-03-10T11:55:00Z"}
    world.dag(task("a"), schedule=behind, maxActiveRuns=1)
    world.started("a")
    world.edit("dag", "dags", schedule=behind | {"since": "applied"})
    world.wait(50)
    assert minutes(world) == [55, 56, 57, 58, 59, 0]


def test_a_backfill_reaches_back_past_since(world):
    world.dag(task("a"), schedule=MIGRATED)
    world.apply("Backfill", "old", {"dag": "dag", "start": "2020-01-01", "end": "2020-01-01T00:01:00Z"})
    world.wait(20)
    assert [f"{run.logical_date:%Y %H:%M}" for run in world.records()] == ["2020 00:00", "2020 00:01"]


def test_several_lines_catch_up_and_are_backfilled_with_one_run_for_a_shared_time(world):
    world.dag(task("a"), schedule={"cron": ["*/2 * * * *", "*/3 * * * *"], "catchup": True})
    world.wait(5)
    world.restart(after=460)
    world.wait(10)
    assert windows(world) == ["00-02", "02-03", "03-04", "04-06", "06-08"]
    assert world.status("dag", "dags")["schedule"] == "*/2 * * * *; */3 * * * *"
    world.apply("Backfill", "old", {"dag": "dag", "start": "2026-03-10T11:54:00Z", "end": "2026-03-10T12:02:00Z"})
    world.until(lambda: world.is_finished("old", "backfills"))
    backfilled = [each for each, run in zip(windows(world), world.records(), strict=True) if run.backfill]
    assert backfilled == ["54-56", "56-57", "57-58", "58-00"]
