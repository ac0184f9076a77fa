"""The operator dies, is replaced, or loses what it depends on."""

from itertools import count

import pytest

from dagwright.kube.api import FENCE_SECONDS, ApiError
from tests.engine.world import Act, World, on_both_databases, python, task

PAIR = task("a"), python("b", "a", env={"GOT": "{{ ti.xcom_pull('a') }}"})


@on_both_databases
def test_killed_at_any_point_every_try_runs_exactly_once(storage):
    for last in count():
        with World(storage) as world:
            points = count()
            world.acts.update(a=Act(returns="value"), b=Act(returns="done"))
            world.dag(*PAIR)
            world.wait(1)
            world.faults.kills = lambda points=points, last=last: next(points) == last
            assert world.finish(run := world.trigger()) == "Succeeded"
            world.until(lambda: not world.pods, within=5)
            assert world.order() == ["a", "b"], f"Killed at point {last}"
            assert (world.ran("b")[0].env["GOT"], world.xcom(run, "b")) == ("value", "done")
            if next(points) <= last:
                break
    assert last > 40


@on_both_databases
def test_a_deposed_leader_that_lives_on_changes_nothing(world):
    world.acts["a"] = Act(10, returns="value")
    run = world.begin(*PAIR)
    world.started("a")
    old = world.operator
    world.depose()
    assert world.finish(run) == "Succeeded"
    assert (world.order(), type(old.background.failure.exception()).__name__) == (["a", "b"], "DeposedError")


def die_after_creating_a_pod(world):
    """Its uid is then in no commit."""
    world.wait(1)
    world.restarts_after = None
    world.faults.kills = lambda: bool(world.pods)
    run = world.begin(task("a"))
    world.until(lambda: world.pods)
    world.faults.kills = bool
    return run


def test_a_pod_that_ran_and_was_removed_by_force_while_the_operator_was_down_is_not_created_again(world):
    run = die_after_creating_a_pod(world)
    pod = world.started("a").pod
    world.server.change("pods", pod, {"finalizers": []})
    world.server.delete("pods", pod, 0)
    world.start()

    assert world.finish(run) == "Failed"
    assert (world.order(), world.instances(run)["a"].reason) == (["a"], "PodLost")


def test_after_a_takeover_a_pod_keeps_its_name_for_as_long_as_a_late_create_may_come(world, monkeypatch):
    run = die_after_creating_a_pod(world)
    monkeypatch.setattr("tests.engine.world.operators._Lease.took_over", True)
    took_over_at = world.now()
    world.start()

    assert world.finish(run) == "Succeeded"
    world.wait(took_over_at + FENCE_SECONDS - world.now())
    with pytest.raises(ApiError, match="already exists"):
        world.server.create("pods", world.nodes.created[0])
    world.until(lambda: not world.pods, within=5)
    assert world.order() == ["a"]


@pytest.mark.parametrize("outage", ["database_away", "api_away"])
def test_an_outage_of_a_minute_loses_nothing(world, outage):
    world.acts.update(a=Act(10, returns="value"), c=Act(10, returns="reported"))
    run = world.begin(*PAIR, python("c"))
    world.started("a")
    setattr(world.faults, outage, True)
    world.wait(60)
    assert (len(world.pods), world.ran("b")) == (2, [])
    assert world.operator.engine.journal.trouble == ("the database is away" if outage == "database_away" else None)
    setattr(world.faults, outage, False)
    assert world.finish(run) == "Succeeded"
    assert (world.order(), world.ran("b")[0].env["GOT"], world.xcom(run, "c")) == (["a", "c", "b"], "value", "reported")


def test_a_run_gets_through_a_watch_that_has_stalled(world):
    world.wait(1)
    world.faults.event_delays = list
    assert world.finish(world.begin(*PAIR), within=120) == "Succeeded"


def test_an_action_is_not_acknowledged_by_a_commit_that_lacks_its_effect(world):
    world.acts["slow"] = Act(10)
    run = world.begin(task("a"), task("slow"))
    world.wait(5)
    world.faults.database_away = True
    world.ask(run, "clear", "missing")
    world.wait(1)
    world.ask(run, "clear", "a")
    world.wait(1)
    calls = count()
    world.faults.database_away, world.faults.kills = False, lambda: next(calls) == 1
    world.finish(run)
    assert len(world.ran("a")) == 2


@on_both_databases
@pytest.mark.parametrize("database", ["empty", "older"])
def test_a_database_that_is_behind_the_cluster_replays_nothing(world, database):
    world.acts["b"] = [Act(), Act(9999)]
    done = world.begin(task("a"), task("b", "a"))
    world.started("a")
    backup = world.storage.backup() if database == "older" else {}
    world.finish(done)
    under_way = world.trigger()
    world.started("b", 2)
    world.wait(2)
    world.stop()
    world.storage.restore(backup)
    world.start()
    world.wait(60)
    assert (world.order(), world.pods) == (["a", "b"] * 2, [])
    assert (world.status(done)["phase"], world.condition(under_way, "Stalled")["reason"]) == (
        "Succeeded",
        "HistoryLost",
    )


def test_a_run_that_an_older_database_knows_too_little_of_is_not_continued(world):
    world.acts["b"] = Act(60)
    run = world.begin(task("a"), task("b", "a"))
    world.started("a")
    backup = world.storage.backup()
    world.started("b")
    world.wait(2)
    world.stop()
    world.storage.restore(backup)
    world.start()
    assert world.finish(run) == "Failed"
    assert (world.order(), world.record(run).reason) == (["a", "b"], "HistoryLost")


def test_a_scheduled_dagrun_that_is_deleted_before_any_watch_has_shown_it_ends_its_run(world):
    world.dag(task("a", wait={"approval": {}}), schedule={"once": "2026-03-10T12:00:35Z"})
    world.wait(1)
    world.faults.event_delays = list
    world.delete(*world.until(lambda: list(world.server.objects["dagruns"])))
    world.wait(60)
    assert [run.reason for run in world.records()] == ["Deleted"]


def test_a_dagrun_that_is_retried_and_then_deleted_while_the_watch_is_down_ends_its_run(world):
    run = world.begin(task("a", wait={"approval": {}}))
    world.wait(1)
    world.act(run, "reject", by="approver")
    world.wait(2)
    world.ask(run, "clear")
    world.faults.event_delays = list
    world.wait(2)
    world.delete(run)
    world.wait(60)
    assert world.record(run).reason == "Deleted"
