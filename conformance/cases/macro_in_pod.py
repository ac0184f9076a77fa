"""A macro function in a pod operator has no Python to run in."""

# /// conformance
# row = "refused-macros"
# airflow = [2, 3]
# look = "pods"
# refused = "@task"
# expect.pod.work.args = ["sales_2026-03-04"]
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

with DAG("case", schedule=None, user_defined_macros={"table": lambda day: f"sales_{day}"}):
    KubernetesPodOperator(task_id="work", image="etl:1", arguments=["{{ table(ds) }}"])
