"""DockerOperator splits its command as Docker's client does."""

# /// conformance
# row = "docker"
# airflow = [3]
# look = "pods"
# [expect.pod.work]
# image = "etl:1"
# command = ["python", "-u"]
# args = ["load.py", "two words", "2026-03-04"]
# env.DAY = "20260304"
# workingDir = "/app"
# ///

from airflow.providers.docker.operators.docker import DockerOperator
from airflow.sdk import DAG

with DAG("case"):
    DockerOperator(
        task_id="work",
        image="etl:1",
        entrypoint="python -u",
        command="load.py 'two words' {{ ds }}",
        environment={"DAY": "{{ ds_nodash }}"},
        working_dir="/app",
        auto_remove="force",
    )
