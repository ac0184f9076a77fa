"""With native rendering, a lone expression keeps its type."""

# /// conformance
# row = "templates"
# airflow = [2, 3]
# expect.xcom.read.return_value = ["dict", "int", "NoneType", "DateTime", "int", "str"]
# ///

from airflow import DAG
from airflow.decorators import task

with DAG("case", schedule=None, render_template_as_native_obj=True, params={"sizes": {"a": 1}}):

    @task
    def read(*values):
        return [type(value).__name__ for value in values]

    read(
        "{{ params.sizes }}",
        "{{ params.sizes.a + 1 }}",
        "{{ none }}",
        "{{ logical_date }}",
        "{{ ds_nodash }}",
        "{{ ds }}",
    )
