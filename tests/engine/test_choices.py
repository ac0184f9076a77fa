"""Which tasks run: conditions, branches, short circuits, and cleaning up."""

import time

import pytest

from dagwright.core.failures import TaskError
from dagwright.core.planning import plan_dag
from dagwright.core.results import skips_of
from dagwright.resources.dag import DagSpec
from tests.engine.world import Act, on_both_databases, python, task


@pytest.mark.parametrize(("returned", "state"), [("yes", "success"), ("false", "skipped"), ("", "skipped")])
def test_when_decides_by_an_upstream_value(world, returned, state):
    world.acts["a"] = Act(returns=returned)
    run = world.run(task("a"), task("b", "a", when="{{ ti.xcom_pull('a', default='') }}"), task("c", "b"))
    assert world.states(run) == {"a": "success", "b": state, "c": state}
    assert len(world.nodes.created) == (3 if state == "success" else 1)


def test_a_template_that_fails_fails_only_its_task(world):
    run = world.run(task("a", when="{{ var.value.missing }}"), task("b"))
    assert world.states(run) == {"a": "failed", "b": "success"}
    assert "missing" in world.status(run)["tasks"][0]["message"]


@on_both_databases
def test_a_branch_spares_a_child_that_also_follows_the_chosen_task(world):
    world.acts["pick"] = Act(returns="left")
    join = task("join", "pick", "left", "right", triggerRule="none_failed_min_one_success")
    run = world.run(task("pick", branch=True), task("left", "pick"), task("right", "pick"), join)
    assert world.states(run) == {"pick": "success", "left": "success", "right": "skipped", "join": "success"}


def test_a_branch_to_a_stranger_fails_with_a_hint(world):
    world.acts["pick"] = Act(returns="lefts")
    run = world.run(task("pick", branch=True), task("left", "pick"))
    assert world.instances(run)["pick"].message == '"lefts" does not follow pick. Did you mean "left"?'
    assert world.xcom(run, "pick") is None


def test_nothing_starts_while_a_short_circuit_could_still_skip_it(world):
    world.acts["gate"] = Act(60, returns=False)
    tasks = python("gate", shortCircuit=True), task("b", "gate"), task("c", "b", triggerRule="always")
    run = world.run(*tasks, task("alert", **{"finally": True}))
    assert world.order() == ["gate", "alert"]
    assert world.instances(run)["c"].reason == "ShortCircuited"


def test_finally_runs_last_sees_the_outcome_and_hides_no_failure(world):
    world.acts.update(bad=Act(exit=1), slow=Act(30))
    run = world.run(task("bad"), task("slow"), python("alert", **{"finally": True}))
    (alert,) = world.ran("alert")
    assert alert.started > world.ran("slow")[0].ended
    assert (alert.facts.outcome, alert.facts.failed_tasks) == ("Failed", ["bad"])
    assert world.status(run)["phase"] == "Failed"


@pytest.mark.parametrize(
    ("failing", "ran", "phase"),
    [
        ("setup", ["setup"], "Failed"),
        ("work", ["setup", "work", "down"], "Failed"),
        ("down", ["setup", "work", "down"], "Succeeded"),
    ],
)
def test_a_teardown_runs_if_its_setup_succeeded(world, failing, ran, phase):
    world.acts[failing] = Act(exit=1)
    run = world.run(task("setup"), task("work", "setup"), task("down", teardownFor=["setup"]))
    assert (world.order(), world.status(run)["phase"]) == (ran, phase)


def test_a_mapped_teardown_does_not_revive_the_cancelled_work_of_its_group(world):
    world.acts["slow"] = Act(60)
    tasks = task("setup"), task("slow", "setup"), task("work", "slow", group="g", triggerRule="all_done")
    run = world.begin(
        *tasks, task("down", "slow", teardownFor=["setup"], group="g"), groups=[{"name": "g", "expand": {"n": [1]}}]
    )
    world.started("slow")
    world.edit(run, cancel=True)
    world.finish(run)
    assert world.order() == ["setup", "slow", "down"]


def test_a_branch_that_returns_a_great_many_names_costs_one_pass_over_the_tasks():
    plan = plan_dag(DagSpec.model_validate({"tasks": [task("pick", branch=True), *map(task, map(str, range(2000)))]}))
    began = time.process_time()
    with pytest.raises(TaskError, match="does not follow"):
        skips_of(plan, plan.tasks["pick"], [f"x{n}" for n in range(50_000)], [])
    assert time.process_time() - began < 2
