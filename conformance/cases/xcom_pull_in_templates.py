"""A template pulls values, items of them and missing ones."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# expect.rendered.show."ti.xcom_pull('load').rows" = "3"
# ///

from airflow import DAG
from airflow.decorators import task
from probe import Render, templates

with DAG("case", schedule=None):

    @task
    def load():
        return {"rows": 3, "names": ["a"]}

    loaded = load()
    loaded >> Render(
        task_id="show",
        fields={
            "as text": f"got {loaded}",
            **templates(
                "ti.xcom_pull('load').rows",
                "ti.xcom_pull(task_ids='load', key='absent')",
                "ti.xcom_pull(task_ids=['load']) | list",
                "task_instance.xcom_pull('load')['names'][0]",
            ),
        },
    )
