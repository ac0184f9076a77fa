"""Setups, teardowns and `finally` tasks around work that is cleared, marked or cancelled."""

import random

import pytest

from dagwright.core.planning import plan_dag
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import InvalidError
from tests.engine.acting import RETRY, then_runs
from tests.engine.world import Act, on_both_databases, task

GROUP = [{"name": "g", "expand": {"n": [1, 2]}}]


def bracketed(*down_after, **of_b):
    return task("setup"), task("a", "setup"), task("b", "a", **of_b), task("down", *down_after, teardownFor=["setup"])


def test_retry_runs_what_failed_with_its_setup_and_cleanups(world):
    world.acts["work"] = [Act(exit=1), Act()]
    tasks = task("other"), task("setup"), task("work", "setup"), task("down", teardownFor=["setup"])
    run = world.run(*tasks, task("alert", **{"finally": True}))
    assert then_runs(world, run, "clear", **RETRY) == ["setup", "work", "down", "alert"]
    assert world.status(run)["phase"] == "Succeeded"


def test_every_item_that_is_retried_gets_its_setup_again_after_a_shared_teardown(world):
    world.acts["work"] = Act(exit=1)
    tasks = task("setup", group="g"), task("work", "setup", group="g"), task("down", teardownFor=["setup"])
    run = world.run(*tasks, groups=GROUP)
    assert sorted(then_runs(world, run, "clear", **RETRY)) == ["down", "setup", "setup", "work", "work"]


@on_both_databases
def test_an_item_that_is_cleared_later_gets_its_setup_too(world):
    tasks = task("setup", group="g"), task("work", "setup", group="g"), task("down", teardownFor=["setup"])
    run = world.run(*tasks, groups=GROUP)
    world.acts["work"] = Act(600)
    world.act(run, "clear", "work", mapIndexes=[0])
    world.started("work", 3)
    world.restart()
    assert then_runs(world, run, "clear", "work", mapIndexes=[1]) == ["setup", "work", "down"]


@pytest.mark.parametrize("mapped", [{}, {"expand": {"n": [1, 2]}}])
def test_retried_work_waits_for_a_setup_that_it_does_not_follow_directly(world, mapped):
    world.acts |= {"setup": Act(30), "b": [Act(exit=1), Act()]}
    run = world.run(task("setup", **mapped), *bracketed()[1:])
    assert then_runs(world, run, "clear", **RETRY)[-3:] == ["setup", "b", "down"]
    assert world.ran("b")[1].started >= max(each.ended for each in world.ran("setup"))


@pytest.mark.parametrize("down_after", [[], ["b"]])
def test_retried_work_does_not_run_if_its_setup_fails_this_time(world, down_after):
    world.acts |= {"setup": [Act(), Act(exit=1), Act()], "b": [Act(exit=1), Act()]}
    run = world.run(*bracketed(*down_after))
    assert then_runs(world, run, "clear", **RETRY) == ["setup"]
    assert world.instances(run)["b"].reason == "SetupDidNotSucceed"
    assert then_runs(world, run, "clear", **RETRY) == ["setup", "b", "down"]


@pytest.mark.parametrize(("code", "rule"), [(1, "all_done"), (1, "one_failed"), (99, "none_failed")])
def test_work_after_a_task_that_handles_the_end_of_a_setup_runs(world, code, rule):
    world.acts["setup"] = Act(exit=code)
    run = world.run(*bracketed("c", triggerRule=rule), task("c", "b"))
    assert world.states(run)["c"] == "success"


def test_one_retried_item_leaves_the_setups_and_teardowns_of_the_others(world):
    items = task("lock", "db", group="g"), task("work", "lock", group="g")
    run = world.run(task("db"), *items, task("down", "work", group="g", teardownFor=["db", "lock"]), groups=GROUP)
    assert then_runs(world, run, "clear", "work", mapIndexes=[1]) == ["db", "lock", "work", "down"]


NESTED = (
    task("creds"),
    task("cluster", "creds"),
    task("work", "cluster"),
    task("delete", "work", teardownFor=["cluster"]),
)


def test_a_retried_teardown_waits_for_the_setup_around_it(world):
    world.acts |= {"creds": Act(30), "delete": [Act(exit=1), Act()]}
    run = world.run(*NESTED, task("revoke", "delete", teardownFor=["creds"]))
    assert then_runs(world, run, "clear", **RETRY) == ["creds", "delete", "revoke"]
    assert world.ran("delete")[1].started >= world.ran("creds")[1].ended


def test_a_setup_that_is_marked_needs_no_setup_of_its_own(world):
    world.acts["cluster"] = Act(exit=1)
    run = world.run(*NESTED, task("revoke", "cluster", teardownFor=["creds"]))
    assert then_runs(world, run, "markSuccess", "cluster") == ["work", "delete"]


def test_marking_one_item_of_a_setup_leaves_the_teardown_to_the_others(world):
    world.acts["work"] = Act(600)
    tasks = task("setup", group="g"), task("work", "setup", group="g"), task("down", teardownFor=["setup"])
    run = world.begin(*tasks, groups=GROUP)
    world.started("work", 2)
    assert then_runs(world, run, "markFailed", "setup", mapIndexes=[0], downstream=True) == ["down"]


def test_a_teardown_waits_for_cleared_work_that_it_does_not_follow_directly(world):
    world.acts["a"] = Act(30)
    run = world.run(*bracketed("b"))
    assert then_runs(world, run, "clear", "a") == ["setup", "a", "down"]
    assert world.ran("down")[1].started >= world.ran("a")[1].ended


def test_after_a_cancel_a_teardown_waits_until_all_its_work_has_stopped(world):
    world.acts["a"] = Act(9999)
    run = world.begin(*bracketed("b"))
    world.started("a")
    world.edit(run, cancel=True)
    assert world.finish(run) == "Cancelled"
    assert world.instances(run)["down"].queued_at >= world.instances(run)["a"].finished_at


def test_a_setup_that_runs_again_gets_its_own_setup_and_all_its_teardowns(world):
    world.acts["work"] = [Act(exit=1), Act()]
    outer = task("creds"), task("revoke", "cluster", teardownFor=["creds"])
    inner = task("cluster", "creds"), task("work", "cluster"), task("delete", "work", teardownFor=["cluster"])
    other = task("other", "cluster"), task("bill", "other", teardownFor=["cluster"])
    again = then_runs(world, world.run(*outer, *inner, *other), "clear", **RETRY)
    assert (again[:2], sorted(again[2:])) == (["creds", "cluster"], ["bill", "delete", "revoke", "work"])


def test_work_that_a_newer_version_adds_gets_its_setup_and_teardown(world):
    world.acts["other"] = [Act(exit=1), Act()]
    run = world.run(task("other"), *bracketed())
    world.dag(task("other"), *bracketed(), task("added", "setup"))
    world.wait(1)
    again = then_runs(world, run, "clear", latestVersion=True, **RETRY)
    assert [name for name in again if name != "other"] == ["setup", "added", "down"]


def test_marking_downstream_leaves_the_cleaning_up_to_run(world):
    world.acts["a"] = Act(9999)
    run = world.begin(*bracketed("b"), task("alert", "b", **{"finally": True}))
    world.started("a")
    assert then_runs(world, run, "markFailed", "a", downstream=True) == ["down", "alert"]


def test_a_finally_task_is_mapped_anew_after_a_retry(world):
    world.acts["a"] = [Act(exit=1), Act()]
    run = world.run(task("a"), task("alert", expand={"name": "{{ run.failed_tasks }}"}, **{"finally": True}))
    assert world.order() == ["a", "alert"]
    assert then_runs(world, run, "clear", **RETRY) == ["a"]


def test_too_much_work_between_setups_and_teardowns_is_refused(monkeypatch):
    monkeypatch.setattr("dagwright.core.planning.MOST_EDGES", 3)
    assert plan_dag(DagSpec.model_validate({"tasks": bracketed("b")})).guards == {
        "setup": [],
        "a": [],
        "b": ["setup"],
        "down": ["a"],
    }
    with pytest.raises(InvalidError, match="between setups and teardowns"):
        plan_dag(DagSpec.model_validate({"tasks": [*bracketed("b"), task("second", "b", teardownFor=["setup"])]}))


@pytest.mark.parametrize("seed", range(25))
def test_however_a_run_is_cleared_work_starts_only_between_its_setup_and_its_teardown(world, seed):
    chance, names = random.Random(seed), [f"t{n}" for n in range(7)]
    tasks = [task(name, *chance.sample(names[:n], min(n, chance.randint(1, 2)))) for n, name in enumerate(names)]
    setups = {f"down-{setup}": setup for setup in chance.sample(names[:4], 2)}
    tasks += [task(name, *chance.sample(names[4:], 1), teardownFor=[setup]) for name, setup in setups.items()]
    world.acts |= {name: [Act(chance.randint(1, 9), exit=chance.random() < 0.15) for _ in range(9)] for name in names}
    run = world.begin(*tasks)
    for _ in range(6):
        world.wait(chance.choice([2, 10, 100]))
        if chance.random() < 0.5:
            world.act(run, "clear", **RETRY)
        else:
            world.act(run, "clear", chance.choice([*names, *setups]))
    world.finish(run)

    plan = plan_dag(DagSpec.model_validate({"tasks": tasks}))
    for teardown, setup in setups.items():
        made = [each.ended for each in world.ran(setup) if each.completed and not each.act.exit]
        undone = [each.started for each in world.ran(teardown)]
        for name in plan.descendants(setup) & plan.ancestors(teardown):
            for work in world.ran(name):
                since = max(moment for moment in made if moment <= work.started)
                assert not any(since <= moment < work.ended for moment in undone), name
        if world.states(run)[setup] == "success":
            assert undone[-1] >= made[-1]
