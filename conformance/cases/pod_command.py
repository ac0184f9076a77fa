"""A pod's image, command and arguments are rendered."""

# /// conformance
# row = "pods"
# airflow = [2, 3]
# look = "pods"
# expect.pod.work = {image = "etl:20260304", command = ["load"], args = ["--day", "2026-03-04", "two words"]}
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

with DAG("case", schedule=None):
    KubernetesPodOperator(
        task_id="work", image="etl:{{ ds_nodash }}", cmds=["load"], arguments=["--day", "{{ ds }}", "two words"]
    )
