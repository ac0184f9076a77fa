"""Apache Airflow with KubernetesExecutor and PostgreSQL, as processes beside the cluster.

Choices are made in its favour: the Dags are parsed once and no Dag processor or triggerer runs, workers find their
code byte-compiled, their logs are not kept, and PostgreSQL's own CPU and memory are not counted.
"""

import json
import os
import secrets
import signal
import subprocess
from contextlib import suppress

import psycopg
import requests

from benchmarks.contestant import LONGEST, Contestant
from benchmarks.workloads import Workload
from tests.support.databases import Postgres
from tests.support.kube import Object
from tests.support.machine import HOST_IP, TOOLS, eventually, free_port

_ENVIRONMENT = TOOLS / "airflow"
_OPERATORS = {
    "python": ("python import PythonOperator", "python_callable=main"),
    "script": ("bash import BashOperator", "bash_command='true'"),
}


class Airflow(Contestant):
    name = "Airflow"

    def prepare(self, workloads: list[Workload]) -> None:
        self._home = self.arena.folder / "airflow"
        (self._home / "dags").mkdir(parents=True)
        for workload in workloads:
            (self._home / f"dags/{workload.name}.py").write_text(self._dag_file(workload))
        database_url = self.arena.cleanup.enter_context(Postgres(durable=True)).new_database()
        self._database = self.arena.cleanup.enter_context(psycopg.connect(database_url, autocommit=True))
        port = free_port()
        self._url = f"http://{HOST_IP}:{port}"

        shared = _variables(
            core={"dags_folder": self._home / "dags", "load_examples": False},
            api={"base_url": self._url, "host": HOST_IP, "port": port, "workers": 1},
        ) | {
            "PATH": f"{_ENVIRONMENT}/bin:/usr/bin:/bin",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self._url}/execution/",
        }
        (self._home / "pod.json").write_text(json.dumps(self._worker(shared)))
        self._env = shared | {"AIRFLOW_HOME": str(self._home)} | self._controller_settings(database_url)
        for command in (("db", "migrate"), ("dags", "reserialize")):
            assert self._spawn(*command).wait() == 0, self._log()
        self.pids = [self._spawn("api-server").pid, self._spawn("scheduler").pid]
        self._token = eventually(self._log_in, self._log, timeout=300, every=1)
        # The scheduler's start must not be counted as the first tasks' work.
        beating = "SELECT 1 FROM job WHERE job_type = 'SchedulerJob' AND latest_heartbeat > start_date + interval '3 s'"
        eventually(lambda: self._database.execute(beating).fetchone(), self._log, timeout=300, every=1)

    def run(self, workload: Workload) -> None:
        url, bearer = f"{self._url}/api/v2/dags/{workload.name}/dagRuns", {"Authorization": f"Bearer {self._token}"}
        answer = requests.post(url, json={"logical_date": None}, headers=bearer, timeout=LONGEST)
        assert answer.ok, answer.text
        # Asked of the database, since polling the API server would be counted as Airflow's work.
        query = "SELECT state FROM dag_run WHERE run_id = %s AND state IN ('success', 'failed')"
        run_id = answer.json()["dag_run_id"]
        end = eventually(lambda: self._database.execute(query, [run_id]).fetchone(), self._log, LONGEST, every=0.05)
        assert end == ("success",), self._log()

    def _controller_settings(self, database_url: str) -> dict[str, str]:
        return _variables(
            core={
                "executor": "KubernetesExecutor",
                "parallelism": 64,
                "max_active_tasks_per_dag": 64,
                "dags_are_paused_at_creation": False,
                "simple_auth_manager_all_admins": True,
            },
            database={"sql_alchemy_conn": database_url.replace("postgresql:", "postgresql+psycopg2:")},
            api_auth={"jwt_secret": secrets.token_hex(32)},
            execution_api={"jwt_expiration_time": 2 * LONGEST},
            kubernetes_executor={
                "namespace": self.kube.namespace,
                "in_cluster": False,
                "config_file": self.kube.kubeconfig,
                "pod_template_file": self._home / "pod.json",
                "worker_pods_creation_batch_size": 16,
            },
        )

    def _worker(self, env: dict[str, str]) -> Object:
        mounted = {"environment": str(_ENVIRONMENT), "dags": str(self._home / "dags")}
        container = {
            "name": "base",
            "image": self.arena.image,
            "securityContext": {"runAsUser": 0},
            "env": [{"name": name, "value": value} for name, value in env.items()],
            "volumeMounts": [{"name": name, "mountPath": path, "readOnly": True} for name, path in mounted.items()],
        }
        volumes = [{"name": name, "hostPath": {"path": path}} for name, path in mounted.items()]
        spec = {"restartPolicy": "Never", "enableServiceLinks": False, "containers": [container], "volumes": volumes}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "worker"}, "spec": spec}

    def _dag_file(self, workload: Workload) -> str:
        imported, argument = _OPERATORS[workload.language]
        return (
            "from airflow.sdk import DAG, chain\n"
            f"from airflow.providers.standard.operators.{imported} as Operator\n"
            f"{self.arena.stopwatch.source(workload)}"
            f"with DAG({workload.name!r}, schedule=None):\n"
            f"    tasks = [Operator(task_id=f't{{index}}', {argument}) for index in range({workload.size})]\n"
            f"    {'chain(*tasks)' if workload.chained else ''}\n"
        )

    def _spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        with (self._home / "log").open("ab") as log:
            command = [str(_ENVIRONMENT / "bin/airflow"), *arguments]
            process = subprocess.Popen(command, env=self._env, stdout=log, stderr=log, start_new_session=True)
        self.arena.cleanup.callback(_end_group, process)
        return process

    def _log_in(self) -> str | None:
        with suppress(requests.ConnectionError):
            return str(requests.get(f"{self._url}/auth/token", timeout=LONGEST).json()["access_token"])
        return None

    def _log(self) -> str:
        return (self._home / "log").read_text()[-10_000:]


def _variables(**sections: dict[str, object]) -> dict[str, str]:
    return {
        f"AIRFLOW__{section}__{name}".upper(): str(value)
        for section, settings in sections.items()
        for name, value in settings.items()
    }


def _end_group(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
