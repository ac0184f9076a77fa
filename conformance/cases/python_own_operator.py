"""An operator of one's own gets default_args, and may call another's execute."""

# /// conformance
# row = "python"
# airflow = [2, 3]
# expect.xcom.load.return_value = "eu 20260304"
# ///

from airflow import DAG
from airflow.models import BaseOperator
from airflow.operators.bash import BashOperator


class Load(BaseOperator):
    template_fields = ("day",)

    def __init__(self, day, region="us", **kwargs):
        super().__init__(**kwargs)
        self.day, self.region = day, region

    def execute(self, context):
        self.log.info("loading")
        return BashOperator(task_id="inner", bash_command=f"echo {self.region} {self.day}").execute(context)


with DAG("case", schedule=None, default_args={"region": "eu"}):
    Load(task_id="load", day="{{ ds_nodash }}")
