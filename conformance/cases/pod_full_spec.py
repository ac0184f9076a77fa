"""An operator's own arguments beat those of its full_pod_spec."""

# /// conformance
# row = "pods"
# airflow = [2, 3]
# look = "pods"
# [expect.pod.work]
# image = "etl:2"
# workingDir = "/app"
# env = {A = "spec", B = "own"}
# priorityClassName = "low"
# ///

from airflow import DAG
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from kubernetes.client import models as k8s

main = k8s.V1Container(name="base", image="etl:1", working_dir="/app", env=[k8s.V1EnvVar(name="A", value="spec")])
with DAG("case", schedule=None):
    KubernetesPodOperator(
        task_id="work",
        image="etl:2",
        cmds=["load"],
        env_vars={"B": "own"},
        full_pod_spec=k8s.V1Pod(
            metadata=k8s.V1ObjectMeta(name="etl"), spec=k8s.V1PodSpec(containers=[main], priority_class_name="low")
        ),
    )
