"""cwd and output_processor."""

# /// conformance
# row = "bash"
# airflow = [2, 3]
# expect.xcom = {where.return_value = "/usr", parsed.return_value = {rows = 2}}
# expect.state.nowhere = "failed"
# ///

import json

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(task_id="where", bash_command="pwd", cwd="/usr")
    BashOperator(task_id="nowhere", bash_command="pwd", cwd="/no/such/folder")
    BashOperator(task_id="parsed", bash_command="""echo '{"rows": 2}'""", output_processor=json.loads)
