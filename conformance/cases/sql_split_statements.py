"""split_statements and return_last."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.note.rows = [[[["b;"]], [[[1]], [["b;"]]]]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from probe import note

with DAG(
    "case", schedule=None, default_args={"conn_id": "db", "sql": "SELECT 1; SELECT 'b;';", "split_statements": True}
):

    @task
    def read(*results):
        note("rows", results)

    read(
        SQLExecuteQueryOperator(task_id="last").output, SQLExecuteQueryOperator(task_id="all", return_last=False).output
    )
