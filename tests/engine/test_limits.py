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


def test_a_chain_through_depends_on_past_fails_too(world):
    world.dag(waits_for("dag"), name="helper")
    call = task("call", "w", trigger={"dag": "helper", "wait": True}, dependsOnPast=True)
    world.dag(task("w", wait={"duration": "10s"}), call, maxActiveRuns=2)
    first, _ = (world.trigger(logicalDate=f"2026-01-0{day}") for day in (1, 2))
    assert world.finish(first, within=60) == "Failed"
    assert "TriggerDeadlock" in reasons(world)


def test_a_backfill_that_waits_at_the_limit_on_pending_runs_says_so(world):
    world.limit(pendingRuns=1)
    world.dag(task("a"), name="paused", suspend=True)
    world.dag(task("a"), schedule={"cron": "@daily"})
    blocking = world.trigger("paused")
    world.wait(5)
    world.apply("Backfill", "b", {"dag": "dag", "start": "2026-03-01", "end": "2026-03-05"})
    world.wait(60)
    assert world.condition("b", "Reconciling", "backfills")["reason"] == "TooManyPendingRuns"
    world.delete(blocking)
    world.until(lambda: world.status("b", "backfills")["phase"] == "Succeeded")


def test_schedules_leave_half_of_the_pending_runs_to_others_and_lose_no_interval(world):
    world.limit(pendingRuns=10, activeInstances=20)
    schedule = {"every": "1h", "start": "2026-03-08T00:00:00Z", "end": "2026-03-09T23:00:00Z", "catchup": True}
    for name in "ab":
        world.dag(task("a", wait={"duration": "100s"}), name=name, schedule=schedule, maxActiveRuns=1000)
    world.wait(90)
    assert 5 <= sum(record.phase == "Pending" for record in world.records()) <= 7
    world.until(lambda: reasons(world) == ["Succeeded"] * 96)


def test_the_name_of_a_dag_that_never_existed_is_forgotten_with_its_run(world):
    run = world.trigger("absent")
    world.wait(5)
    world.delete(run)
    world.wait(5)
    assert world.operator.engine.catalog.all == {}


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
