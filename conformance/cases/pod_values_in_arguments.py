"""A pod's arguments take values with spaces, and its variables a run's id."""

# /// conformance
# row = "pods"
# airflow = [2]
# look = "pods"
# expect.pod.work = {args = ["--names", "a b", "['x']"], env = {TYPE = "manual", SIZE = "5"}}
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

with DAG("case", schedule=None, params={"names": "a b", "tables": ["x"], "size": 5}):
    KubernetesPodOperator(
        task_id="work",
        image="etl:1",
        arguments=["--names", "{{ params.names }}", "{{ params.tables }}"],
        env_vars={"TYPE": "{{ run_id.split('__')[0] }}", "SIZE": "{{ params.size }}"},
    )
