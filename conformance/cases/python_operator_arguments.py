"""A callable gets op_args, op_kwargs, templates_dict and only the context that it names."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.work.return_value = [1, "20260304", "2026-03-04", {day = "2026-03-04"}]
# expect.xcom.shadow.return_value = "mine"
# ///

from functools import partial

from airflow import DAG
from airflow.operators.python import PythonOperator


def work(first, second, ds, templates_dict):
    return [first, second, ds, templates_dict]


with DAG("case", schedule=None):
    PythonOperator(
        task_id="work",
        python_callable=work,
        op_args=[1],
        op_kwargs={"second": "{{ ds_nodash }}"},
        templates_dict={"day": "{{ ds }}"},
    )
    PythonOperator(task_id="shadow", python_callable=lambda ds: ds, op_kwargs={"ds": "mine"})
    PythonOperator(task_id="bound", python_callable=partial(lambda a, ts: [a, ts], 5))
