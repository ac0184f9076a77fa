"""A container asks for a port of its host."""

# /// conformance
# row = "refused-pods"
# airflow = [3]
# look = "pods"
# refused = "port_bindings"
# expect.pod.work.image = "etl:1"
# ///

from airflow.providers.docker.operators.docker import DockerOperator
from airflow.sdk import DAG

with DAG("case"):
    DockerOperator(task_id="work", image="etl:1", port_bindings={80: 8080})
