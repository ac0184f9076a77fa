"""Any text that is not empty lets a short circuit through."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state.after_zero = "skipped"
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import ShortCircuitOperator

with DAG("case", schedule=None):
    for name, value in {"text": "False", "blank": " ", "zero": 0}.items():
        ShortCircuitOperator(task_id=name, python_callable=lambda value=value: value) >> EmptyOperator(
            task_id=f"after_{name}"
        )
