"""No run starts without a required param."""

# /// conformance
# row = "params"
# airflow = [2, 3]
# expect.rejected = true
# ///

from airflow import DAG
from airflow.models.param import Param
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None, params={"month": Param(type="string")}):
    EmptyOperator(task_id="work")
