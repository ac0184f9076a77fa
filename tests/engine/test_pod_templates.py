"""Templates in `podTemplate` and `pool`, and in the fields that take none."""

import pytest

from tests.engine.world import Act, python, task

PARAMS = {"free": {"default": "x"}, "tier": {"default": "gold", "schema": {"enum": ["gold", "tin"]}}}
FREE, VAULT = "{{ params.free }}", '{{ with secret "db" }}{{ .Data.password }}{{ end }}'


def mount(sub_path, **volume):
    main = {"name": "main", "volumeMounts": [{"name": "data", "mountPath": "/data", "subPath": sub_path}]}
    return {"spec": {"containers": [main], "volumes": [{"name": "data", **(volume or {"emptyDir": {}})}]}}


def sidecar(**fields):
    return {"spec": {"initContainers": [{"name": "side", "image": "side", **fields}]}}


def metadata(kind, key, value):
    return {"metadata": {kind: {key: value}}}


def test_the_pod_gets_the_rendered_values_and_is_not_prestarted(world):
    notes = {"who": FREE, "vault.hashicorp.com/agent-inject-template-db": f"{{% raw %}}{VAULT}{{% endraw %}}"}
    labels = {"example.com/day": "{{ ds }}", "tier": "{{ params.tier }}"}
    pod = mount("runs/{{ run_id }}") | {"metadata": {"labels": labels, "annotations": notes}}
    world.acts["b"] = Act(30)
    run = world.begin(task("a"), python("b", "a", podTemplate=pod, prestart=True), params=PARAMS)
    made = world.server.objects["pods"][world.started("b").pod]
    assert made["spec"]["containers"][0]["volumeMounts"][0]["subPath"] == f"runs/{run}"
    assert made["metadata"]["labels"].items() >= {"example.com/day": "2026-03-10", "tier": "gold"}.items()
    assert [made["metadata"]["annotations"][key] for key in notes] == ["x", VAULT]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"podTemplate": {"spec": {"serviceAccountName": FREE}}}, "podTemplate.spec.serviceAccountName"),
        ({"podTemplate": {"spec": {"nodeSelector": {"a": FREE}}}}, "podTemplate.spec.nodeSelector.a"),
        ({"podTemplate": mount("a", persistentVolumeClaim={"claimName": FREE})}, "persistentVolumeClaim.claimName"),
        ({"podTemplate": mount(FREE, secret={"secretName": "keys"})}, "volumeMounts[0].subPath"),
        ({"podTemplate": sidecar(image=FREE)}, "initContainers[0].image"),
        ({"podTemplate": sidecar(name="{% raw %}main{% endraw %}")}, "initContainers[0].name"),
        ({"podTemplate": metadata("labels", "role", FREE)}, "labels.role"),
        ({"podTemplate": metadata("labels", "role", "{{ ti.xcom_pull('a') }}")}, "labels.role"),
        (
            {"podTemplate": metadata("labels", "role", "{{ item.n }}"), "expand": {"n": "{{ ti.xcom_pull('a') }}"}},
            "labels.role",
        ),
        ({"podTemplate": metadata("annotations", "new.example/role", FREE)}, "new.example/role"),
        ({"podTemplate": metadata("annotations", "iam.amazonaws.com/role", "{{ run_id }}")}, "amazonaws.com/role"),
        ({"podTemplate": metadata("annotations", "vault.hashicorp.com/t", VAULT)}, "vault.hashicorp.com/t"),
        ({"podTemplate": metadata("annotations", FREE, "a")}, f"annotations.{FREE}"),
        ({"pool": "{{ nope }}"}, "tasks[1].pool"),
        ({"serviceAccountName": FREE}, "tasks[1].serviceAccountName"),
        ({"connections": [FREE]}, "connections[0]"),
        ({"envFrom": [{"secretRef": {"name": FREE}}]}, "envFrom[0].secretRef.name"),
        ({"env": {"A": {"secretKeyRef": {"name": "a", "key": FREE}}}}, "env.A.secretKeyRef.key"),
        ({"outlets": ["s3://a/{{ ds }}"]}, "outlets[0]"),
    ],
)
def test_a_template_that_could_grant_something_or_would_stay_text_is_refused(world, fields, field):
    world.dag(task("a"), task("b", "a", **fields), params=PARAMS)
    assert f"{field}: " in world.until(lambda: world.condition("dag", "Stalled", "dags"))["message"]


@pytest.mark.parametrize(
    ("pod", "values"),
    [
        (mount(f"tenants/{FREE}"), ["../other", "", ".", "/etc", "a/../.."]),
        (sidecar(env=[{"name": "A", "value": f"$(OWN) {FREE}"}]), ["$(PASSWORD)"]),
        (metadata("labels", "a", "{{ params.free | safe }}"), ["a b", "a" * 64]),
    ],
)
def test_a_rendered_value_is_checked(world, pod, values):
    world.dag(task("a", podTemplate=pod), params=PARAMS)
    for value in values:
        world.finish(run := world.trigger(params={"free": value}))
        assert world.instances(run)["a"].reason == "UnsafeValue"
    assert world.finish(world.trigger()) == "Succeeded"


def test_a_rendered_pool_limits_its_tasks_also_across_a_restart(world):
    for name in ("db-a", "db-b"):
        world.apply("Pool", name, {"slots": 1})
    world.acts["load"] = Act(30)
    run = world.begin(task("load", pool="db-{{ item.db }}", expand={"db": ["a", "a", "b", "NO NAME"]}))
    world.wait(10)
    world.restart()
    world.wait(5)
    assert [world.status(name, "pools")["used"] for name in ("db-a", "db-b")] == [1, 1]
    world.finish(run)
    assert (len(world.ran("load")), world.most_at_once("load")) == (3, 2)
    assert world.instances(run)["load[3]"].message == "pool: 'db-NO NAME' cannot be the name of a Pool"
