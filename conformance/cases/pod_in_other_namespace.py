"""A pod asks for a namespace that the settings do not accept."""

# /// conformance
# row = "refused-pods"
# airflow = [2, 3]
# look = "pods"
# refused = "pod_namespaces"
# expect.pod.work.namespace = "billing"
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator

with DAG("case", schedule=None):
    KubernetesPodOperator(task_id="work", image="etl:1", namespace="billing")
