"""A DAG with Jinja options of its own."""

# /// conformance
# row = "refused-jinja"
# airflow = [2, 3]
# refused = "default syntax"
# ///

from airflow import DAG
from probe import Render

with DAG("case", schedule=None, jinja_environment_kwargs={"variable_start_string": "[[", "variable_end_string": "]]"}):
    Render(task_id="show", fields="[[ ds ]]")
