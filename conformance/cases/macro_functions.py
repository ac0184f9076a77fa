"""A DAG's own macros and filters, in Python and Bash tasks."""

# /// conformance
# row = "macros"
# airflow = [2, 3]
# expect.rendered.show = ["eu", "sales_20260304", "EU!"]
# expect.xcom.command.return_value = "sales_20260304"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import Render

with DAG(
    "case",
    schedule=None,
    user_defined_macros={"region": "eu", "table": lambda day: f"sales_{day}"},
    user_defined_filters={"shout": lambda text: text.upper() + "!"},
):
    Render(task_id="show", fields=["{{ region }}", "{{ table(ds_nodash) }}", "{{ region | shout }}"])
    BashOperator(task_id="command", bash_command="echo {{ table(ds_nodash) }}")
