"""A DAG that gives Airflow's roles access."""

# /// conformance
# row = "refused-access"
# airflow = [2]
# expect.rejected = true
# refused = "roles"
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None, access_control={"team": {"can_read"}}):
    EmptyOperator(task_id="work")
