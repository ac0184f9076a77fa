"""The pods that tasks get, as `dagwright render` shows them."""

import json
import re

import pytest
from click.testing import CliRunner

from dagwright.cli.main import main


@pytest.fixture
def render(tmp_path):
    def call(task, *args, exits=0, **spec):
        tasks = [{"name": "first", "script": "true"}, {"name": "it", **task}]
        dag = {"apiVersion": "dagwright.dev/v1alpha1", "kind": "Dag", "metadata": {"name": "d"}}
        (tmp_path / "d.json").write_text(json.dumps(dag | {"spec": {"tasks": tasks, **spec}}))
        result = CliRunner().invoke(main, ["render", str(tmp_path / "d.json"), tasks[1]["name"], "-o", "json", *args])
        assert result.exit_code == exits, result.output
        return result.output if exits else json.loads(result.stdout)

    return call


def container(pod):
    return pod["spec"]["containers"][0]


def env(pod):
    return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in container(pod)["env"]}


def test_long_params_stay_out_of_the_pod_of_a_task_that_claims_them(render):
    params = {"long": {"default": "x" * 5000}, "short": {"default": "y"}}

    def named(task):
        return {name for name in env(render(task, params=params)) if name.startswith("DAG_PARAM")}

    assert named({"python": {"source": "def main(): pass"}}) == {"DAG_PARAM_SHORT"}
    assert named({"script": "true"}) == {"DAG_PARAMS", "DAG_PARAM_LONG", "DAG_PARAM_SHORT"}


def test_every_task_gets_its_context_in_the_dags_zone(render):
    spec = {"timeZone": "Europe/Berlin", "schedule": {"cron": "@daily"}, "dagId": "my_dag"}
    params = {"row-limit": {"default": 3}, "who": {"default": "a"}}

    pod = render(
        {"args": ["go"], "dependsOn": ["first"]}, "--logical-date=2026-03-01", "-pwho=b", params=params, **spec
    )

    variables = env(pod)
    assert len(variables.pop("DAG_IDEMPOTENCY_KEY")) == 32
    assert variables == {
        "DAG_ID": "my_dag",
        "DAG_NAMESPACE": "default",
        "DAG_RUN_ID": "d-preview",
        "DAG_RUN_TYPE": "manual",
        "DAG_TASK_ID": "it",
        "DAG_MAP_INDEX": "-1",
        "DAG_TRY_NUMBER": "1",
        "DAG_LOGICAL_DATE": "2026-03-01T00:00:00+01:00",
        "DAG_DS": "2026-03-01",
        "DAG_INTERVAL_START": "2026-02-28T00:00:00+01:00",
        "DAG_INTERVAL_END": "2026-03-01T00:00:00+01:00",
        "DAG_PARAMS": '{"row-limit": 3, "who": "b"}',
        "DAG_PARAM_ROW_LIMIT": "3",
        "DAG_PARAM_WHO": "b",
        "DAG_UPSTREAM_STATES": '{"first": "success"}',
        "DAG_RETURN": "/dev/termination-log",
        "DAG_FILES": "/var/run/dagwright/files",
        "DAG_API": "http://dagwright.dagwright.svc:8080/task/v1",
        "DAG_TOKEN_FILE": "/var/run/dagwright/token",
    }
    assert (container(pod).get("command"), container(pod)["args"]) == (None, ["go"])


def test_kubernetes_is_given_nothing_to_expand(render):
    pod = render({"command": ["echo", "a$$b"], "env": {"A": "$(HOME)", "B": True}})

    assert container(pod)["command"] == ["echo", "a$$$$b"]
    assert (env(pod)["A"], env(pod)["B"]) == ("$$(HOME)", "true")


def test_a_pod_gets_a_kubernetes_token_only_by_naming_an_account(render):
    assert render({"script": "true"})["spec"]["automountServiceAccountToken"] is False
    spec = render({"script": "true", "serviceAccountName": "deployer"})["spec"]
    assert (spec["serviceAccountName"], spec.get("automountServiceAccountToken")) == ("deployer", None)


def test_only_the_default_image_is_made_to_run_as_non_root(render):
    assert render({"script": "true"})["spec"]["securityContext"]["runAsNonRoot"]
    assert "securityContext" not in render({"script": "true", "image": "busybox"})["spec"]


def test_pod_templates_merge_by_name_and_the_tasks_own_fields_win(render):
    def template(label, **main):
        return {"metadata": {"labels": {label: "1"}}, "spec": {"containers": [{"name": "main", **main}]}}

    below = template("team", env=[{"name": "A", "value": "old"}, {"name": "B", "value": "kept"}], workingDir="/w")
    above = template("dagwright.dev/task", resources={"limits": {"cpu": "2", "memory": "1Gi"}})
    above["spec"]["containers"].insert(0, {"name": "proxy", "image": "p"})
    task = {"script": "true", "podTemplate": above, "env": {"A": "new"}, "resources": {"limits": {"cpu": 0.5}}}

    pod = render(task, defaults={"podTemplate": below})

    assert [each["name"] for each in pod["spec"]["containers"]] == ["main", "proxy"]
    assert (env(pod)["A"], env(pod)["B"], container(pod)["workingDir"]) == ("new", "kept", "/w")
    assert container(pod)["resources"] == {"limits": {"cpu": "0.5", "memory": "1Gi"}}
    assert (pod["metadata"]["labels"]["team"], pod["metadata"]["labels"]["dagwright.dev/task"]) == ("1", "it")


def test_a_connection_is_passed_by_reference(render):
    pod = render({"sql": {"connection": "my_db", "statements": ["SELECT 1"]}})

    assert env(pod)["DAG_CONN_MY_DB_URI"] == {"secretKeyRef": {"name": "my-db", "key": "uri", "optional": True}}


def test_the_longest_task_name_gives_legal_names(render):
    metadata = render({"name": "_" + "Ab_" * 83, "script": "true", "expand": {"n": [1, 2]}}, "-i1")["metadata"]

    assert len(metadata["name"]) <= 63
    assert re.fullmatch(r"d-preview-ab-[a-z-]+-1-[0-9a-f]{10}", metadata["name"])
    assert re.fullmatch(r"[a-z][a-z0-9-]{1,61}[a-z0-9]", metadata["labels"]["dagwright.dev/task"])


def test_an_xcom_is_shown_as_a_placeholder(render):
    pod = render({"command": ["echo", "{{ ti.xcom_pull('first').batch }} {{ ds }}"]}, "--logical-date=2026-03-01")

    assert container(pod)["command"] == ["echo", "xcom 2026-03-01"]


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"hostNetwork": True}, "refuses hostNetwork"),
        ({"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}, "refuses hostPath"),
        ({"initContainers": [{"name": "i", "securityContext": {"privileged": True}}]}, "refuses privileged"),
        ({"containers": [{"name": "main", "securityContext": {"capabilities": {"add": ["ALL"]}}}]}, "capabilities"),
        ({"containers": [{"name": "main", "ports": [{"containerPort": 1, "hostPort": 1}]}]}, "refuses hostPort"),
        ({"restartPolicy": "OnFailure"}, "would repeat the task"),
        ({"containers": [{"name": "main", "command": ["x"]}]}, "the task itself sets command"),
        ({"containers": {"main": {}}}, "spec.containers: must be a list, not an object"),
        ({"containers": [{"name": "main", "envFrom": True}]}, "spec.containers[0].envFrom: must be a list, not true"),
        ({"containers": [{"image": "a"}]}, "spec.containers[0]: needs a name"),
        ({"containers": [{"name": "main"}, {"name": "main", "args": ["x"]}]}, "the task itself sets args"),
        ({"nodeselector": {"a": "b"}}, 'spec.nodeselector: is not a field. Did you mean "nodeSelector"?'),
        ({"resources": {"limits": {"memory": "1GB"}}}, "limits.memory: must be a quantity, such as 2, 500m or 1Gi"),
        ({"nodeSelector": {"gpu": True}}, "spec.nodeSelector.gpu: must be text, not true. Write it in quotes"),
    ],
)
def test_a_pod_template_that_is_unsafe_or_wrongly_typed_is_refused(render, spec, complaint):
    assert complaint in render({"script": "true", "podTemplate": {"spec": spec}}, exits=2)


def test_a_malformed_quantity_is_refused(render):
    task = {"script": "true", "resources": {"requests": {"cpu": "{{ 1 }}", "memory": "1GB"}}}
    assert 'resources: requests.memory: must be a quantity, such as 2, 500m or 1Gi, not "1GB"' in render(task, exits=2)


def test_nulls_plain_numbers_and_unknown_fields_pass_in_a_pod_template(render):
    main = {"name": "main", "command": None, "resources": {"limits": {"cpu": 1}}, "newField": [1]}
    spec = {"restartPolicy": None, "enableServiceLinks": None, "containers": [main], "newField": {"a": True}}

    pod = render({"script": "true", "podTemplate": {"metadata": {"labels": None}, "spec": spec}})

    assert "enableServiceLinks" not in pod["spec"]
    assert (pod["spec"]["restartPolicy"], pod["spec"]["newField"]) == ("Never", {"a": True})
    assert (container(pod)["resources"], container(pod)["newField"]) == ({"limits": {"cpu": 1}}, [1])


def test_a_toleration_of_every_taint_does_not_keep_a_pod_on_a_dead_node(render):
    def tolerations(*given):
        pod = render({"script": "true", "podTemplate": {"spec": {"tolerations": given}}})
        return [
            (each.get("key", "").rpartition("/")[2], each.get("tolerationSeconds"))
            for each in pod["spec"]["tolerations"]
        ]

    every, named = {"operator": "Exists"}, {"key": "node.kubernetes.io/unreachable", "operator": "Exists"}
    assert tolerations(every) == [("not-ready", 300), ("unreachable", 300), ("", None)]
    # Kubernetes takes the first that matches, so a limit that the author gave must precede both.
    bounds = [("not-ready", 300), ("unreachable", 300), ("", None)]
    assert tolerations(every, named | {"tolerationSeconds": 900}) == [("unreachable", 900), *bounds]
    assert tolerations(every | {"effect": "NoExecute", "tolerationSeconds": 30}) == [("", 30)]
    assert tolerations(every | {"effect": "NoSchedule"}) == [("", None)]
