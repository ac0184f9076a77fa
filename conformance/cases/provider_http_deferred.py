"""A provider's deferrable operator runs its trigger."""

# /// conformance
# row = "deferral"
# airflow = [3]
# providers = true
# connections.http_default = "http://$http"
# expect.xcom.call.return_value = "/later"
# ///

from airflow.providers.http.operators.http import HttpOperator
from airflow.sdk import DAG

with DAG("case"):
    HttpOperator(
        task_id="call",
        method="GET",
        endpoint="later",
        deferrable=True,
        response_filter=lambda answer: answer.json()["path"],
    )
