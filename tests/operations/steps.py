"""What the tests of faults have in common. Their tasks call a service, which counts starts and can hold a task."""

import subprocess
import sys

import requests

from tests.support.machine import eventually

EVERYTHING = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
GATE = {"name": "gate", "wait": {"approval": {}}}


def calling(service, path, body="null", then="true", **settings):
    script = f'wget -qO- --post-data "{body}" {service.url}/{path}; {then}'
    return {"name": path, "image": "busybox:1.36", "script": script, **settings}


def start_held_run(operator, service):
    """Of two tasks. Gives the run's name once the first is running, and that task's token."""
    hold = calling(service, "hold", r"\"$(cat $DAG_TOKEN_FILE)\"", 'echo 41 > "$DAG_RETURN"')
    operator.kube.dag("held", hold, calling(service, "next", "{{ ti.xcom_pull('hold') }}", dependsOn=["hold"]))
    run = operator.kube.trigger("held")
    [token] = eventually(lambda: service.bodies("/hold"))
    wait_for_count(operator.kube, run, "running")
    return run, token


def check_each_ran_once(operator, service, run):
    status = operator.kube.finished(run)
    assert status["phase"] == "Succeeded", status
    assert (len(service.bodies("/hold")), service.bodies("/next")) == (1, [41])
    eventually(lambda: not operator.kube.list("Pod"))


def wait_for_count(kube, run, state):
    kube.wait_for("DagRun", run, lambda found: found["status"].get("counts", {}).get(state))


def approve(kube, run):
    me = kube.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", json={}).json()["status"]["userInfo"]
    kube.patch("DagRun", run, {"spec": {"actions": [{"id": "go", "type": "approve", "by": me["username"]}]}})


def readiness(replica):
    return requests.get(f"{replica.url}/readyz", timeout=30).text


def db(operator, *args, stdin=b""):
    """Runs `dagwright db` with the environment that the operator's pod has."""
    env = {
        "KUBECONFIG": operator.kube.kubeconfig,
        "DAGWRIGHT_DATABASE_URL": operator.database_url,
        "DAGWRIGHT_OWN_NAMESPACE": operator.own_namespace,
        "DAGWRIGHT_KEY_SECRET": operator.name,
    }
    done = subprocess.run([sys.executable, "-m", "dagwright", "db", *args], env=env, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def grant(operator, kube, rules=EVERYTHING, name="operator", kind="Role"):
    account = {"kind": "ServiceAccount", "name": operator.name, "namespace": operator.own_namespace}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name}
    kube.apply(
        {"kind": kind, "metadata": {"name": name}, "rules": rules},
        {"kind": f"{kind}Binding", "metadata": {"name": name}, "roleRef": reference, "subjects": [account]},
    )
