"""Top-level code and tasks see the variables that the settings name."""

# /// conformance
# row = "environment"
# airflow = [2, 3]
# env.STAGE = "prod"
# settings.unset_env = ["DRY_RUN"]
# expect.xcom.load_prod.return_value = ["prod", "no"]
# ///

import os

from airflow import DAG
from airflow.operators.python import PythonOperator

DRY_RUN = os.getenv("DRY_RUN", "no")
with DAG("case", schedule=None):
    PythonOperator(task_id=f"load_{os.environ['STAGE']}", python_callable=lambda: [os.environ["STAGE"], DRY_RUN])
