"""Limits hold, capacity is shared fairly, and blocked work hides no other."""

import asyncio

import pytest

from dagwright.kube.pods import PodLauncher
from tests.engine.world import Act, on_both_databases, task


def many(name, count, **fields):
    return task(name, expand={"n": list(range(count))}, **fields)


def test_max_active_tasks_counts_over_all_runs(world):
    world.dag(many("a", 4), maxActiveTasks=3)
    world.finish(world.trigger(), world.trigger())
    assert world.most_at_once() == 3


def test_max_active_counts_one_task_over_runs_and_restarts(world):
    world.acts.update(one=Act(10), free=Act(10))
    world.dag(task("one", maxActive=1), task("free"))
    runs = [world.trigger() for _ in range(3)]
    world.started("one")
    world.restart(after=2)
    world.finish(*runs)
    assert (world.most_at_once("one"), world.most_at_once("free")) == (1, 3)


def test_the_newest_max_active_counts_for_older_runs_too(world):
    world.acts["a"] = Act(10)
    run = world.begin(many("a", 6, maxActive=1))
    world.started("a")
    world.dag(many("a", 6, maxActive=3))
    world.finish(run)
    assert world.most_at_once() == 3


@pytest.mark.parametrize("restarts", [False, True])
def test_a_new_max_active_counts_the_pods_that_are_running_or_queued(world, restarts):
    world.acts["a"] = Act(30)
    old = world.begin(many("a", 5), maxActiveTasks=3)
    world.started("a", 3)
    world.dag(many("a", 2, maxActive=2))
    new = world.trigger()
    if restarts:
        world.restart(after=2)
    world.finish(old, new)
    later = world.executions[3:]
    assert len(later) == 4
    assert max(sum(other.started <= each.started < other.ended for other in world.executions) for each in later) == 2


def test_max_parallel_holds_for_tasks_without_a_pod(world):
    world.acts["work"] = Act(10)
    world.dag(task("work"), name="child")
    each = {"name": "each", "expand": {"n": list(range(5))}, "trigger": {"dag": "child", "wait": True}}
    run = world.begin(each | {"maxParallel": 2})
    world.started("work", 3)
    world.restart(after=1)
    assert world.finish(run) == "Succeeded"
    assert (world.order(), world.most_at_once()) == (["work"] * 5, 2)


def test_finished_pods_do_not_pile_up_where_removing_them_is_slow(world, monkeypatch):
    async def slowly(*arguments, delete=PodLauncher._delete):
        await asyncio.sleep(60)
        await delete(*arguments)

    monkeypatch.setattr(PodLauncher, "_delete", slowly)
    counts = []
    world.server.watchers.append(lambda *_: counts.append(len(world.pods)))
    world.limit(pods=3)
    assert world.finish(world.begin(many("a", 20))) == "Succeeded"
    assert max(counts) <= 2 * 3 + 1


def test_a_task_that_waits_for_removals_says_so_and_can_be_cancelled(world, monkeypatch):
    monkeypatch.setattr(PodLauncher, "_delete", lambda *_: asyncio.Event().wait())
    world.limit(pods=3)
    run = world.begin(many("a", 20))
    world.wait(120)
    assert "are not being removed" in world.instances(run)["a[6]"].message
    world.edit(run, cancel=True)
    assert world.finish(run, within=15) == "Cancelled"


def test_a_pool_counts_slots_over_all_dags(world):
    world.apply("Pool", "db", {"slots": 4})
    world.acts.update(heavy=Act(10), light=Act(10))
    runs = [
        world.begin(many("heavy", 3, pool="db", poolSlots=3), name="one"),
        world.begin(many("light", 3, pool="db"), name="two"),
    ]
    world.wait(5)
    assert (world.status("db", "pools")["used"], world.status("db", "pools")["queued"]) == (4, 4)
    world.finish(*runs)
    assert world.most_at_once("heavy") == 1


def test_a_missing_pool_holds_up_only_its_tasks(world):
    run = world.begin(task("pooled", pool="db", priority=9), task("free"))
    world.wait(10)
    assert (world.order(), world.status(run)["tasks"][0]["reason"]) == (["free"], "PoolNotFound")
    world.apply("Pool", "db", {"slots": 1})
    assert world.finish(run) == "Succeeded"


@pytest.mark.parametrize("limit", ["pool", "dag", "operator"])
def test_a_task_that_has_just_become_due_does_not_overtake_one_of_higher_priority(world, limit):
    world.limit(pods=1 if limit == "operator" else 9)
    world.apply("Pool", "db", {"slots": 1})
    spec = {"pool": {"defaults": {"pool": "db"}}, "dag": {"maxActiveTasks": 1}, "operator": {}}[limit]
    world.run(
        task("low", "first"), task("middle", priority=1), task("high", priority=2), task("first", priority=3), **spec
    )
    assert world.order() == ["first", "high", "middle", "low"]


@pytest.mark.parametrize("fields", [{}, {"pool": "db"}])
def test_a_wide_dag_does_not_keep_others_from_starting(world, fields):
    world.limit(pods=4)
    world.apply("Pool", "db", {"slots": 4})
    world.acts["wide"] = Act(10)
    world.begin(many("wide", 100, **fields), name="wide")
    world.started("wide", 4)
    world.run(task("small", **fields), name="small")
    assert world.order().index("small") < 8


def test_ten_tasks_finish_under_a_quota_for_two_and_spend_no_retry(world):
    world.server.pod_quota = 2
    run = world.run(many("a", 10))
    assert {(each.state, each.tries) for each in world.instances(run).values()} == {("success", 1)}
    assert world.most_at_once() == 2


@pytest.mark.parametrize(("quota", "reason"), [(0, "QuotaTooSmall"), (None, "Forbidden")])
def test_a_pod_that_can_never_be_created_fails_at_once(world, quota, reason):
    world.server.pod_quota = quota
    world.server.forbidden |= set() if quota == 0 else {("POST", "pods")}
    world.finish(run := world.begin(task("a", retries=3)), within=3)
    assert world.instances(run)["a"].reason == reason


@on_both_databases
def test_a_slot_is_held_across_a_restart_and_freed_when_its_holder_is_deleted(world):
    world.apply("Pool", "db", {"slots": 1})
    world.acts["a"] = [Act(9999), Act()]
    holder = world.begin(task("a", pool="db"))
    world.started("a")
    waiting = world.trigger()
    world.restart()
    world.wait(60)
    assert len(world.executions) == 1
    world.stop()
    world.delete(holder)
    world.start(after=5)
    assert world.finish(waiting) == "Succeeded"
    world.wait(2)
    assert world.status("db", "pools")["used"] == 0


def test_pods_are_created_no_faster_than_the_watch_shows_them(world, monkeypatch):
    world.acts["a"] = Act(600)
    monkeypatch.setattr(world.faults, "event_delays", lambda: [3])
    world.begin(many("a", 40))
    world.until(lambda: world.pods)
    world.wait(2)
    assert len(world.pods) == 8
    world.wait(12)
    assert len(world.pods) == 40


def test_a_task_that_can_never_fit_its_pool_says_so_until_the_pool_has_grown(world):
    world.apply("Pool", "pool", {"slots": 2})
    world.acts["small"] = Act(60)
    run = world.begin(task("large", pool="pool", poolSlots=3), task("small", pool="pool"))
    world.wait(5)
    large = world.instances(run)["large"]
    assert (large.reason, "can never fit: it takes 3 slots" in large.message) == ("PoolTooSmall", True)
    world.apply("Pool", "pool", {"slots": 3})
    world.wait(5)
    assert world.instances(run)["large"].reason == "PoolFull"
    assert world.finish(run) == "Succeeded"
