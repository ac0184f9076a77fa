"""A pod's claims, Secret volumes, init containers and folder for its XCom."""

# /// conformance
# row = "pods"
# airflow = [2, 3]
# look = "pods"
# [expect.pod.work]
# mounts."/data" = {persistentVolumeClaim.claimName = "lake", subPath = "2026-03-04"}
# mounts."/keys".secret.secretName = "keys"
# mounts."/airflow/xcom".mountPath = "/airflow/xcom"
# initContainers.prepare.image = "tools:1"
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.secret import Secret
from kubernetes.client import models as k8s

with DAG("case", schedule=None):
    claim = k8s.V1PersistentVolumeClaimVolumeSource(claim_name="lake")
    KubernetesPodOperator(
        task_id="work",
        image="etl:1",
        do_xcom_push=True,
        volumes=[k8s.V1Volume(name="data", persistent_volume_claim=claim)],
        volume_mounts=[k8s.V1VolumeMount(name="data", mount_path="/data", sub_path="{{ ds }}")],
        secrets=[Secret("volume", "/keys", "keys")],
        init_containers=[k8s.V1Container(name="prepare", image="tools:1")],
    )
