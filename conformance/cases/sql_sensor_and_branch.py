"""SqlSensor and BranchSQLOperator judge the first cell."""

# /// conformance
# row = "sql-hooks"
# airflow = [2, 3]
# connections.db = "$postgres"
# expect.state = {zero = "skipped", yes = "skipped"}
# ///

from airflow import DAG
from airflow.operators.empty import EmptyOperator
from airflow.providers.common.sql.operators.sql import BranchSQLOperator
from airflow.providers.common.sql.sensors.sql import SqlSensor

with DAG("case", schedule=None, default_args={"conn_id": "db"}):
    SqlSensor(task_id="ready", sql="SELECT 5", success=lambda cell: cell > 4)
    SqlSensor(task_id="zero", sql="SELECT 0", timeout=0, soft_fail=True)
    BranchSQLOperator(
        task_id="choose", sql="SELECT 'off'", follow_task_ids_if_true=["yes"], follow_task_ids_if_false=["no"]
    ) >> [EmptyOperator(task_id="yes"), EmptyOperator(task_id="no")]
