"""What would grow or wait without end meets a limit that names itself."""

import pytest

from tests.engine.world import Act, task


def reasons(world, dag=None):
    return [record.reason for record in world.records(dag)]


def settle(world):
    world.wait(60)
    world.until(lambda: world.records() and all(record.finished_at for record in world.records()))
    count = len(world.records())
    world.wait(60)
    assert len(world.records()) == count


def test_a_dag_that_updates_its_own_asset_is_stopped_and_says_so_also_after_a_restart(world):
    world.run(task("a", empty=True, outlets=["x"]), schedule={"assets": {"any": ["x"]}})
    settle(world)
    world.restart()
    world.wait(5)
    assert reasons(world) == ["Succeeded"] * 21 + ["CycleLimit"]
    assert "20 rounds (limits.triggerDepth)" in world.condition("dag", "Stalled", "dags")["message"]


def test_a_cycle_that_takes_an_update_from_outside_in_each_round_goes_on(world):
    world.limit(triggerDepth=2)
    world.dag(task("a", empty=True, outlets=["outside"]), name="feeder")
    world.run(task("a", empty=True, outlets=["own"]), schedule={"assets": {"all": ["own", "outside"]}})
    for _ in range(5):
        world.finish(world.trigger("feeder"))
        world.wait(5)
    assert reasons(world, "dag") == ["Succeeded"] * 6


def test_a_long_chain_of_assets_is_no_cycle(world):
    world.limit(triggerDepth=2, cycleRuns=1)
    for n in range(1, 6):
        world.dag(task("a", empty=True, outlets=[f"x{n}"]), name=f"d{n}", schedule={"assets": {"any": [f"x{n - 1}"]}})
    world.wait(1)
    world.run(task("a", empty=True, outlets=["x0"]))
    world.wait(10)
    assert reasons(world) == ["Succeeded"] * 6


def test_a_dag_that_triggers_itself_twice_is_stopped_also_across_a_restart(world):
    world.limit(cycleRuns=40)
    world.begin(task("a", trigger={"dag": "dag"}), task("b", trigger={"dag": "dag"}))
    world.until(lambda: len(world.records()) > 10)
    world.restart()
    settle(world)
    assert len(world.records()) == 41
    assert "40 runs (limits.cycleRuns)" in world.condition("dag", "Stalled", "dags")["message"]


def test_runs_beyond_the_limit_on_pending_ones_fail_and_scheduled_ones_do_not(world):
    world.limit(pendingRuns=3)
    world.dag(task("a", empty=True), suspend=True, extraParams=True)
    runs = [world.trigger(name=f"r{n}") for n in range(4)]
    world.dag(task("b", empty=True), name="hourly", schedule={"every": "1h"})
    world.wait(4000)
    assert [world.status(run)["phase"] for run in runs] == ["Pending"] * 3 + ["Failed"]
    assert "3 runs that wait to start (limits.pendingRuns)" in world.condition(runs[3], "Stalled")["message"]
    assert reasons(world, "hourly") == ["Succeeded"]
    world.delete(runs[0])
    world.wait(1)
    large, small = world.trigger(params={"text": "x" * 5000}), world.trigger()
    world.wait(1)
    assert [world.record(run).reason for run in (large, small)] == ["TooManyPendingRuns", "DagSuspended"]


def test_a_backfill_over_too_many_intervals_starts_no_run(world):
    world.limit(backfillRuns=500)
    world.dag(task("a"), schedule={"cron": "@daily"})
    world.apply("Backfill", "old", {"dag": "dag", "start": "1026-03-01", "end": "2026-03-05"})
    world.wait(10)
    assert "500 intervals (limits.backfillRuns)" in world.condition("old", "Stalled", "backfills")["message"]
    assert world.records() == []


def test_a_namespace_has_a_limit_on_its_dags_and_keeps_those_that_it_has(world):
    world.limit(dagsPerNamespace=2)
    for name in "bca":
        world.dag(task("t"), name=name)
        world.wait(2)
    world.restart()
    world.wait(2)
    assert [world.condition(name, "Ready", "dags")["reason"] for name in "bca"] == ["Valid", "Valid", "TooManyDags"]


def waits_for(dag, **fields):
    return task(f"call-{dag}", trigger={"dag": dag, "wait": True}, **fields)


def test_a_run_that_waits_for_a_run_of_its_own_full_dag_fails(world):
    run = world.run(waits_for("dag"), maxActiveRuns=1)
    assert reasons(world) == ["TaskFailed", "TriggerDeadlock"]
    assert "all 1 places under the maxActiveRuns of dag" in world.condition(run, "Stalled")["message"]


def test_two_dags_that_wait_for_each_other_fail(world):
    for own, other in ("ab", "ba"):
        world.dag(waits_for(other), name=own, maxActiveRuns=1)
    assert world.finish(world.trigger("a"), world.trigger("b"), within=60) == "Failed"
    assert "TriggerDeadlock" in reasons(world)


def test_a_chain_through_a_dag_with_room_fails_too(world):
    world.dag(waits_for("dag"), name="middle")
    world.run(waits_for("middle"), maxActiveRuns=1)
    assert reasons(world) == ["TaskFailed", "TaskFailed", "TriggerDeadlock"]


def test_a_triggered_run_waits_for_a_place_that_will_come_free(world):
    world.acts["work"] = Act(300)
    again = waits_for("dag", when="{{ dag_run.run_type == 'manual' and params.again }}")
    world.dag(again, task("work", when="{{ not params.again }}"), params={"again": {"default": False}}, maxActiveRuns=2)
    world.trigger()
    assert world.finish(world.trigger(params={"again": True})) == "Succeeded"


def group(steps, items):
    tasks = [task(f"s{n}", *([f"s{n - 1}"] if n else []), group="g", pool="late") for n in range(steps)]
    return tasks, [{"name": "g", "expand": {"n": list(range(items))}}]


def test_pending_instances_count_against_the_limit_also_after_a_restart(world):
    world.limit(activeInstances=1000)
    tasks, groups = group(20, 50)
    world.dag(*tasks, groups=groups, maxActiveRuns=19)
    runs = [world.trigger() for _ in range(5)]
    world.wait(30)
    world.restart()
    world.wait(30)
    assert [len(world.instances(run)) for run in runs] == [1000, 20, 20, 20, 20]
    assert world.finish(world.run(task("a", expand={"n": [1, 2]}), name="small"), within=30) == "Succeeded"


def test_runs_that_each_need_more_memory_than_is_left_finish_one_after_another(world):
    world.limit(activeInstances=300)
    first, second = (task(name, *after, empty=True, expand={"n": list(range(290))}) for name, *after in ("a", "bw"))
    world.dag(first, task("w", "a", wait={"duration": "20s"}), second)
    runs = [world.trigger() for _ in range(4)]
    assert [world.finish(run) for run in runs] == ["Succeeded"] * 4


def test_a_run_that_would_not_fit_even_alone_fails(world):
    world.limit(activeInstances=300)
    run = world.run(
        *(task(name, *after, empty=True, expand={"n": list(range(290))}) for name, *after in ("a", "ba", "cb"))
    )
    assert "over 750 instances, which is 2.5 times limits.activeInstances" in world.condition(run, "Stalled")["message"]


def test_runs_wait_to_start_and_are_not_taken_up_again_while_memory_is_short(world):
    world.limit(activeInstances=100)
    world.dag(task("gate", wait={"approval": {}}), *(task(f"t{n}", empty=True) for n in range(24)))
    done = world.trigger()
    world.wait(5)
    world.act(done, "reject", by="me")
    runs = [world.trigger() for _ in range(4)]
    world.wait(10)
    assert [world.record(run).reason for run in runs] == ["", "", "InstanceLimit", "InstanceLimit"]
    assert "cannot be taken up now" in world.act(done, "clear")["message"]
    world.act(runs[0], "approve", by="me")
    world.wait(10)
    assert world.record(runs[2]).phase == "Running"


@pytest.mark.parametrize("date", ["0001-01-01", "0001-06-01T00:00:00Z", "9999-12-31T23:59:59Z"])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/Los_Angeles"])
def test_a_logical_date_at_an_end_of_the_calendar_is_refused_with_the_cause(world, date, zone):
    world.dag(task("a"), timeZone=zone, schedule={"cron": "@daily"})
    run, parent = (
        world.trigger(logicalDate=date),
        world.begin(task("t", trigger={"dag": "dag", "logicalDate": date}), name="p"),
    )
    world.finish(run, parent)
    assert (world.record(run).reason, world.instances(parent)["t"].reason) == ("InvalidSpec", "InvalidParams")
    assert date in world.record(run).message


@pytest.mark.parametrize("date", ["0002-01-02", "9998-12-30T23:59:59Z"])
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_any_other_date_runs(world, date, zone):
    world.dag(
        task("a", env={"NEXT": "{{ ds }} {{ logical_date.add(days=1) }}"}),
        timeZone=zone,
        schedule={"cron": "@daily"},
    )
    assert world.finish(world.trigger(logicalDate=date)) == "Succeeded"
