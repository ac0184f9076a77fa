"""The PostgreSQL provider's own hook, with COPY."""

# /// conformance
# row = "providers"
# airflow = [3]
# providers = true
# connections.db = "$postgres"
# expect.xcom.work.return_value = [[1], "2\n"]
# ///

import os
from pathlib import Path

from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk import DAG, task

with DAG("case"):

    @task
    def work():
        copied = Path(os.environ["CONFORMANCE_NOTES"]).with_name("copied")
        PostgresHook("db").copy_expert("COPY (SELECT 2) TO STDOUT", str(copied))
        return [list(PostgresHook("db").get_first("SELECT 1")), copied.read_text()]

    work()
