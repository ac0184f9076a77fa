"""No run starts with a value that breaks its schema."""

# /// conformance
# row = "params"
# airflow = [2, 3]
# runs = [{conf = {size = 11}}]
# expect.rejected = true
# ///

from airflow import DAG
from airflow.models.param import Param
from airflow.operators.empty import EmptyOperator

with DAG("case", schedule=None, params={"size": Param(1, type="integer", maximum=10)}):
    EmptyOperator(task_id="work")
