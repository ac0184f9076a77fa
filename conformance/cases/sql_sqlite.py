"""SqliteHook, with rows that replace others."""

# /// conformance
# row = "sql-hooks"
# airflow = [2, 3]
# connections.sqlite_default = '{"conn_type": "sqlite", "host": "$folder/data.db"}'
# expect.xcom.work.return_value = [[1, "b"]]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from probe import shown

with DAG("case", schedule=None):

    @task
    def work():
        hook = SqliteHook()
        hook.run("CREATE TABLE t (n INTEGER PRIMARY KEY, s TEXT)")
        hook.insert_rows("t", [(1, "a"), (1, "b")], replace=True)
        return shown(hook.get_records("SELECT * FROM t WHERE n = ?", parameters=(1,)))

    work()
