"""Top-level code reads a variable that the settings do not name."""

# /// conformance
# row = "refused-environment"
# airflow = [2, 3]
# refused = "unset_env"
# ///

import os

from airflow import DAG
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None):
    EmptyOperator(task_id="load_" + os.getenv("UNNAMED_STAGE", "test"))
