"""A hook's own connection keeps only what is committed."""

# /// conformance
# row = "sql-hooks"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.xcom.work.return_value = [[1]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.postgres.hooks.postgres import PostgresHook
from probe import shown

with DAG("case", schedule=None):

    @task
    def work():
        hook = PostgresHook("db")
        connection = hook.get_conn()
        with connection.cursor() as cursor:
            cursor.execute("CREATE TABLE t AS SELECT 1 AS n")
            connection.commit()
            cursor.execute("INSERT INTO t VALUES (%s)", (2,))
        connection.close()
        return shown(hook.get_records("SELECT n FROM t"))

    work()
