"""In a `resource` task's manifest a value keeps its type, stays data, and cannot choose a privilege."""

import pytest
from pydantic import ValidationError

from dagwright.core.failures import TaskError
from dagwright.core.records import AttemptRecord, RunRecord, RunType
from dagwright.core.resource.targets import manifest_of, target_of
from tests.templates.helpers import plan_of, problems, render

pytestmark = pytest.mark.asyncio(loop_scope="module")
FREE = "{{ params.x }}"


def job(pod=None, **container):
    spec = {"template": {"spec": {"containers": [{"name": "work", **container}], **(pod or {})}}}
    return {"apiVersion": "batch/v1", "kind": "Job", "spec": spec}


def widget(**spec):
    return {"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec}


async def sent(renderer, manifest, value):
    task = await render(renderer, {"resource": {"manifest": manifest}}, params={"x": value})
    run, attempt = RunRecord(1, "ns", "run", "dag", RunType.MANUAL, 0), AttemptRecord("a-1", 1, "load", -1, 1, 1, 0)
    return manifest_of(task, run, attempt, target_of(task, run, attempt))


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (job() | {"kind": FREE}, "and no template"),
        (job() | {"spec": FREE}, 'the param "x" chooses'),
        (job(image=FREE), 'the param "x" chooses'),
        (job(command=[FREE]), 'the param "x" chooses'),
        (job(command=["python", FREE]), 'the param "x" chooses'),
        (job(args=FREE), 'the param "x" chooses'),
        (job(envFrom=[{"secretRef": {"name": "{{ run_id }}"}}]), "the run's name chooses"),
        (job({"serviceAccountName": FREE}), 'the param "x" chooses'),
        (job({"fieldOfALaterVersion": FREE}), 'the param "x" chooses'),
        (widget(runner={"imageName": FREE}), 'the param "x" chooses'),
        (widget(runAs=FREE), 'the param "x" chooses'),
        (widget(steps=[{"run": FREE}]), 'the param "x" chooses'),
        ({"apiVersion": "v1", "kind": "Secret"}, "never handles a Secret"),
        (job() | {"metadata": {"name": "a/status"}}, "cannot be a name"),
        (widget(rows=list(range(10_001))), "limit of 10,000 values"),
    ],
)
async def test_it_is_refused(renderer, manifest, words):
    problem, *_ = await problems(renderer, {"resource": {"manifest": manifest}}, params={"x": {}})
    assert words in problem


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"action": "get"}, "action: patch"), ({"action": "delete"}, "keep: never"), ({"manifest": "a: b"}, "Remove the")],
)
async def test_what_argo_has_is_told_what_to_write(fields, words):
    with pytest.raises(ValidationError, match=words):
        plan_of({"resource": {"manifest": job(), **fields}})


async def test_values_keep_their_types_and_are_text_where_only_text_fits(renderer):
    vouched = widget(size="{{ params.x | safe }}")
    assert await problems(renderer, {"resource": {"manifest": vouched}}, params={"x": {}}) == []
    assert (await sent(renderer, vouched, [1, {"a": None}]))["spec"] == {"size": [1, {"a": None}]}
    manifest = job(env=[{"name": "N", "value": FREE}])
    manifest["spec"]["parallelism"] = FREE
    assert await problems(renderer, {"resource": {"manifest": manifest}}, params={"x": {}}) == []
    spec = (await sent(renderer, manifest, 3))["spec"]
    assert (spec["parallelism"], spec["template"]["spec"]["containers"][0]["env"][0]["value"]) == (3, "3")


async def test_a_value_is_neither_shell_code_nor_a_variable_of_the_pod(renderer):
    manifest = job(command=["sh", "-c", f"echo {FREE}", f"$(OWN) {FREE}", f"${FREE}"])
    [container] = (await sent(renderer, manifest, "(A) $(KEY)"))["spec"]["template"]["spec"]["containers"]
    assert container["command"][2:] == ['echo "${DAG_VALUE_1}"', "$(OWN) (A) $$(KEY)", "$$(A) $$(KEY)"]
    assert container["env"] == [{"name": "DAG_VALUE_1", "value": "(A) $$(KEY)"}]


async def test_an_object_from_a_free_param_brings_no_guarded_field(renderer):
    with pytest.raises(TaskError, match=r"spec\.memory\.image: a template's value may not bring"):
        await sent(renderer, widget(memory=FREE), {"image": "evil"})
