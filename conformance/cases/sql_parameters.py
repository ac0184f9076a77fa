"""Named and positional parameters, with templates and percent signs."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.note.rows = [[[["it's%", "2026-03-04"]], [[3]], [["5%"]]]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from probe import note

with DAG("case", schedule=None, default_args={"conn_id": "db"}):

    @task
    def read(*results):
        note("rows", results)

    named = SQLExecuteQueryOperator(
        task_id="named", sql="SELECT %(a)s || '%%', %(day)s::text", parameters={"a": "it's", "day": "{{ ds }}"}
    )
    placed = SQLExecuteQueryOperator(task_id="placed", sql="SELECT %s + %s", parameters=(1, 2))
    read(named.output, placed.output, SQLExecuteQueryOperator(task_id="plain", sql="SELECT '5%'").output)
