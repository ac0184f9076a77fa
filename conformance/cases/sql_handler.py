"""A handler, which gets the cursor, needs the database's provider."""

# /// conformance
# row = "refused-providers"
# airflow = [2, 3]
# connections.db = "$postgres"
# refused = "provider"
# expect.xcom.query.return_value = ["n", 7]
# ///

from airflow import DAG
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

with DAG("case", schedule=None):
    SQLExecuteQueryOperator(
        task_id="query",
        conn_id="db",
        sql="SELECT 7 AS n",
        handler=lambda cursor: [cursor.description[0][0], cursor.fetchone()[0]],
    )
