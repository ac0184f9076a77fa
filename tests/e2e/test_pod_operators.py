"""What only a real pod shows of Airflow's pod, Docker and Bash operators, and of a script's secrets."""

import sys

import yaml

from tests.support.cli import cli_of
from tests.support.machine import run

FILE = """
from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.secret import Secret
from airflow.providers.docker.operators.docker import DockerOperator

def pod(name, script, *more, **options):
    return KubernetesPodOperator(
        task_id=name, image="busybox:1.36", cmds=["sh", "-ec", f"cd /airflow/xcom; {script}", "-"], arguments=more,
        do_xcom_push=True, **options
    )

with DAG("pods", schedule=None, params={"odd": "$(HOST) $$"}):
    pod(
        "renamed", 'umask 077; echo "[\\\\"$A\\\\", \\\\"$1\\\\", \\\\"$2\\\\"]" >part; mv part return.json',
        "$(HOST):$(USER)", "{{ params.odd }}", security_context={"runAsUser": 1000},
        env_vars={"HOST": "db", "A": "pg://$(HOST)"}, secrets=[Secret("env", "USER", "api", "user")],
    )
    pod("large", "umask 077; printf '\\"%0100000d\\"' 1 >return.json")
    proxy = {"name": "proxy", "image": "busybox:1.36", "command": ["sh", "-c", "trap exit TERM; sleep 600 & wait"]}
    pod("failed", "echo '\\"late\\"' >return.json; exit 1", pod_template={"spec": {"containers": [proxy]}})
    DockerOperator(task_id="docker", image="busybox:1.36", command="printf 'first\\\\n%020000d\\\\n' 1", tty=True)
    BashOperator(task_id="long", bash_command="printf '%06000d\\\\n' 1")
"""
MASKED = {
    "name": "masked",
    "image": "busybox:1.36",
    "script": 'echo "<$KEY $ALL_token $DAG_CONN_DB_PASSWORD $DAG_CONN_DB_HOST>"; echo "$ALL_pem" >&2',
    "env": {"KEY": {"secretKeyRef": {"name": "db", "key": "other"}}},
    "envFrom": [{"prefix": "ALL_", "secretRef": {"name": "api"}}],
    "connections": ["db"],
}
SECRETS = {
    "api": {"user": "reader", "token": "from-env-from", "tls.key": "no-variable", "pem": "first-line\nsecond-line"},
    "db": {"host": "db.example", "password": "from-connection", "other": "from-key-ref"},
}


def test_results_and_logs_of_real_pods(operator, tmp_path):
    kube, cli = operator.kube, cli_of(operator)
    (tmp_path / "pods.py").write_text(FILE)
    dag = yaml.safe_load(run(sys.executable, "-m", "dagwright", "compile", tmp_path / "pods.py").stdout)
    dag["spec"]["tasks"].append(MASKED)
    for name, keys in SECRETS.items():
        kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": keys})
    kube.apply(dag)

    kube.finished(name := kube.trigger("pods"))

    tasks = cli.json("get", name)["tasks"]
    assert [(task["name"], task["reason"]) for task in tasks if task["state"] != "success"] == [("failed", "ExitCode")]
    values = {task["name"]: task["xcoms"]["return_value"] for task in tasks if task["name"] != "masked"}
    assert values == {
        "renamed": ["pg://db", "db:reader", "$(HOST) $$"],
        "large": f"{1:0100000}",
        "failed": "late",
        "docker": f"{1:020000}",
        "long": f"{1:06000}",
    }
    assert cli("logs", name, "masked").endswith("<*** *** *** db.example>\n***\n***\n")
