"""multiple_outputs, do_xcom_push and results that are false."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.xcom.split.rows = 0
# expect.state.not_a_dict = "failed"
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):
    PythonOperator(task_id="split", python_callable=lambda: {"rows": 0, "none": None}, multiple_outputs=True)
    PythonOperator(task_id="not_a_dict", python_callable=lambda: [1], multiple_outputs=True)
    PythonOperator(task_id="quiet", python_callable=lambda: 1, do_xcom_push=False)
    PythonOperator(task_id="false", python_callable=lambda: False)
