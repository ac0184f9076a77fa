"""`whenLate`: a task that runs only if others have not succeeded in time."""

import pytest

from tests.engine.world import Act, task

_TOLD = {"LATE": "{{ ti.xcom_pull('alert', key='late').tasks | join(' ') }}"}


def alert(**late):
    return task("alert", whenLate={"after": "1m"} | late, env=_TOLD)


def test_it_runs_at_the_deadline_while_the_work_goes_on_and_only_once(world):
    world.acts["slow"] = Act(200)
    began = world.now()
    run = world.begin(task("quick"), task("slow"), task("next", "slow"), task("end", **{"finally": True}), alert())
    world.wait(20)
    world.restart()
    assert world.started("alert").started - began == pytest.approx(60, abs=3)
    world.restart()
    assert world.finish(run) == "Succeeded"
    assert ([each.env["LATE"] for each in world.ran("alert")], world.record(run).late) == (["slow next"], True)


def test_it_is_skipped_with_what_follows_as_soon_as_its_tasks_are_in_time(world):
    world.acts["slow"] = Act(200)
    run = world.begin(task("quick", expand={"n": [1, 2]}), task("slow"), alert(tasks=["quick"]), task("page", "alert"))
    world.wait(10)
    assert (world.states(run)["alert"], world.states(run)["page"]) == ("skipped", "skipped")
    world.finish(run)
    assert not world.record(run).late


@pytest.mark.parametrize(
    ("watched", "tolerated", "runs"), [(["bad"], True, True), ([], False, True), ([], True, False)]
)
def test_a_failure_makes_it_certain_before_the_deadline(world, watched, tolerated, runs):
    world.acts["bad"] = Act(exit=1)
    after = task("next", "bad", triggerRule="all_done" if tolerated else "all_success")
    world.finish(run := world.begin(task("bad"), after, alert(tasks=watched)), within=20)
    assert (bool(world.ran("alert")), world.record(run).late) == (runs, False)


@pytest.mark.parametrize(
    ("late", "state"),
    [
        ({}, "skipped"),
        ({"since": "created"}, "skipped"),
        ({"since": "logicalDate"}, "success"),
        ({"since": "logicalDate", "scheduledOnly": True}, "skipped"),
    ],
)
def test_what_the_deadline_of_a_run_for_an_old_date_is_counted_from(world, late, state):
    world.finish(run := world.trigger(world.dag(task("work"), alert(**late)), logicalDate="2026-03-01"))
    assert world.states(run)["alert"] == state


def test_a_cancel_ends_the_watch(world):
    world.acts["slow"] = Act(200)
    run = world.begin(task("slow"), alert())
    world.started("slow")
    world.edit(run, cancel=True)
    assert (world.finish(run, within=10), world.ran("alert")) == ("Cancelled", [])


def test_a_task_that_does_not_exist_is_refused(world):
    world.dag(task("load"), alert(tasks=["laod"]))
    assert 'Did you mean "load"' in world.until(lambda: world.condition("dag", "Stalled", "dags"))["message"]


def test_every_try_is_told_what_was_late_also_after_a_clear(world):
    world.acts.update(slow=Act(200), alert=[Act(exit=1), Act(exit=1), Act(), Act()])
    run = world.run(task("slow"), alert() | {"retries": 2, "retryDelay": "1s"})
    world.act(run, "clear", "alert")
    assert (world.finish(run), [each.env["LATE"] for each in world.ran("alert")]) == ("Succeeded", ["slow"] * 4)
    assert world.xcom(run, "alert", "late")["tasks"] == ["slow"]
