"""A SubDagOperator."""

# /// conformance
# row = "refused-subdag"
# airflow = [2]
# look = "schedule"
# refused = "TaskGroup"
# ///

from datetime import datetime

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.subdag import SubDagOperator

with DAG("case.part", schedule="@daily", start_date=datetime(2026, 1, 1), auto_register=False) as part:
    EmptyOperator(task_id="work")
with DAG("case", schedule="@daily", start_date=datetime(2026, 1, 1)):
    SubDagOperator(task_id="part", subdag=part)
