"""VACUUM needs autocommit."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.state.within = "failed"
# ///

from airflow import DAG
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

with DAG("case", schedule=None, default_args={"conn_id": "db", "sql": "VACUUM"}):
    SQLExecuteQueryOperator(task_id="outside", autocommit=True)
    SQLExecuteQueryOperator(task_id="within")
