"""A template builds the list of an IN."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.note.rows = [[[true, true]]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from probe import note

with DAG("case", schedule=None, params={"ids": [1, 2], "names": ["a", "b"]}):

    @task
    def read(rows):
        note("rows", rows)

    sql = "SELECT 2 IN ({{ params.ids | join(', ') }}), 'b' IN ({% for n in params.names %}'{{ n }}', {% endfor %}'')"
    read(SQLExecuteQueryOperator(task_id="query", conn_id="db", sql=sql).output)
