"""A @task's parameter that has a context's name gets that value, and **kwargs gets op_kwargs too."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.rest.return_value = [1, true]
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.operators.python import PythonOperator

with DAG("case", schedule=None):

    @task
    def named(ds, rows=2, run_id=None):
        return [ds, rows, bool(run_id)]

    PythonOperator(task_id="rest", python_callable=lambda **kw: [kw["rows"], "ti" in kw], op_kwargs={"rows": 1})
    named()
