"""Scheduled runs that do not start when they should."""

import pytest

from tests.engine.world import Act, task

HOURLY = {"cron": "0 * * * *"}


def misses(world):
    return [event["message"] for event in world.server.events if event["reason"] == "ScheduleMissed"]


def backfill(first, last):
    return f"dagwright backfill -n default dag --start 2026-03-10T{first}:00Z --end 2026-03-10T{last}:00Z"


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
    [message] = misses(world)
    assert "13:00:00Z" in message and "was away" in message
    assert message.endswith(backfill("12:00", "13:00") if skips else "was away")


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
    assert [each.rpartition("To run them: ")[2] for each in misses(world)[1:]] == (
        [backfill(*skipped)] if skipped else []
    )


def test_a_suspended_dag_misses_nothing(world):
    world.dag(task("a"), schedule=HOURLY)
    hours(world, 0.1)
    world.edit("dag", "dags", suspend=True)
    hours(world, 2)
    world.restart()
    world.edit("dag", "dags", suspend=False)
    hours(world, 1.5)
    assert world.records() and misses(world) == []
