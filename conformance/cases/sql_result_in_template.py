"""A template, and a mapped task, read the rows of a query."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.xcom = {cell.return_value = "b", "each[1]".return_value = 2}
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.bash import BashOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

with DAG("case", schedule=None):

    @task
    def each(row):
        return row[0]

    query = SQLExecuteQueryOperator(task_id="query", conn_id="db", sql="VALUES (1, 'a'), (2, 'b')")
    query >> BashOperator(task_id="cell", bash_command="echo {{ ti.xcom_pull('query')[1][1] }}")
    each.expand(row=query.output)
