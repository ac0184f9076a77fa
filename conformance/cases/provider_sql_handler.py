"""With an image of its own, a project gets the provider's SQL operator and its handler."""

# /// conformance
# row = "providers"
# airflow = [3]
# providers = true
# settings.image = "tasks:1"
# connections.db = "$postgres"
# expect.xcom.query.return_value = "2026-03-04"
# ///

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

with DAG("case"):
    SQLExecuteQueryOperator(
        task_id="query", conn_id="db", sql="SELECT '{{ ds }}'", handler=lambda cursor: cursor.fetchone()[0]
    )
