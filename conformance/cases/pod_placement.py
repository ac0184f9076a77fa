"""A pod's resources, placement, account and metadata."""

# /// conformance
# row = "pods"
# airflow = [2, 3]
# look = "pods"
# [expect.pod.work]
# resources.limits = {cpu = "2", memory = "1Gi"}
# nodeSelector = {disk = "ssd"}
# tolerations = [{key = "batch", operator = "Exists"}]
# serviceAccountName = "etl"
# imagePullPolicy = "Always"
# imagePullSecrets = [{name = "registry"}]
# labels.day = "2026-03-04"
# annotations.team = "data"
# podSecurityContext.runAsUser = 1000
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from kubernetes.client import models as k8s

with DAG("case", schedule=None):
    KubernetesPodOperator(
        task_id="work",
        image="etl:1",
        container_resources=k8s.V1ResourceRequirements(limits={"cpu": "2", "memory": "1Gi"}),
        node_selector={"disk": "ssd"},
        tolerations=[k8s.V1Toleration(key="batch", operator="Exists")],
        service_account_name="etl",
        image_pull_policy="Always",
        image_pull_secrets=[k8s.V1LocalObjectReference(name="registry")],
        labels={"day": "{{ ds }}"},
        annotations={"team": "data"},
        security_context={"runAsUser": 1000},
        get_logs=True,
        on_finish_action="delete_pod",
    )
