"""Airflow writes any text into a statement."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.state.query = "success"
# ///

from airflow import DAG
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

with DAG("case", schedule=None, params={"name": "x' OR 'a' = 'a"}):
    SQLExecuteQueryOperator(task_id="query", conn_id="db", sql="SELECT 1 WHERE 'y' = '{{ params.name }}'")
