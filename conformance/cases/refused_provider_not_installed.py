"""A provider's operator, where its package is not installed."""

# /// conformance
# row = "refused-providers"
# airflow = [2, 3]
# connections.http_default = "http://$http"
# refused = "apache-airflow-providers-http"
# ///

from airflow import DAG
from airflow.providers.http.operators.http import HttpOperator

with DAG("case", schedule=None):
    HttpOperator(task_id="call", endpoint="items")
