"""A pod's variables: templates, references to others, Secrets and fields."""

# /// conformance
# row = "pods"
# airflow = [2, 3]
# look = "pods"
# [expect.pod.work]
# env.DAY = "2026-03-04"
# env.URL = "db://$(DAY)"
# env.TOKEN.secretKeyRef = {name = "api", key = "token"}
# env.NODE.fieldRef.fieldPath = "spec.nodeName"
# args = ["--day=$(DAY)", "$$(DAY)"]
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.secret import Secret
from kubernetes.client import models as k8s

with DAG("case", schedule=None):
    node = k8s.V1EnvVarSource(field_ref=k8s.V1ObjectFieldSelector(field_path="spec.nodeName"))
    KubernetesPodOperator(
        task_id="work",
        image="etl:1",
        arguments=["--day=$(DAY)", "$$(DAY)"],
        env_vars=[
            k8s.V1EnvVar(name="DAY", value="{{ ds }}"),
            k8s.V1EnvVar(name="URL", value="db://$(DAY)"),
            k8s.V1EnvVar(name="NODE", value_from=node),
        ],
        secrets=[Secret("env", "TOKEN", "api", "token")],
    )
