"""Top-level code gets real values, and the default for a variable that does not exist."""

# /// conformance
# row = "variables"
# airflow = [2]
# variables = {stage = "prod", tables = '["a", "b"]'}
# expect.xcom.load_b.return_value = "live"
# ///

from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    for table in Variable.get("tables", deserialize_json=True):
        BashOperator(
            task_id=f"load_{table}", bash_command="echo " + {"prod": "live"}.get(Variable.get("stage"), "test")
        )
    if Variable.get("switch", default_var=None) is not None:
        BashOperator(task_id="wipe", bash_command="echo wipe")
