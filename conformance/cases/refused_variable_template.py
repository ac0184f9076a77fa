"""A pod operator's template reads a variable that only the environment has."""

# /// conformance
# row = "refused-environment"
# airflow = [2, 3]
# look = "pods"
# env.AIRFLOW_VAR_REGION = "eu"
# refused = "only the pod has it"
# expect.pod.work.image = "etl:eu"
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

with DAG("case", schedule=None):
    KubernetesPodOperator(task_id="work", image="etl:{{ var.value.region }}")
