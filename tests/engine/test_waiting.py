"""Sensors, timers, other Dags and triggered runs, none of which holds a pod while it waits."""

from itertools import pairwise

import pytest

from tests.engine.world import Act, on_both_databases, python, task


@pytest.mark.parametrize(("kind", "not_yet"), [(task, Act(exit=75)), (python, Act(returns=False))])
def test_a_sensor_polls_within_one_try_and_holds_nothing_in_between(world, kind, not_yet):
    world.acts["poll"] = [not_yet, not_yet, Act(returns="found")]
    run = world.begin(kind("poll", sensor={"interval": "1m"}, priority=1), task("other"), maxActiveTasks=1)
    world.wait(30)
    assert (world.pods, world.states(run)) == ([], {"poll": "waiting", "other": "success"})
    world.restart()
    world.finish(run)
    assert ([each.try_number for each in world.ran("poll")], world.xcom(run, "poll")) == ([1, 1, 1], "found")
    assert world.ran("poll")[1].started - world.ran("poll")[0].ended == pytest.approx(60, abs=1)


@pytest.mark.parametrize(
    ("sensor", "waits"),
    [
        ({"interval": "1m", "backoff": 2, "maxInterval": "5m"}, [60, 120, 240, 300, 300]),
        ({"interval": "25h", "backoff": 2}, [90_000] * 2),
        ({"interval": "0s", "backoff": 2}, [0] * 2),
    ],
)
def test_a_sensors_interval_grows_up_to_its_limit_also_across_a_restart(world, sensor, waits):
    world.resync_seconds = 100_000
    world.acts["poll"] = [*(Act(exit=75) for _ in waits), Act()]
    run = world.begin(task("poll", sensor=sensor))
    world.wait(100)
    world.restart()
    world.finish(run, within=200_000)
    seen = [later.started - earlier.ended for earlier, later in pairwise(world.ran("poll"))]
    assert seen == pytest.approx(waits, abs=1)


@pytest.mark.parametrize(("soft", "state"), [(False, "failed"), (True, "skipped")])
def test_a_sensor_gives_up_counting_from_its_first_poll_and_without_a_retry(world, soft, state):
    world.acts["poll"] = [Act(exit=75), Act(exit=75), Act(exit=1), Act(exit=75)]
    run = world.run(task("poll", retries=5, sensor={"interval": "1m", "timeout": "5m", "softFail": soft}))
    instance = world.instances(run)["poll"]
    assert (instance.state, instance.reason, instance.tries) == (state, "SensorTimeout", 2)
    assert instance.finished_at - instance.started_at == pytest.approx(300, abs=3)


@on_both_databases
@pytest.mark.parametrize("wait", [{"duration": "10m"}, {"until": "2026-03-10T12:10:30Z"}])
def test_a_timer_survives_a_restart(world, wait):
    began, run = world.now(), world.begin(task("sleep", wait=wait))
    world.wait(200)
    world.restart(after=100)
    assert world.finish(run) == "Succeeded"
    assert (world.record(run).finished_at - began, world.nodes.created) == (pytest.approx(600, abs=1), [])


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"timeout": "3m"}, "success"),
        ({"timeout": "1m"}, "failed"),
        ({"timeout": "90s", "sensor": {"timeout": "1m", "softFail": True}}, "skipped"),
    ],
)
def test_after_an_outage_a_wait_ends_by_whatever_came_first(world, fields, state):
    run = world.begin(task("sleep", wait={"duration": "2m"}, **fields))
    world.wait(5)
    world.restart(after=600)
    world.finish(run)
    assert world.states(run) == {"sleep": state}


def test_a_wait_that_times_out_is_retried(world):
    run = world.run(task("ask", wait={"approval": {}}, timeout="1m", retries=1))
    assert (world.instances(run)["ask"].tries, world.instances(run)["ask"].reason) == (2, "Timeout")


@on_both_databases
def test_a_wait_for_another_dags_task_goes_by_logical_date(world):
    world.acts["slow"] = Act(600)
    world.dag(task("load"), task("slow"), name="other")
    world.dag(task("wait", wait={"dag": {"name": "other", "task": "load", "offset": "1d"}}))
    run = world.trigger(logicalDate="2026-03-02")
    world.trigger("other", logicalDate="2026-03-02")
    world.wait(30)
    world.restart()
    assert world.states(run) == {"wait": "waiting"}
    world.trigger("other", logicalDate="2026-03-01")
    assert world.finish(run, within=10) == "Succeeded"


@pytest.mark.parametrize(("failed_states", "phase"), [([], "Succeeded"), (["failed"], "Failed")])
def test_a_wait_outlasts_the_other_runs_failure_unless_told_otherwise(world, failed_states, phase):
    world.acts["load"] = [Act(exit=1), Act()]
    world.dag(task("load"), name="other-dag")
    world.dag(task("wait", wait={"dag": {"name": "other_dag", "failedStates": failed_states}}))
    run, other = (world.trigger(dag, logicalDate="2026-03-01") for dag in ("dag", "other-dag"))
    world.finish(other)
    world.act(other, "clear")
    assert world.finish(run) == phase


@on_both_databases
@pytest.mark.parametrize(("code", "phase"), [(0, "Succeeded"), (1, "Failed")])
def test_a_trigger_starts_one_run_and_takes_its_outcome(world, code, phase):
    world.acts["inner"] = Act(30, code)
    world.dag(task("inner"), name="child", params={"n": {}})
    run = world.begin(task("start", trigger={"dag": "child", "params": {"n": "{{ 1 + 1 }}"}, "wait": True}))
    world.started("inner")
    world.restart()
    assert world.finish(run) == phase
    assert [(each.conf, each.run_type) for each in world.records("child")] == [({"n": 2}, "triggered")]


@pytest.mark.parametrize(("waits", "phase"), [(True, "Cancelled"), (False, "Succeeded")])
def test_a_cancel_reaches_only_a_run_that_is_waited_for(world, waits, phase):
    world.acts.update(inner=Act(60), slow=Act(60))
    world.dag(task("inner"), name="child")
    run = world.begin(task("start", trigger={"dag": "child", "wait": waits}), task("slow"))
    child = world.started("inner").run
    world.edit(run, cancel=True)
    assert world.finish(child) == phase


def test_dags_that_trigger_each_other_stop_at_the_limit(world):
    world.limit(triggerDepth=3)
    world.run(task("again", trigger={"dag": "dag", "wait": True}))
    assert len(world.records()) == 4
    assert world.instances(world.records()[-1].name)["again"].reason == "TriggerTooDeep"
