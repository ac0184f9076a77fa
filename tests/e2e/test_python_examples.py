"""examples/python, compiled and applied as a user would, and run as real pods. The runs go on at the same time."""

import json
import re
import sys

from tests.support.machine import ROOT, eventually, run


def dagwright(*arguments):
    return run(sys.executable, "-m", "dagwright", *arguments).stdout


def test_the_examples_run(tenant):
    tenant.kubectl("apply", "-f", "-", stdin=dagwright("compile", ROOT / "examples/python"))
    runs = {dag: tenant.trigger(dag) for dag in ("report-on-failure", "wiring")}
    for dag in ("guess-with-xcoms", "guess-with-taskflow"):
        # A new schedule starts with the latest interval that has ended.
        eventually(lambda dag=dag: tenant.list("DagRun", labels=f"dagwright.dev/dag={dag}"), f"a run of {dag}")
        tenant.patch("Dag", dag, {"spec": {"schedule": None}})
        runs[dag] = tenant.list("DagRun", labels=f"dagwright.dev/dag={dag}")[0]["metadata"]["name"]

    def tasks_of(dag):
        assert tenant.finished(runs[dag])["phase"] == "Succeeded"
        shown = json.loads(dagwright("get", runs[dag], "-n", tenant.namespace, "-o", "json"))
        return {task["name"]: task["xcoms"] | {"state": task["state"]} for task in shown["tasks"]}

    for dag in ("guess-with-xcoms", "guess-with-taskflow"):
        tasks = tasks_of(dag)
        number, guessed = tasks["pick"]["number"], tasks["guess"]["return_value"]
        verdict = "right" if number == guessed else f"wrong: it was {number}"
        assert tasks["judge"]["return_value"] == f"{guessed} is {verdict}"

    assert tasks_of("report-on-failure")["report"]["return_value"] == {"orders": 42, "refunds": "failed"}

    wired = tasks_of("wiring")
    assert wired.pop("start") == {"state": "success"}
    assert len(wired) == 6
    assert all(re.fullmatch(rf"{name} for \d{{4}}-\d\d-\d\d", task["return_value"]) for name, task in wired.items())


POD_OPERATOR = """
from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

with DAG("pods", schedule=None):
    common = {"image": "busybox:1.36", "cmds": ["sh", "-c"]}
    write = KubernetesPodOperator(
        task_id="write",
        arguments=["mkdir -p /airflow/xcom && echo [1, 2] > /airflow/xcom/return.json"],
        do_xcom_push=True,
        **common,
    )
    KubernetesPodOperator(task_id="read", arguments=['test "$LAST" = 2'], env_vars={"LAST": write.output[1]}, **common)
"""


def test_a_pod_operator_returns_what_it_writes_to_airflows_file(operator, tmp_path):
    (tmp_path / "pods.py").write_text(POD_OPERATOR)
    operator.kube.apply(dagwright("compile", tmp_path / "pods.py"))
    status = operator.kube.finished(operator.kube.trigger("pods"))
    assert status["phase"] == "Succeeded", status
