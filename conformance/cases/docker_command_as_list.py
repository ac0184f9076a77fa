"""A command that is the text of a list is that list, and an unquoted value splits."""

# /// conformance
# row = "docker"
# airflow = [3]
# look = "pods"
# expect.pod = {listed.args = ["load", "a b"], split.args = ["load", "a", "b"]}
# ///

from airflow.providers.docker.operators.docker import DockerOperator
from airflow.sdk import DAG

with DAG("case", params={"names": "a b"}):
    DockerOperator(task_id="listed", image="etl:1", command='["load", "{{ params.names }}"]')
    DockerOperator(task_id="split", image="etl:1", command="load {{ params.names }}")
