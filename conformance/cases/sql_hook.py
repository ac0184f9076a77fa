"""PostgresHook's common methods, on the default image."""

# /// conformance
# row = "sql-hooks"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.xcom.work.return_value.records = [[1, "a"], [2, "c"]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.postgres.hooks.postgres import PostgresHook
from probe import outcomes

with DAG("case", schedule=None):

    @task
    def work():
        hook = PostgresHook(postgres_conn_id="db")
        return outcomes(
            run=lambda: hook.run("CREATE TABLE t (n int PRIMARY KEY, s text)"),
            insert=lambda: hook.insert_rows("t", [(1, "a"), (2, "b")]),
            replace=lambda: hook.insert_rows(
                "t", [(2, "c")], target_fields=["n", "s"], replace=True, replace_index="n"
            ),
            records=lambda: hook.get_records("SELECT * FROM t ORDER BY n"),
            first=lambda: hook.get_first("SELECT s FROM t WHERE n = %s", parameters=[1]),
            nothing=lambda: hook.get_first("SELECT 1 WHERE false"),
            handled=lambda: hook.run("DELETE FROM t", handler=lambda cursor: cursor.rowcount),
            vacuum=lambda: hook.run("VACUUM", autocommit=True),
        )

    work()
