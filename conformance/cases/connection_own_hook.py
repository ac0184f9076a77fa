"""A hook of one's own gets the connection that its operator names."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# connections.crm_api = "http://crm.example"
# expect.xcom.work.return_value = "crm.example"
# ///

from airflow import DAG
from airflow.hooks.base import BaseHook
from airflow.models import BaseOperator


class CrmHook(BaseHook):
    def __init__(self, conn_id):
        super().__init__()
        self.host = self.get_connection(conn_id).host


class Export(BaseOperator):
    def __init__(self, crm_conn_id="crm_api", **kwargs):
        super().__init__(**kwargs)
        self.crm_conn_id = crm_conn_id

    def execute(self, context):
        return CrmHook(self.crm_conn_id).host


with DAG("case", schedule=None):
    Export(task_id="work")
