"""Templates are rendered in a literal list and in partial."""

# /// conformance
# row = "mapping"
# airflow = [2, 3]
# expect.rendered."each[0]" = "2026-03-04 0"
# ///

from airflow import DAG
from airflow.operators.python import PythonOperator
from probe import Render

with DAG("case", schedule=None):
    Render.partial(task_id="each").expand(fields=["{{ ds }} {{ ti.map_index }}", "plain"])
    PythonOperator.partial(
        task_id="fixed", python_callable=lambda n, day: f"{n} {day}", op_kwargs={"day": "{{ ds }}"}
    ).expand(op_args=[[1]])
