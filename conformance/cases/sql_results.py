"""What a query, a statement without rows and a list of queries return."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.xcom.read.return_value = [[[1, "a"]], [[[1]], [[2]]]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from probe import shown

with DAG("case", schedule=None, default_args={"conn_id": "db"}):

    @task
    def read(*results):
        return shown(results)

    SQLExecuteQueryOperator(task_id="create", sql="CREATE TABLE t AS SELECT 1 AS n")
    SQLExecuteQueryOperator(task_id="empty", sql="SELECT 1 WHERE false")
    read(
        SQLExecuteQueryOperator(task_id="one", sql="SELECT 1, 'a'").output,
        SQLExecuteQueryOperator(task_id="two", sql=["SELECT 1", "SELECT 2"]).output,
    )
