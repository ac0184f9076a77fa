"""A DAG that gives Airflow's roles access."""

# /// conformance
# row = "refused-access"
# airflow = [2]
# refused = "roles"
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None, access_control={"Admin": {"can_read"}}):
    EmptyOperator(task_id="work")
