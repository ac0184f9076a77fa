"""An operator renders text that it has only at run time."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# providers = true
# expect.xcom.work.return_value = {day = "2026-03-05 eu"}
# ///

from airflow import DAG
from airflow.models import BaseOperator


class Late(BaseOperator):
    def execute(self, context):
        return self.render_template({"day": "{{ macros.ds_add(ds, 1) }} {{ params.region }}"}, context)


with DAG("case", schedule=None, params={"region": "eu"}):
    Late(task_id="work")
