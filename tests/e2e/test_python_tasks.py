"""Python tasks and the task API with real pods, real tokens and an operator that is killed."""

from tests.runtime.runs import python
from tests.runtime.services import Service
from tests.support.machine import eventually
from tests.support.task_api import task_api

AWKWARD = "a$$b $(HOME) $(DAG_ID) 'single' \"double\"\nsecond line {braces} é😀"
BIG = 2**63 + 1


def test_values_arrive_as_they_were_by_every_route(operator):
    pulled = "{{ ti.xcom_pull('source').text }}"
    script = f"""
        auth="Authorization: Bearer $(cat $DAG_TOKEN_FILE)"
        value=$(wget -qO- --header "$auth" $DAG_API/tasks/source/xcoms/return_value)
        wget -qO- --header "$auth" --post-data "$value" $DAG_API/xcoms/copy
        printf '%s|' "$DAG_PARAM_TEXT" "$VALUE" "{pulled}" > $DAG_RETURN
    """
    check = f"""
        import os
        def main(ti, params, given):
            assert os.environ["DAG_PARAM_LONG"] == "x" * 5000
            text = {AWKWARD!r}
            assert list(ti.xcom_pull("script", key="copy").items()) == [("text", text), ("big", {BIG})]
            assert ti.xcom_pull("script").split("|") == [text, text, text, ""], ti.xcom_pull("script")
            assert [ti.xcom_pull("args"), params["text"], given] == [text, text, text], ti.xcom_pull("args")
    """
    after_source = {"image": "busybox:1.36", "dependsOn": ["source"]}
    operator.kube.dag(
        "values",
        python("source", f"def main(params): return dict(text=params['text'], big={BIG})"),
        {"name": "script", "script": script, "env": {"VALUE": pulled}, **after_source},
        {"name": "args", "command": ["sh", "-c", 'printf %s "$0" > $DAG_RETURN'], "args": [pulled], **after_source},
        python("check", check, {"given": pulled}, dependsOn=["script", "args"]),
        params={"text": {}, "long": {"default": "x" * 5000}},
    )
    status = operator.kube.finished(operator.kube.trigger("values", params={"text": AWKWARD}))
    assert status["phase"] == "Succeeded", status


def test_variables_from_secrets_are_masked_however_the_pod_gets_them(operator):
    kube = operator.kube
    for name in ("a", "b", "c"):
        kube.apply({"kind": "Secret", "metadata": {"name": name}, "stringData": {name.upper(): f"hidden-{name}"}})
    kube.apply({"kind": "ConfigMap", "metadata": {"name": "d"}, "data": {"D": "shown"}})
    main = {
        "name": "main",
        "envFrom": [{"secretRef": {"name": "b"}}, {"secretRef": {"name": "missing", "optional": True}}],
        "env": [{"name": "C", "valueFrom": {"secretKeyRef": {"name": "c", "key": "C"}}}],
    }
    source = "import os\ndef main(): raise ValueError(' '.join(os.environ[name] for name in 'ABCD'))"
    env_from = [{"secretRef": {"name": "a"}}, {"configMapRef": {"name": "d"}}]
    kube.dag("masked", python("leak", source, envFrom=env_from, podTemplate={"spec": {"containers": [main]}}))
    [task] = kube.finished(kube.trigger("masked"))["tasks"]
    assert "*** *** *** shown" in task["message"]


# Hands its token to the test, and goes on when the test answers.
LEND = """
    import json, os, urllib.request
    def call(path, body):
        return json.load(urllib.request.urlopen(os.environ["SERVICE"] + path, json.dumps(body).encode()))
    def main(ti):
        ti.xcom_push("before", 1)
        call("/lend", open(os.environ["DAG_TOKEN_FILE"]).read())
        ti.xcom_push("during", 2)
        call("/pushed", ti.xcom_pull(ti.task_id, key="before") + ti.xcom_pull(ti.task_id, key="during"))
"""


def test_a_task_outlives_the_operator_and_its_token_serves_only_itself(operator):
    kube = operator.kube
    kube.dag("other", python("sibling", "def main(): return 'theirs'"))
    other = kube.trigger("other", logicalDate="2026-03-01")

    with Service(holds=["/lend"]) as service:
        kube.dag(
            "mine",
            python("sibling", "def main(ti): ti.xcom_push('key', 'ours')"),
            python("lender", LEND, env={"SERVICE": service.url}, dependsOn=["sibling"]),
        )
        run = kube.trigger("mine", logicalDate="2026-03-02")
        [token] = eventually(lambda: service.bodies("/lend"))
        assert kube.finished(other)["phase"] == "Succeeded"

        def call(method, path, token=token, **more):
            return task_api(operator, token, method, path, **more)

        assert call("PUT", "/tasks/sibling/xcoms/key", json="forged").status_code == 404
        assert call("PUT", "/xcoms/key", json="own").status_code == 204
        assert call("GET", "/tasks/sibling/xcoms/key").json() == "ours"
        assert call("GET", "/tasks/sibling/xcoms/return_value").status_code == 404
        pull = {"task_ids": "sibling", "key": "return_value", "default": None, "map_indexes": None}
        assert call("POST", "/runtime/pull", json=pull | {"include_prior_dates": True}).json()["value"] is None
        assert call("POST", "/runtime/claim", json={"nonce": "ab"}).json()["reason"] == "AlreadyClaimed"

        [pod] = kube.list("Pod", labels="dagwright.dev/task=lender")
        elsewhere, name = kube.within(operator.own_namespace), pod["metadata"]["name"]
        never_run = {"schedulerName": "none", "containers": [{"name": "main", "image": "none"}]}
        elsewhere.create({"kind": "Pod", "metadata": {"name": name}, "spec": never_run})
        bound = {"apiVersion": "v1", "kind": "Pod", "name": name}
        namesake = elsewhere.token("default", audiences=["dagwright"], boundObjectRef=bound)
        assert call("GET", "/tasks/sibling/xcoms/key", namesake).json()["reason"] == "NotLive"

        operator.kill()
        service.release()
        eventually(lambda: "waiting for the operator" in kube.logs(pod["metadata"]["name"]))
        operator.start()

        assert kube.finished(run)["phase"] == "Succeeded"
        assert (len(service.bodies("/lend")), service.bodies("/pushed")) == (1, [3])
        assert call("PUT", "/xcoms/late", json=1).status_code in (401, 403)
        assert call("GET", "/context").status_code in (401, 403)


def test_a_task_replaces_initial_values_from_a_config_map_and_a_secret(operator):
    kube, labels = operator.kube, {"dagwright.dev/variables": "initial"}
    kube.apply({"kind": "ConfigMap", "metadata": {"name": "first", "labels": labels}, "data": {"mark": "old"}})
    kube.apply({"kind": "Secret", "metadata": {"name": "first"}, "stringData": {"token": "old"}})
    source = (
        "from dagwright import Variable\n"
        "def main(expected):\n"
        "    for key in ('mark', 'token'):\n"
        "        assert Variable.get(key) == expected\n"
        "        Variable.set(key, 'new')\n"
    )
    env = {"INITIAL_AIRFLOW_VAR_TOKEN": {"secretKeyRef": {"name": "first", "key": "token"}}}
    old, new = (
        {"name": n, "env": env, "python": {"source": source, "kwargs": {"expected": n}}} for n in ("old", "new")
    )
    kube.dag("replaces", old, new | {"dependsOn": ["old"]})
    assert kube.finished(kube.trigger("replaces"))["phase"] == "Succeeded"
