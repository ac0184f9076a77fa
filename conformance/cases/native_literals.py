"""With native rendering, text that is a Python literal becomes that value."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.xcom.read.return_value = [25, ["a", "b"], [1, 2], "007", true, "a b", 1.5]
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None, render_template_as_native_obj=True):

    @task
    def read(values):
        return values

    read(
        [
            "{{ '25' }}",
            """{{ '["a", "b"]' }}""",
            "[{{ 1 }}, {{ 2 }}]",
            "{{ '007' }}",
            "{{ 'True' }}",
            "a {{ 'b' }}",
            "{{ 1 }}.5",
        ]
    )
