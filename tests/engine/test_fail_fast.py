"""`failFast`: the first task that fails for good stops the run's other work."""

import pytest

from tests.engine.acting import RETRY, then_runs
from tests.engine.world import Act, python, task


def begin(world):
    world.acts.update(bad=[Act(5, exit=1), Act(5, exit=1), Act()], slow=[Act(600), Act()])
    return world.begin(
        task("setup"),
        task("bad", "setup", retries=1, retryDelay="1s"),
        python("slow", "setup", retries=3),
        task("sleeps", wait={"duration": "1m"}),
        task("next", "bad", expand={"n": [1]}),
        task("last", "slow"),
        task("teardown", "next", "last", teardownFor=["setup"]),
        task("report", env={"WHY": "{{ run.outcome }} {{ run.reason }}"}, **{"finally": True}),
        failFast=True,
    )


@pytest.mark.parametrize("crash_after", [None, 0, 0.1, 0.3])
def test_running_tasks_fail_and_the_rest_are_skipped_but_for_the_cleaning_up(world, crash_after):
    run = begin(world)
    if crash_after is not None:
        world.wait(world.started("bad", times=2).started + 5 + crash_after - world.now())
        world.restart()
    assert world.finish(run, within=50) == "Failed"
    assert world.states(run) == {
        **dict.fromkeys(("setup", "teardown", "report"), "success"),
        **dict.fromkeys(("bad", "slow"), "failed"),
        **dict.fromkeys(("sleeps", "next", "last"), "skipped"),
    }
    assert (len(world.ran("slow")), world.ran("report")[0].env["WHY"]) == (1, "Failed TaskFailed")
    assert world.record(run).message.startswith("bad failed (and 1 more)")


def test_a_retry_runs_all_that_was_stopped(world):
    world.finish(run := begin(world))
    assert set(then_runs(world, run, "clear", **RETRY)) == {
        "setup",
        "bad",
        "slow",
        "next",
        "last",
        "teardown",
        "report",
    }
    assert set(world.states(run).values()) == {"success"}


def test_the_run_stays_failed_while_work_that_was_stopped_is_not_done(world):
    world.acts["bad"] = Act(exit=1)
    run = world.run(task("bad"), task("next", "bad"), task("sleeps", wait={"duration": "1m"}), failFast=True)
    assert then_runs(world, run, "markSuccess", "bad") == ["next"]
    assert world.finish(run) == "Failed"


def test_a_teardowns_failure_with_no_work_left_does_not_fail_the_run(world):
    world.acts["teardown"] = Act(exit=1)
    run = world.run(task("setup"), task("teardown", teardownFor=["setup"]), failFast=True)
    assert world.finish(run) == "Succeeded"


def test_a_trigger_rule_that_could_never_be_met_is_refused(world):
    world.dag(task("a"), task("alert", "a", triggerRule="one_failed"), failFast=True)
    assert "under failFast" in world.until(lambda: world.condition("dag", "Stalled", "dags"))["message"]
