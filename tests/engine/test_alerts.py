"""The manual's alert fires for every run that fails, and for no other."""

import pytest

from tests.engine.world import Act, python, task

FINALLY = {"finally": True}
ALERT = python("alert", when="{{ run.failed_tasks }}", kwargs={"at": "{{ run.failed_tasks }}"}, **FINALLY)


@pytest.mark.parametrize(
    ("tasks", "named"),
    [
        ([task("bad"), task("next", "bad")], ["bad"]),
        ([task("slow"), task("next", "slow")], ["slow"]),
        ([task("bad"), task("slow")], ["bad", "slow"]),
        ([task("gate", wait={"approval": {}}), task("next", "gate")], ["gate"]),
        ([task("queued", pool="missing")], ["queued"]),
        ([task("bad", retries=1, retryDelay="1h")], ["bad"]),
        ([task("a"), task("slow", "a", teardownFor=["a"])], ["slow"]),
        ([task("a"), task("bad", "a", teardownFor=["a"], failsRun=True)], ["bad"]),
        ([task("a"), task("slow", **FINALLY)], ["slow"]),
        ([task("a"), task("bad", **FINALLY)], ["bad"]),
    ],
)
def test_it_fires_once_for_a_failed_run(world, tasks, named):
    world.acts["bad"], world.acts["slow"] = Act(5, exit=1), Act(200)
    run = world.begin(*tasks, ALERT, timeout="1m")
    assert world.finish(run) == "Failed"
    [alert] = world.ran("alert")
    assert (alert.facts.outcome, alert.facts.failed_tasks) == ("Failed", named)
    assert world.states(run)["alert"] == "success"


def test_it_fires_when_a_suspended_run_times_out_between_tasks(world):
    run = world.begin(task("a"), task("b", "a"), ALERT, timeout="1m")
    world.started("a")
    world.edit(run, suspend=True)
    assert (world.finish(run), world.started("alert").facts.failed_tasks) == ("Failed", ["b"])


def test_it_stays_silent_in_a_run_that_is_cancelled_or_succeeds_after_a_failure(world):
    world.acts["bad"], world.acts["slow"] = Act(exit=1), Act(200)
    tolerant = world.run(task("bad"), task("after", "bad", triggerRule="all_done"), ALERT)
    cancelled = world.begin(task("bad"), task("slow"), ALERT, name="other")
    world.wait(20)
    world.edit(cancelled, cancel=True)
    assert (world.finish(tolerant), world.finish(cancelled), world.ran("alert")) == ("Succeeded", "Cancelled", [])


def test_a_condition_that_stays_false_is_asked_only_once_more(world):
    world.acts["bad"] = Act(5, exit=1)
    run = world.run(task("bad", **FINALLY), task("never", when="{{ false }}", **FINALLY))
    assert world.states(run) == {"bad": "failed", "never": "skipped"}
