"""HttpOperator sends its rendered request with the connection's headers, and checks the answer."""

# /// conformance
# row = "providers"
# airflow = [2, 3]
# providers = true
# connections.http_default = "http://$http?X-Team=data"
# expect.xcom.post.return_value = {method = "POST", path = "/days/2026-03-04", body = "rows=3", headers.X-Team = "data"}
# expect.state.broken = "failed"
# ///

from airflow import DAG
from airflow.providers.http.operators.http import HttpOperator

with DAG("case", schedule=None):
    HttpOperator(
        task_id="post", endpoint="days/{{ ds }}", data={"rows": 3}, response_filter=lambda answer: answer.json()
    )
    HttpOperator(task_id="broken", endpoint="status/500", method="GET")
