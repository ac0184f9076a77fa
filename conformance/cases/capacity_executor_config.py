"""A pod_override is accepted."""

# /// conformance
# row = "executor-config"
# airflow = [2, 3]
# expect.xcom.work.return_value = 1
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator
from kubernetes.client import models as k8s

pod = k8s.V1Pod(
    spec=k8s.V1PodSpec(
        containers=[k8s.V1Container(name="base", resources=k8s.V1ResourceRequirements(requests={"cpu": "100m"}))]
    )
)
with DAG("case", schedule=None):
    PythonOperator(task_id="work", python_callable=lambda: 1, executor_config={"pod_override": pod})
