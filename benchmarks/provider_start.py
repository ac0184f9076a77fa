"""The CPU of a task that writes to S3, here and under Airflow: `python -m benchmarks.provider_start`.

It needs the packages of `make test-providers`. Both run the same file with the same provider, against a local S3
server, and the task gives the CPU time of its processes so far. Dagwright's is a whole task under `dagwright run`.
Airflow's is a lower bound: it imports what a pod's `execute_workload` does, reads the file and calls the operator, with
no supervisor and no request to an API server.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.providers.commands import environment, run
from tests.runtime.runs import secret
from tests.support.machine import ROOT

ROUNDS = 9
PACKAGES = str(ROOT / ".venv/more-providers/site-packages")
FILE = """
import os, sys, time
from airflow.providers.amazon.aws.operators.s3 import S3CreateBucketOperator, S3CreateObjectOperator
from airflow.sdk import DAG

class Write(S3CreateObjectOperator):
    def execute(self, context):
        super().execute(context)
        # Dagwright's runtime has forked, and did the first part in its parent.
        parent = open(f"/proc/{os.getppid()}/schedstat").read().split()[0] if "dagwright" in sys.modules else 0
        return time.process_time() + int(parent) / 1e9

with DAG("lake"):
    bucket = S3CreateBucketOperator(task_id="bucket", aws_conn_id="lake", bucket_name="data")
    bucket >> Write(task_id="write", aws_conn_id="lake", s3_key="s3://data/key", data="text", replace=True)
"""
UNDER_AIRFLOW = """
import sys
import airflow.executors.base_executor, airflow.sdk.execution_time.supervisor, airflow.sdk.execution_time.task_runner
from airflow.dag_processing.dagbag import DagBag
print(DagBag(sys.argv[1], safe_mode=False, load_op_links=False).dags["lake"].task_dict["write"].execute({}))
"""


def under_dagwright(file: Path, connection: dict[str, str]) -> float:
    return float(run(file.parent, file, [secret("lake", **connection)], PYTHONPATH=PACKAGES).value("write"))


def under_airflow(file: Path, connection: dict[str, str]) -> float:
    given = json.dumps({"conn_type" if name == "type" else name: value for name, value in connection.items()})
    env = environment(PYTHONPATH=PACKAGES, AIRFLOW_HOME=str(file.parent / "airflow"), AIRFLOW_CONN_LAKE=given)
    return float(subprocess.check_output([sys.executable, "-c", UNDER_AIRFLOW, file], env=env).splitlines()[-1])


def compare(file: Path, port: int) -> None:
    extra = json.dumps({"endpoint_url": f"http://127.0.0.1:{port}"})
    connection = {"type": "aws", "login": "key", "password": "not-a-secret", "extra": extra}
    rounds = [(under_dagwright(file, connection), under_airflow(file, connection)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"Dagwright {ours:.2f} s, Airflow at least {theirs:.2f} s: {ours / theirs:.2f} of it")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "lake.py")).write_text(FILE)
        command = [sys.executable, "-P", os.fspath(ROOT / "tests/providers/servers.py"), "127.0.0.1", "unused", folder]
        with subprocess.Popen(command, env=environment(PYTHONPATH=PACKAGES), stdout=subprocess.PIPE) as servers:
            try:
                assert servers.stdout
                compare(file, json.loads(servers.stdout.readline())["s3"])
            finally:
                servers.kill()


if __name__ == "__main__":
    main()
