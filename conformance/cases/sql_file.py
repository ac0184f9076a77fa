"""A .sql file is a template, whose values go into names, text and numbers."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# files."count.sql" = "SELECT '{{ ds }}' AS {{ params.column }}, {{ params.size }} + 1"
# expect.note.rows = [[["2026-03-04", 3]]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from probe import note

with DAG("case", schedule=None, params={"column": "day", "size": 2}):

    @task
    def read(rows):
        note("rows", rows)

    read(SQLExecuteQueryOperator(task_id="count", conn_id="db", sql="count.sql").output)
