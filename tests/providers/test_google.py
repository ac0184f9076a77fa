"""Google's provider against an emulator of Cloud Storage, in a Python that has Airflow itself too."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.providers.commands import environment, run
from tests.runtime.runs import secret
from tests.support.machine import eventually, free_port

FILE = """
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.google.cloud.hooks.gcs import GCSHook
from airflow.providers.google.cloud.operators.gcs import GCSCreateBucketOperator, GCSListObjectsOperator
from airflow.providers.google.cloud.operators.kubernetes_engine import GKEStartPodOperator
from airflow.providers.google.cloud.sensors.gcs import GCSObjectExistenceSensor
from airflow.providers.google.cloud.transfers.gcs_to_gcs import GCSToGCSOperator
from airflow.sdk import DAG, task

with DAG("storage", default_args={"gcp_conn_id": "gcp", "google_cloud_conn_id": "gcp"}):

    @task
    def upload():
        GCSHook("gcp").upload("lake", "in/a.txt", data="rows")

    @task
    def download():
        bases = [base.__module__ for base in GKEStartPodOperator.__mro__ if base.__name__ == "KubernetesPodOperator"]
        return [GCSHook("gcp").download("lake", "out/storage").decode(), *bases, KubernetesPodOperator.__module__]

    (
        GCSCreateBucketOperator(task_id="bucket", bucket_name="lake", project_id="test")
        >> upload()
        >> GCSObjectExistenceSensor(task_id="arrived", bucket="lake", object="in/a.txt", timeout=0)
        >> GCSToGCSOperator(
            task_id="copy", source_bucket="lake", source_object="in/a.txt", destination_object="out/{{ dag.dag_id }}"
        )
        >> [GCSListObjectsOperator(task_id="list", bucket="lake"), download()]
    )
"""


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@pytest.fixture
def emulator(packages):
    port = free_port()
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--host=127.0.0.1", f"--port={port}", "-M"]
    with ExitStack() as stack:
        stack.callback(stack.enter_context(subprocess.Popen(command, env=environment())).kill)
        eventually(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"


def test_cloud_storage_and_both_pod_operators(emulator, tmp_path):
    (tmp_path / "storage.py").write_text(FILE)
    anonymous = secret("gcp", type="google_cloud_platform", extra=json.dumps({"is_anonymous": True, "project": "test"}))
    result = run(tmp_path, tmp_path / "storage.py", [anonymous], "--env", f"STORAGE_EMULATOR_HOST={emulator}")
    assert result.value("download") == [
        "rows",
        "airflow.providers.cncf.kubernetes.operators.pod",
        "dagwright.sdk.operators.pods",
    ], result.log
    assert sorted(result.value("list")) == ["in/a.txt", "out/storage"]
