"""After a failure, earlier statements last only under autocommit."""

# /// conformance
# row = "sql"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.state = {kept = "failed", undone = "failed"}
# expect.note.tables = [[["kept"]]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook
from probe import note

with DAG("case", schedule=None):

    @task(trigger_rule="all_done")
    def read():
        note("tables", PostgresHook("db").get_records("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))

    [
        SQLExecuteQueryOperator(
            task_id=name, conn_id="db", sql=[f"CREATE TABLE {name} (n int)", "SELECT 1 / 0"], autocommit=name == "kept"
        )
        for name in ("kept", "undone")
    ] >> read()
