"""The providers' own hooks of databases, with what Dagwright's lack."""

import io

from airflow import DAG
from airflow.decorators import task
from airflow.hooks.base import BaseHook
from airflow.hooks.mysql_hook import MySqlHook
from airflow.operators.generic_transfer import GenericTransfer
from airflow.providers.common.sql.operators.sql import (
    SQLColumnCheckOperator,
    SQLExecuteQueryOperator,
    SQLValueCheckOperator,
)
from airflow.providers.postgres.hooks.postgres import PostgresHook

with DAG("databases", schedule=None):

    @task
    def postgres():
        hook = PostgresHook("pg")
        hook.run("create table numbers (n int primary key)")
        hook.insert_rows("numbers", [[1], [2], [2]], ["n"], replace=True, replace_index="n")
        hook.run("vacuum", autocommit=True)
        with hook.get_conn() as connection:
            # Only psycopg2, the driver under Airflow 2, has this.
            connection.cursor().copy_expert("copy numbers to stdout", copied := io.StringIO())
        return [type(BaseHook.get_hook("pg")).__module__, copied.getvalue().split()]

    move = GenericTransfer(
        task_id="move",
        source_conn_id="pg",
        destination_conn_id="my",
        preoperator="create table copied (n int)",
        sql="select n * {{ 5 + 5 }} from numbers",
        destination_table="copied",
        insert_args={"commit_every": "{{ 1 }}"},
    )

    @task
    def mysql():
        return [row[0] for row in MySqlHook(mysql_conn_id="my").get_records("select n from copied order by n")]

    check = SQLValueCheckOperator(task_id="check", conn_id="my", sql="select sum(n) from copied", pass_value=30)
    query = SQLExecuteQueryOperator(task_id="query", conn_id="pg", sql="select max(n) from numbers where n < {{ 9 }}")
    columns = SQLColumnCheckOperator(
        task_id="columns", conn_id="pg", table="{{ 'numbers' }}", column_mapping={"n": {"max": {"equal_to": 2}}}
    )
    task(lambda: SQLExecuteQueryOperator.__module__, task_id="classes")()
    postgres() >> move >> [mysql(), check, query, columns]
