"""What happens to tasks as real pods, and to the pods themselves."""

from textwrap import dedent

import pytest

from tests.operations.steps import calling
from tests.runtime.runs import python
from tests.support.cli import cli_of
from tests.support.kube import condition
from tests.support.machine import eventually

BUSYBOX = {"image": "busybox:1.36"}
SLEEP = "trap 'exit 0' TERM; sleep 600 & wait"


def tasks_of(kube, run):
    return {task["name"]: task for task in kube.get("DagRun", run)["status"].get("tasks", [])}


def wait_for_task(kube, run, name, **wanted):
    def look():
        task = tasks_of(kube, run).get(name, {})
        return task if task and wanted.items() <= task.items() else None

    return eventually(look, lambda: kube.get("DagRun", run)["status"])


def pod_of(kube, task):
    return eventually(lambda: kube.list("Pod", f"dagwright.dev/task={task}"), f"a pod of {task}")[0]["metadata"]["name"]


def no_pod_is_left(kube):
    return eventually(lambda: not kube.list("Pod"), lambda: [pod["metadata"] for pod in kube.list("Pod")])


def evict(kube, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    kube.request("POST", kube.path("Pod", f"{pod}/eviction"), json=eviction)


def test_a_disrupted_task_that_exits_0_has_not_succeeded(operator):
    kube = operator.kube
    again = f'[ "$DAG_TRY_NUMBER" = 2 ] || {{ {SLEEP}; }}'
    kube.dag(
        "disrupted",
        {"name": "deleted", "command": ["sh", "-c", SLEEP]},
        {"name": "evicted", "script": SLEEP},
        {"name": "repeated", "script": again, "disruptionRetries": 1, "retryDelay": "0s"},
        defaults=BUSYBOX,
    )
    run = kube.trigger("disrupted")
    for name in ("deleted", "evicted", "repeated"):
        wait_for_task(kube, run, name, state="running")
    kube.delete("Pod", pod_of(kube, "deleted"))
    evict(kube, pod_of(kube, "evicted"))
    evict(kube, pod_of(kube, "repeated"))

    status = kube.finished(run)

    assert status["counts"] == {"failed": 2, "success": 1}
    assert {task["name"]: task["reason"] for task in status["tasks"]} == {"deleted": "PodDeleted", "evicted": "Evicted"}
    assert no_pod_is_left(kube)


def test_a_pod_that_is_deleted_before_it_has_a_node_is_replaced_at_no_cost(operator):
    kube = operator.kube
    gated = {"spec": {"schedulingGates": [{"name": "example.com/hold"}]}}
    kube.dag("gated", {"name": "work", "script": '[ "$DAG_TRY_NUMBER" = 1 ]', "podTemplate": gated, **BUSYBOX})
    run = kube.trigger("gated")
    seen = [pod_of(kube, "work")]

    def replacement():
        names = eventually(lambda: {pod["metadata"]["name"] for pod in kube.list("Pod")} - set(seen), "a new pod")
        seen.extend(names)
        return seen[-1]

    kube.delete("Pod", seen[0])
    second = replacement()
    operator.kill()
    kube.delete("Pod", second)
    operator.start()
    kube.patch("Pod", replacement(), {"spec": {"schedulingGates": None}})

    assert kube.finished(run)["phase"] == "Succeeded"
    assert len(seen) == 3


def test_a_try_on_a_dead_node_is_settled_after_the_stated_wait(stopped_operator):
    stopped_operator.settings["limits"] = {"lostNode": "1s"}
    kube = stopped_operator.start().kube
    node = f"dead-{kube.namespace}"
    taint = {"key": "example.com/dead", "effect": "NoSchedule"}
    kube.create({"kind": "Node", "metadata": {"name": node}, "spec": {"unschedulable": True, "taints": [taint]}})
    try:
        placed = {"spec": {"nodeName": node, "terminationGracePeriodSeconds": 1}}
        kube.dag("lost", {"name": "work", "script": "true", "podTemplate": placed, **BUSYBOX})
        run = kube.trigger("lost")
        kube.delete("Pod", pod_of(kube, "work"))

        assert [task["reason"] for task in kube.finished(run)["tasks"]] == ["NodeLost"]
    finally:
        kube.delete("Node", node)


def test_a_pod_that_cannot_start_shows_why_at_once_and_fails_at_its_timeout(operator):
    kube = operator.kube
    kube.dag(
        "stuck",
        {"name": "image", "image": "localhost/none:1", "podTemplate": main(imagePullPolicy="Never"), "script": "true"},
        {"name": "secret", "connections": ["absent"], "script": "true"},
        {"name": "node", "resources": {"requests": {"cpu": 1000}}, "script": "true", "queueTimeout": "35s"},
        defaults={**BUSYBOX, "startTimeout": "35s"},
    )
    run = kube.trigger("stuck")
    wait_for_task(kube, run, "node", state="queued", reason="Unschedulable")
    wait_for_task(kube, run, "image", state="queued", reason="ErrImageNeverPull")
    assert "absent" in wait_for_task(kube, run, "secret", reason="CreateContainerConfigError")["message"]

    tasks = {task["name"]: task for task in kube.finished(run)["tasks"]}

    reasons = {name: task["reason"] for name, task in tasks.items()}
    assert reasons == {"image": "StartTimeout", "secret": "StartTimeout", "node": "QueueTimeout"}
    assert "localhost/none:1" in tasks["image"]["message"]
    assert "Insufficient cpu" in tasks["node"]["message"]
    assert no_pod_is_left(kube)


def main(**fields):
    return {"spec": {"containers": [{"name": "main", **fields}]}}


def test_each_way_for_a_container_to_fail_has_its_reason(operator):
    kube = operator.kube
    kube.dag(
        "broken",
        {"name": "memory", "script": "sleep 3; tail /dev/zero", "resources": {"limits": {"memory": "24Mi"}}},
        {"name": "program", "command": ["/no/such/program"]},
        {"name": "slow", "script": SLEEP, "timeout": "1s"},
        {"name": "invalid", "script": "true", "resources": {"limits": {"memory": "{{ 'lots' }}"}}, "retries": 3},
        {"name": "typo", "script": "true", "podTemplate": {"spec": {"nodeSelectors": {"a": "b"}}}},
        {"name": "base", "script": "true", "podTemplate": {"spec": {"containers": [{"name": "base"}]}}},
        defaults=BUSYBOX,
    )

    tasks = {task["name"]: task for task in kube.finished(kube.trigger("broken"))["tasks"]}

    assert 'unknown field "spec.nodeSelectors"' in tasks.pop("typo")["message"]
    assert tasks.pop("base")["message"].endswith("name it main")
    reasons = {name: (task["reason"], task["tries"]) for name, task in tasks.items()}
    # containerd may miss the kernel's word, and report only the exit code.
    assert reasons.pop("memory") == ("OOMKilled" if "24Mi" in tasks["memory"]["message"] else "ExitCode", 1)
    assert "out of memory" in tasks["memory"]["message"]
    assert reasons == {
        "program": ("StartError", 1),
        "slow": ("Timeout", 1),
        "invalid": ("InvalidPod", 1),
    }
    assert no_pod_is_left(kube)


def test_a_task_is_judged_by_main_while_a_proxy_runs_on(operator):
    kube = operator.kube
    proxy = {"spec": {"containers": [{"name": "proxy", "command": ["sh", "-c", SLEEP], **BUSYBOX}]}}
    kube.dag("proxied", {"name": "work", "script": 'echo said; echo 7 >"$DAG_RETURN"', "podTemplate": proxy, **BUSYBOX})
    run = kube.trigger("proxied")

    assert kube.finished(run)["phase"] == "Succeeded"
    assert no_pod_is_left(kube)
    assert cli_of(operator).json("get", run)["tasks"][0]["xcoms"] == {"return_value": "7"}
    assert "said" in cli_of(operator)("logs", run, "work")


def test_a_failure_names_the_other_container_and_the_log_has_them_all(stopped_operator, service):
    stopped_operator.settings["limits"] = {"logBytes": 40_000}
    operator = stopped_operator.start()
    kube = operator.kube

    def container(name, script, **fields):
        return {"name": name, "command": ["sh", "-c", script], **BUSYBOX, **fields}

    def beside(name, script, **spec):
        return {"name": name, "script": script, "podTemplate": {"spec": spec}}

    mesh = container("mesh", "trap 'exit 143' TERM; echo meshed; sleep 600 & wait", restartPolicy="Always")
    never_ready = {"restartPolicy": "Always", "startupProbe": {"exec": {"command": ["false"]}}}
    chatty = container("proxy", "seq 4000; exit 5")
    held = f'echo first; wget -qO /dev/null {service.url}/hold; echo last; echo 7 rows >"$DAG_RETURN"; exit 1'
    kube.dag(
        "others",
        beside("init", "true", initContainers=[mesh, container("fetch", "echo no such bucket; exit 3")]),
        beside("native", "true", initContainers=[container("db", "echo bad password; exit 4", **never_ready)])
        | {"startTimeout": "20s"},
        beside("plain", held, containers=[chatty]),
        {"name": "alert", "finally": True, "script": "echo got {{ ti.xcom_pull('plain') }}"},
        defaults=BUSYBOX,
    )
    run = kube.trigger("others")

    def proxy_has_ended(pod):
        return any("terminated" in each["state"] for each in pod["status"].get("containerStatuses", []))

    kube.wait_for("Pod", pod_of(kube, "plain"), proxy_has_ended)
    service.release()

    tasks = {task["name"]: task for task in kube.finished(run)["tasks"]}

    assert tasks["init"]["message"] == "The init container fetch exited with 3"
    assert "The sidecar db exited with 4" in tasks["native"]["message"]
    assert tasks["plain"]["message"] == "Exited with 1. The sidecar proxy exited with 5"
    assert no_pod_is_left(kube)
    logs = {name: cli_of(operator)("logs", run, name).splitlines() for name in ("init", "native", "plain", "alert")}
    assert sorted(logs["init"]) == ["[fetch] no such bucket", "[mesh] meshed"]
    assert "[db] bad password" in logs["native"]
    assert {"first", "last", "[proxy] 4000"} <= set(logs["plain"])
    assert len("\n".join(logs["plain"])) < 11_000
    assert logs["alert"] == ["got 7 rows"]


def test_a_command_that_its_node_stops_has_not_succeeded_also_if_the_operator_was_down(operator, service):
    kube = operator.kube
    limited = main(volumeMounts=[{"name": "small", "mountPath": "/small"}])
    limited["spec"]["volumes"] = [{"name": "small", "emptyDir": {"sizeLimit": "1Mi"}}]
    probe = {"exec": {"command": ["test", "!", "-e", "/tmp/go"]}, "periodSeconds": 2, "failureThreshold": 1}

    def command(name, then, **fields):
        script = f"trap 'exit 0' TERM; wget -qO- {service.url}/hold; {then}"
        return {"name": name, "command": ["sh", "-c", script], **fields}

    def has_ended(pod):
        return pod["status"]["phase"] in ("Succeeded", "Failed")

    fill = f"head -c 3000000 /dev/zero >/small/file; {SLEEP}"
    tasks = [
        command("volume", fill, podTemplate=limited),
        command("disk", fill.replace("/small", "/tmp"), resources={"limits": {"ephemeral-storage": "1Mi"}}),
        command("probed", f"touch /tmp/go; {SLEEP}", podTemplate=main(livenessProbe=probe | {"timeoutSeconds": 60})),
        command("forgotten", fill, podTemplate=limited),
        command("fits", "true", podTemplate=limited),
        command("fits-and-forgotten", "true", podTemplate=limited),
    ]
    kube.dag("limited", *tasks, defaults=BUSYBOX)
    run = kube.trigger("limited")
    eventually(lambda: len(service.bodies("/hold")) == len(tasks))
    operator.kill()
    service.release()
    # Two parts of the kubelet race to give an evicted pod its phase. Mostly it is Succeeded, which hides the eviction.
    phases = {
        task["name"]: kube.wait_for("Pod", pod_of(kube, task["name"]), has_ended, 240)["status"]["phase"]
        for task in tasks
    }
    is_hidden = phases["forgotten"] == "Succeeded"
    # The kubelet drops Events about a pod that has had many.
    for name in (forgotten := pod_of(kube, "forgotten"), pod_of(kube, "fits-and-forgotten")):
        for event in kube.list("Event", fields=f"involvedObject.name={name}"):
            if event["reason"] in ("Evicted", "Killing"):
                kube.delete("Event", event["metadata"]["name"])
            elif event["reason"] == "Started":
                kube.patch("Event", event["metadata"]["name"], {"count": 30})
    if is_hidden:
        eventually(lambda: "unable to retrieve" in kube.request("GET", kube.path("Pod", f"{forgotten}/log")).text)
    operator.start()

    status = kube.finished(run)

    reasons = {task["name"]: task["reason"] for task in status["tasks"]}
    # A pod that was seen as Failed gives either. Neither is a success.
    assert reasons.pop("forgotten") in (["ContainerLost"] if is_hidden else ["ContainerLost", "Evicted"])
    assert reasons == {"volume": "Evicted", "disk": "Evicted", "probed": "Killed"}
    assert status["counts"] == {"failed": 4, "success": 2}
    assert no_pod_is_left(kube)


def test_ten_tasks_share_a_quota_for_two_without_spending_a_retry(operator):
    kube = operator.kube
    hard = {"pods": "2", "requests.memory": "1Gi"}
    kube.apply({"kind": "ResourceQuota", "metadata": {"name": "small"}, "spec": {"hard": hard}})
    kube.wait_for("ResourceQuota", "small", lambda quota: quota["status"].get("used"))
    kube.dag(
        "crowded",
        {
            "name": "fits",
            "script": "true",
            "expand": {"n": list(range(10))},
            "resources": {"requests": {"memory": "8Mi"}},
        },
        {"name": "too-large", "script": "true", "resources": {"requests": {"memory": "2Gi"}}},
        {"name": "unstated", "script": "true"},
        defaults=BUSYBOX,
    )

    status = kube.finished(kube.trigger("crowded"))

    assert status["counts"] == {"success": 10, "failed": 2}
    reasons = {task["name"]: task["reason"] for task in status["tasks"]}
    assert reasons == {"too-large": "QuotaTooSmall", "unstated": "Forbidden"}


def test_a_run_keeps_its_version_and_files_and_a_restart_repeats_nothing(operator):
    kube = operator.kube
    kube.request("PATCH", kube.path("Namespace", kube.namespace), **RESTRICTED)
    count = 'echo "$DAG_TRY_NUMBER" >"$DAG_RETURN"'
    first = {
        "name": "first",
        "script": f"until [ -s /gate/labels ] && grep -q open /gate/labels; do sleep .2; done; {count}",
    }
    gate = {
        "name": "gate",
        "downwardAPI": {"items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}]},
    }
    first["podTemplate"] = main(volumeMounts=[{"name": "gate", "mountPath": "/gate"}])
    first["podTemplate"]["spec"]["volumes"] = [gate]
    second = {"name": "second", "dependsOn": ["first"], "returns": "lastLine"}
    second["script"] = '#!/bin/bash\necho noise\n"$DAG_FILES/bin/say" {{ ti.xcom_pull("first") }}'
    kube.dag("edited", first, second, files={"bin/say": '#!/bin/sh\necho "old $1"'})
    run = kube.trigger("edited")
    wait_for_task(kube, run, "first", state="running")
    pod = kube.get("Pod", pod_of(kube, "first"))

    operator.kill()
    kube.dag("edited", {"name": "other", "script": "false"})
    operator.start()
    kube.delete("Dag", "edited")
    assert (
        kube.patch("Pod", pod["metadata"]["name"], {"metadata": {"labels": {"gate": "open"}}})["metadata"]["uid"]
        == pod["metadata"]["uid"]
    )

    assert kube.finished(run)["phase"] == "Succeeded"
    tasks = cli_of(operator).json("get", run)["tasks"]
    assert [(task["tries"], task["xcoms"]["return_value"]) for task in tasks] == [(1, "1"), (1, "old 1")]
    assert no_pod_is_left(kube)
    assert eventually(lambda: not kube.list("ConfigMap", "dagwright.dev/run"), "the files to go")


RESTRICTED = {
    "headers": {"Content-Type": "application/merge-patch+json"},
    "json": {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}},
}


@pytest.mark.parametrize("how", ["cancel", "delete"])
def test_a_cancel_runs_the_finally_tasks_and_a_deletion_does_not(operator, how):
    kube = operator.kube
    alert = {"name": "alert", "finally": True, "script": 'echo {{ run.outcome }} >"$DAG_RETURN"'}
    kube.dag("stopped", {"name": "work", "script": SLEEP}, alert, defaults=BUSYBOX)
    run = kube.trigger("stopped")
    wait_for_task(kube, run, "work", state="running")

    if how == "cancel":
        kube.patch("DagRun", run, {"spec": {"cancel": True}})
        assert condition({"status": kube.finished(run)}, "Stalled")["reason"] == "Cancelled"
    else:
        kube.delete("DagRun", run)

    assert no_pod_is_left(kube)
    summary = cli_of(operator).json("get", run)
    ends = [(task["state"], task["xcoms"].get("return_value")) for task in summary["tasks"]]
    assert summary["phase"] == "Cancelled"
    assert ends == [("cancelled", None), ("success", "Cancelled") if how == "cancel" else ("cancelled", None)]


def test_a_task_that_is_cancelled_before_its_node_has_seen_it_start_keeps_its_log(operator, service):
    kube = operator.kube
    source = f"""
        import time, urllib.request
        def main():
            print("begun", flush=True)
            urllib.request.urlopen("{service.url}/begun")
            time.sleep(600)
    """
    # The kubelet reports a container as running only once this hook has returned.
    hook = {"exec": {"command": ["python3", "-c", f"import urllib.request as r; r.urlopen('{service.url}/hold')"]}}
    hooked = {"podTemplate": main(lifecycle={"postStart": hook})}
    script = {"name": "script", "script": f"#!/usr/bin/env python3\n{dedent(source)}\nmain()", **hooked}
    kube.dag("hooked", python("work", source, **hooked), script)
    run = kube.trigger("hooked")
    eventually(lambda: len(service.bodies("/begun")) == 2)
    kube.patch("DagRun", run, {"spec": {"cancel": True}})
    for name in ("work", "script"):
        stopped = kube.wait_for("Pod", pod_of(kube, name), lambda pod: pod["metadata"]["generation"] > 1)
        assert "deletionTimestamp" not in stopped["metadata"]
    service.release()

    assert kube.finished(run)["phase"] == "Cancelled"
    assert no_pod_is_left(kube)
    assert [cli_of(operator)("logs", run, name)[:6] for name in ("work", "script")] == ["begun\n"] * 2


def test_a_prestarted_pod_runs_nothing_early_and_leaves_no_trace_if_it_is_not_needed(operator, service):
    kube = operator.kube
    source = "import os\ndef main(): return [os.environ['NOTE'], os.environ['DAG_UPSTREAM_STATES']]"
    early = {
        "prestart": True,
        "dependsOn": ["choose"],
        "env": {"NOTE": "{{ ti.xcom_pull('choose') }}"},
        "python": {"source": source},
    }
    choose = calling(service, "hold", then='echo taken >"$DAG_RETURN"', name="choose", branch=True)
    kube.dag("early", choose, {"name": "taken", **early}, {"name": "passed-over", **early})
    run = kube.trigger("early")
    spare = pod_of(kube, "taken")
    pod_of(kube, "passed-over")
    assert kube.get("DagRun", run)["status"].get("counts", {}).get("success") is None
    service.release()

    assert kube.finished(run)["phase"] == "Succeeded"
    assert {pod["metadata"]["name"] for pod in kube.list("Pod", "dagwright.dev/task=taken")} <= {spare}
    _, taken, passed_over = cli_of(operator).json("get", run)["tasks"]
    assert taken["xcoms"] == {"return_value": ["taken", '{"choose": "success"}']}
    assert (passed_over["state"], passed_over["tries"]) == ("skipped", 0)
    assert no_pod_is_left(kube)


def test_a_prestarted_pod_gives_its_quota_to_a_task_that_is_due(operator, service):
    kube = operator.kube
    kube.apply({"kind": "ResourceQuota", "metadata": {"name": "small"}, "spec": {"hard": {"pods": "2"}}})
    kube.wait_for("ResourceQuota", "small", lambda quota: quota["status"].get("used"))
    kube.dag("early", calling(service, "hold"), python("next", "def main(): pass", dependsOn=["hold"], prestart=True))
    kube.dag("due", {"name": "work", "script": "true", **BUSYBOX})
    early = kube.trigger("early")
    pod_of(kube, "hold")
    spare = pod_of(kube, "next")

    assert kube.finished(kube.trigger("due"))["phase"] == "Succeeded"
    kube.wait_gone("Pod", spare)
    service.release()
    assert kube.finished(early)["counts"] == {"success": 2}
