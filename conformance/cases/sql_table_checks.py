"""Checks of a table's columns and rows."""

# /// conformance
# row = "sql-hooks"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.state.rows = "failed"
# ///

from airflow import DAG
from airflow.providers.common.sql.operators.sql import (
    SQLColumnCheckOperator,
    SQLExecuteQueryOperator,
    SQLTableCheckOperator,
)

with DAG("case", schedule=None, default_args={"conn_id": "db"}):
    SQLExecuteQueryOperator(task_id="create", sql="CREATE TABLE t AS SELECT generate_series(1, 3) AS n") >> [
        SQLColumnCheckOperator(
            task_id="columns", table="t", column_mapping={"n": {"null_check": {"equal_to": 0}, "max": {"leq_to": 3}}}
        ),
        SQLTableCheckOperator(task_id="rows", table="t", checks={"many": {"check_statement": "COUNT(*) > 3"}}),
    ]
