"""The stored form of a Dag."""

import asyncio
import gc
import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from dagwright.core.plan import Plan
from dagwright.core.planning import plan_dag
from dagwright.core.task_templates import SharedTask, filled_in
from dagwright.core.versions import stored_plan, version_of
from dagwright.engine import dags
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.task_template import TaskTemplate
from tests.engine.world import Act, task

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
MANIFESTS = [each for file in EXAMPLES for each in yaml.safe_load_all(file.read_text())]
TEMPLATES = {
    each["metadata"]["name"]: SharedTask.of(TaskTemplate(**each).spec)
    for each in MANIFESTS
    if each["kind"] == "TaskTemplate"
}
SPECS = [each["spec"] for each in MANIFESTS if each["kind"] == "Dag"]


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("has_edges", [True, False])
def test_a_stored_version_gives_the_same_plan(spec, has_edges):
    plan = plan_dag(filled_in(DagSpec.model_validate(spec), TEMPLATES))
    version = version_of(plan)
    read = stored_plan(version if has_edges else replace(version, edges=None))
    assert (read.spec.model_dump(), read.upstream, read.guards) == (plan.spec.model_dump(), plan.upstream, plan.guards)
    for name, written in plan.tasks.items():
        again = read.tasks[name]
        assert (again.model_dump(), again.model_fields_set) == (written.model_dump(), written.model_fields_set)
        assert (again.kind, again.trigger_rule) == (written.kind, written.trigger_rule)


def test_a_version_is_read_whatever_the_models_and_checks_would_say_of_it():
    version = version_of(plan_dag(DagSpec.model_validate({"tasks": [task("a")]})))
    unfit = {"name": "a b", "script": "true", "retries": -1, "prestart": True, "timeout": "9999w", "removed": 1}
    spec = {"tasks": [unfit], "timeZone": "right/UTC", "files": {"../x": ""}}
    read = stored_plan(replace(version, spec=json.dumps(spec)))
    assert (read.tasks["a b"].retries, read.tasks["a b"].timeout.days) == (-1, 9999 * 7)


def test_a_run_goes_on_under_a_release_that_refuses_its_dag(world, monkeypatch):
    def refuse(_):
        raise InvalidError([Problem(("spec",), "no longer allowed")])

    world.acts["a"] = Act(60)
    run = world.begin(task("a"), task("b", "a"))
    world.started("a")
    monkeypatch.setattr("dagwright.engine.checking.plan_dag", refuse)
    monkeypatch.setattr(DagSpec, "model_validate", refuse)
    world.restart()
    assert (world.finish(run), world.order()) == ("Succeeded", ["a", "b"])
    assert world.condition("dag", "Stalled", "dags")["message"] == "spec: no longer allowed"


def test_suspending_and_resuming_a_dag_makes_no_new_version(world):
    run = world.run(task("a"))
    for suspend in (True, False):
        world.edit("dag", "dags", suspend=suspend)
        world.wait(2)
        assert world.act(run, "clear")["message"] == "Cleared 1 task"
        world.finish(run)
    world.finish(later := world.trigger())
    assert world.record(later).version == world.record(run).version


def test_an_idle_dag_keeps_no_plan_and_still_runs(world, monkeypatch):
    monkeypatch.setattr("dagwright.engine.catalog._CACHED", 0)
    for name in range(20):
        world.dag(task(f"idle-{name}"), name=f"d{name}")
    world.wait(5)
    gc.collect()
    plans = [each for each in gc.get_objects() if isinstance(each, Plan)]
    assert sum(name.startswith("idle-") for plan in plans for name in plan.tasks) == 1
    assert (world.finish(world.trigger("d3")), world.order()) == ("Succeeded", ["idle-3"])


def slow_to_check(monkeypatch, seconds):
    check = dags.check_dag

    async def slowly(dag, *others):
        await asyncio.sleep(seconds)
        return await check(dag, *others)

    monkeypatch.setattr(dags, "check_dag", slowly)


@pytest.mark.parametrize("queued_before_it", [0, 10])
def test_a_run_that_is_asked_for_after_an_edit_gets_that_edit(world, monkeypatch, queued_before_it):
    world.dag(task("old"))
    world.wait(1)
    slow_to_check(monkeypatch, 3)
    for number in range(queued_before_it):
        world.dag(task("other"), name=f"other-{number}")
    world.dag(task("new"))
    world.wait(0.5)
    world.finish(run := world.trigger())
    assert list(world.instances(run)) == ["new"]


def test_the_operator_starts_before_a_slow_namespace_is_loaded_and_loses_nothing_of_it(world, monkeypatch):
    world.acts["a"] = Act(100)
    run = world.begin(task("a"), task("b", "a", trigger={"dag": "last"}))
    world.dag(task("c"), name="last")
    world.wait(10)
    slow_to_check(monkeypatch, 200)
    world.restart()
    world.until(lambda: world.operator.engine.started, 30)
    meanwhile = world.trigger("last")
    assert [world.finish(each) for each in (run, meanwhile)] == ["Succeeded"] * 2
    assert len(world.ran("a")) == 1


def test_no_default_has_changed_since_stored_versions_leave_them_out():
    """To change one, add a migration that writes the old value into the stored versions."""
    stored = json.loads((Path(__file__).parent / "defaults.json").read_text())
    schema = DagSpec.model_json_schema()
    now = {
        f"{described['title']}.{name}": field["default"]
        for described in (schema, *schema["$defs"].values())
        for name, field in described.get("properties", {}).items()
        if not isinstance(field.get("default", {}), dict)
    }
    assert {name: now.get(name, value) for name, value in stored.items()} == stored
    assert {name for name, value in now.items() if value not in (None, [], "", False)} <= stored.keys()
