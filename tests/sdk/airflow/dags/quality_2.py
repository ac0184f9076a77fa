"""Airflow 2: SQL files with loops and includes, and the checks of a table's quality."""

from datetime import datetime
from pathlib import Path

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.hooks.sql import fetch_one_handler
from airflow.providers.common.sql.operators.sql import (
    SQLColumnCheckOperator,
    SQLExecuteQueryOperator,
    SQLTableCheckOperator,
    SQLThresholdCheckOperator,
)
from airflow.providers.sqlite.hooks.sqlite import SqliteHook


@task
def largest():
    query = "SELECT MAX(amount) FROM sales WHERE note = ?"
    return list(SqliteHook(sqlite_conn_id="dwh").run(query, parameters=["a;b"], handler=fetch_one_handler))


with DAG(
    "quality",
    start_date=datetime(2024, 1, 1),
    template_searchpath=[str(Path(__file__).parent / "sql")],
    params={"table": "sales", "amounts": [1, 2, 3]},
    default_args={"conn_id": "dwh", "table": "{{ params.table }}", "partition_clause": "day = '{{ ds }}'"},
):
    amount = {
        "null_check": {"equal_to": 0},
        "min": {"greater_than": 1},
        "max": {"geq_to": 1, "less_than": 2, "tolerance": 0.6},
    }
    checks = {
        "all_there": {"check_statement": "COUNT(*) = 3"},
        "large": {"check_statement": "amount > 1"},
        "some_large": {"check_statement": "amount > 1", "partition_clause": "amount = 2 OR amount = 3"},
    }
    SQLExecuteQueryOperator(task_id="load", sql="load_sales.sql", split_statements=True, autocommit=True) >> [
        SQLColumnCheckOperator(task_id="columns", column_mapping={"amount": amount}),
        SQLTableCheckOperator(task_id="table", checks=checks),
        SQLThresholdCheckOperator(task_id="size", sql="SELECT 3", min_threshold=4, max_threshold="SELECT 5"),
        largest(),
    ]
