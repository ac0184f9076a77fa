"""Tasks that several Dags share."""

import pytest

from tests.engine.world import Act, task

PARAMS = {"metric": {"default": "auc", "schema": {"enum": ["auc", "f1"]}}, "size": {"schema": {"type": "integer"}}}
USER = task("a", uses="shared", **{"with": {"size": 1}})


def share(world, version="1", **fields):
    env = {"VERSION": version, "GIVEN": "{{ params.metric }} {{ params.size }}"}
    world.apply("TaskTemplate", "shared", {"params": PARAMS, "task": {"script": "work", "env": env} | fields})


def readiness(world, name="dag", plural="dags"):
    world.wait(2)
    condition = world.condition(name, "Ready", plural)
    return f"{condition['reason']}: {condition['message']}"


def test_a_task_gets_the_templates_work_with_its_own_arguments_and_fields(world):
    share(world, image="shared:1", retries=3)
    world.acts["first"] = Act(returns="7")
    user = task("a", "first", uses="shared", image="own:1", env={"OWN": "yes"})
    world.dag(task("first", returns="json"), user | {"with": {"size": "{{ ti.xcom_pull('first') }}"}}, extraParams=True)
    world.finish(world.trigger(params={"metric": "f1", "size": 9}))
    assert [world.started("a").env[name] for name in ("GIVEN", "OWN")] == ["auc 7", "yes"]
    assert world.nodes.created[1]["spec"]["containers"][0]["image"] == "own:1"


def test_a_dag_says_that_its_template_is_missing_and_recovers(world):
    run = world.begin(USER)
    assert readiness(world).startswith("TemplateNotFound") and 'no TaskTemplate "shared"' in readiness(world)
    share(world)
    assert world.finish(run) == "Succeeded"
    world.delete("shared", "tasktemplates")
    assert readiness(world).startswith("TemplateNotFound")


def test_a_run_keeps_its_version_and_the_dag_says_that_the_template_has_changed(world):
    share(world)
    run = world.begin(task("first"), USER | {"dependsOn": ["first"]})
    world.started("first")
    before = world.status("dag", "dags")["templates"]
    share(world, "2")
    assert readiness(world).startswith("Valid") and world.status("dag", "dags")["templates"] != before
    assert "The TaskTemplate shared changed" in world.condition("dag", "TemplateChanged", "dags")["message"]
    world.finish(run)
    world.finish(world.trigger())
    assert [start.env["VERSION"] for start in world.ran("a")] == ["1", "2"]


def test_an_edit_while_the_operator_is_away_counts(world):
    share(world)
    world.run(USER)
    world.stop()
    share(world, "2")
    run = world.trigger()
    world.start()
    world.finish(run)
    assert world.ran("a")[1].env["VERSION"] == "2"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, 'requires the param "size"'),
        ({"size": 1, "metrik": "f1"}, "has no such param"),
        ({"size": "large"}, "tasks[0].with.size"),
    ],
)
def test_wrong_arguments_are_named(world, given, cause):
    share(world)
    world.dag(task("a", uses="shared", **{"with": given}))
    assert cause in readiness(world)


def test_an_argument_that_is_rendered_must_meet_the_schema_too(world):
    share(world)
    run = world.run(task("a", uses="shared", **{"with": {"size": "{{ ds }}"}}))
    assert (world.states(run), world.executions) == ({"a": "failed"}, [])
    assert "size" in world.instances(run)["a"].message


def test_a_fault_of_the_template_is_shown_as_such(world):
    share(world, script="{{ nothing }}")
    world.dag(USER)
    assert "in the TaskTemplate shared" in readiness(world)


def test_a_broken_template_says_so_and_is_not_used_in_its_last_good_version(world):
    share(world)
    world.dag(USER)
    assert readiness(world, "shared", "tasktemplates").startswith("Valid")
    share(world, env={"not a name": "x"})
    assert readiness(world, "shared", "tasktemplates").startswith("InvalidSpec")
    assert readiness(world).startswith("TemplateNotFound")


def test_a_changed_template_is_a_cache_miss(world):
    share(world, cache={"key": "fixed"})
    world.run(USER)
    world.run(USER)
    share(world, "2", cache={"key": "fixed"})
    world.run(USER)
    assert [start.env["VERSION"] for start in world.ran("a")] == ["1", "2"]


def test_its_default_does_not_silently_hide_a_param_of_the_dag(world):
    share(world)
    world.dag(USER, params={"metric": {"default": "f1"}})
    assert 'both have the param "metric"' in readiness(world)
