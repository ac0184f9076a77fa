"""The defaults of params are part of the statement."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.note.rows = [[["New York", 1, 2]]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from probe import note

with DAG("case", schedule=None, params={"city": "New York", "columns": "1 AS a, 2 AS b"}):
    query = SQLExecuteQueryOperator(
        task_id="query", conn_id="db", sql="SELECT '{{ params.city }}', {{ params.columns }}"
    )

    @task
    def read(rows):
        note("rows", [list(row) for row in rows])

    read(query.output)
