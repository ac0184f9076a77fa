"""Scheduled runs that do not start when they should."""

import pytest

from tests.engine.test_schedules import MINUTELY, minutes
from tests.engine.world import Act, task

HOURLY = {"cron": "0 * * * *"}


def misses(world):
    return [event["message"] for event in world.server.events if event["reason"] == "ScheduleMissed"]


def backfill(first, last):
    return f"dagwright backfill -n default dag --start 2026-03-10T{first}:00Z --end 2026-03-10T{last}:00Z"


def commands(world):
    return [each.rpartition("To run them: ")[2] for each in misses(world) if "skipped" in each]


def hours(world, count):
    world.resync_seconds = 3600
    world.wait(count * 3600)


def test_runs_on_time_and_the_past_of_a_new_dag_are_not_missed(world):
    world.acts["a"] = Act(300)
    world.dag(task("a"), maxActiveRuns=1, schedule=HOURLY | {"start": "2026-03-10T08:00:00Z", "catchup": True})
    hours(world, 2.1)
    assert (len(world.records()), misses(world)) == (6, [])


def test_a_run_behind_a_slow_one_is_missed_once(world):
    world.acts["a"] = Act(4 * 3600)
    world.dag(task("a"), maxActiveRuns=1, schedule=HOURLY)
    hours(world, 2.5)
    world.restart()
    hours(world, 2)
    assert misses(world) == [
        "The run that was due at 2026-03-10T14:00:00Z did not start in time. "
        "The Dag is at its maxActiveRuns. This run starts when one finishes"
    ]


def test_a_broken_dag_misses_the_run_of_its_last_good_version(world):
    world.dag(task("a"), schedule=HOURLY)
    hours(world, 0.1)
    world.dag(task("a", "typo"), schedule=HOURLY)
    for _ in range(3):
        world.restart()
        hours(world, 0.7)
    [message] = misses(world)
    assert "13:00:00Z" in message and 'no task "typo"' in message


@pytest.mark.parametrize(("away", "catchup", "skips"), [(3, False, True), (3, True, False), (1, False, False)])
def test_an_outage_of_the_operator_is_reported_when_it_is_back(world, away, catchup, skips):
    world.dag(task("a"), schedule=HOURLY | {"catchup": catchup})
    hours(world, 0.1)
    world.restart(after=away * 3600)
    hours(world, 1.5)
    message, *others = misses(world)
    assert "13:00:00Z" in message and "was away" in message
    assert (len(others), commands(world)) == (skips, [backfill("12:00", "13:00")] * skips)


def test_ticks_that_pass_while_the_database_is_away_are_skipped_and_named(world):
    world.dag(task("a"), schedule=MINUTELY)
    world.wait(10)
    world.faults.database_away = True
    world.wait(330)
    world.faults.database_away = False
    world.wait(20)
    assert minutes(world) == [0, 5]
    world.wait(40)
    assert [each.logical_date.minute for each in world.records()][:2] == [0, 5]
    assert commands(world) == [backfill("12:01", "12:04")]


@pytest.mark.parametrize("first_outage", [2.005, 2.2])
def test_each_outage_behind_a_slow_run_names_its_own_intervals(world, first_outage):
    world.acts["a"] = Act(20 * 3600)
    world.dag(task("a"), maxActiveRuns=1, schedule=HOURLY)
    hours(world, first_outage)
    for _ in range(2):
        world.restart(after=3 * 3600)
        hours(world, 0.1)
    assert commands(world) == [backfill("14:00", "15:00"), backfill("17:00", "18:00")]


def test_a_queue_that_stays_full_is_reported_once_and_so_are_its_skips(world):
    world.acts["a"] = [Act(110 * 60), Act(150)]
    world.dag(task("a"), maxActiveRuns=1, schedule=MINUTELY)
    hours(world, 2.2)
    assert (len(misses(world)), commands(world)) == (2, [backfill("13:41", "13:49")])


def test_a_miss_counts_again_once_the_queue_is_gone(world):
    world.acts["a"] = [Act(4.5 * 3600), *[Act(2400)] * 5, *[Act()] * 4, Act(2 * 3600)]
    world.dag(task("a"), maxActiveRuns=1, schedule=HOURLY)
    hours(world, 12.5)
    assert [each.split()[6] for each in misses(world)] == ["2026-03-10T14:00:00Z", "2026-03-11T00:00:00Z"]


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize(
    ("schedule", "skipped"),
    [
        ({}, ("13:00", "15:00")),
        ({"window": "instant"}, ("14:00", "16:00")),
        ({"delay": "10m"}, ("13:00", "15:00")),
        ({"end": "2026-03-10T14:30:00Z"}, ("13:00", "14:00")),
        ({"catchup": True}, None),
    ],
)
def test_a_repaired_dag_says_which_intervals_it_has_lost(world, schedule, skipped, has_run):
    world.resync_seconds = 3600
    world.wait(0 if has_run else 3600)
    world.dag(task("a"), schedule=HOURLY | schedule)
    hours(world, 1.25 if has_run else 0.25)
    world.dag(task("a", "typo"), schedule=HOURLY | schedule)
    hours(world, 4.1)
    world.dag(task("a"), schedule=HOURLY | schedule)
    world.wait(10)
    world.restart()
    hours(world, 2)
    assert commands(world) == ([backfill(*skipped)] if skipped else [])


def test_the_command_leaves_out_time_that_ran_under_an_earlier_schedule(world):
    world.dag(task("a"), schedule=HOURLY)
    hours(world, 1.25)
    world.dag(task("a", "typo"), schedule=HOURLY)
    hours(world, 8)
    world.dag(task("a"), schedule={"cron": "30 */2 * * *"})
    world.wait(10)
    assert commands(world) == [backfill("14:30", "16:30")]


def test_a_suspended_dag_misses_nothing(world):
    world.dag(task("a"), schedule=HOURLY)
    hours(world, 0.1)
    world.edit("dag", "dags", suspend=True)
    hours(world, 2)
    world.restart()
    world.edit("dag", "dags", suspend=False)
    hours(world, 1.5)
    assert world.records() and misses(world) == []
