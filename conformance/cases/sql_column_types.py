"""Numbers, dates, JSON and arrays keep their types in a result."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.xcom.read.return_value = ["Decimal", "date", "dict", "list", "NoneType", "float"]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

with DAG("case", schedule=None):

    @task
    def read(rows):
        return [type(value).__name__ for value in rows[0]]

    read(
        SQLExecuteQueryOperator(
            task_id="query", conn_id="db", sql="SELECT 1.5, DATE '2026-01-02', '{}'::jsonb, ARRAY[1], NULL, 0.5::float"
        ).output
    )
