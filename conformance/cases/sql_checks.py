"""The check operators pass and fail."""

# /// conformance
# row = "sql-hooks"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.state = {zero = "failed", beyond = "failed"}
# ///

from airflow import DAG
from airflow.providers.common.sql.operators.sql import (
    SQLCheckOperator,
    SQLThresholdCheckOperator,
    SQLValueCheckOperator,
)

with DAG("case", schedule=None, default_args={"conn_id": "db"}):
    SQLCheckOperator(task_id="zero", sql="SELECT 1, 0")
    SQLValueCheckOperator(task_id="near", sql="SELECT 105", pass_value=100, tolerance=0.1)
    SQLThresholdCheckOperator(task_id="beyond", sql="SELECT 11", min_threshold=1, max_threshold="SELECT 10")
