"""A project's DAG: generated from a file, with shared modules, SQL and shell files, a variable and a connection."""

import json
from datetime import datetime
from pathlib import Path

from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from common import warehouse

HERE = Path(__file__).parent
STAGE = Variable.get("stage", default_var="dev")


def loader(table):
    def load():
        return f"{table} to {warehouse.kind()} in {STAGE}"

    return load


def make(name):
    dag = DAG(
        name,
        start_date=datetime(2024, 1, 1),
        schedule_interval=None,
        template_searchpath="/opt/airflow/dags",
        default_args={"conn_id": "warehouse_db"},
    )
    with dag:
        create = SQLExecuteQueryOperator(task_id="create", sql="sql/create.sql")
        read = SQLExecuteQueryOperator(
            task_id="read", sql="SELECT note FROM sales WHERE day = ?", parameters=["{{ ds }}"]
        )
        create >> read
        for table in json.loads((HERE / "tables.json").read_text()):
            PythonOperator(task_id=f"load_{table}", python_callable=loader(table))
        BashOperator(task_id="banner", bash_command="scripts/banner.sh")
        BashOperator(task_id="tool", bash_command=f"bash {HERE.parent}/scripts/tool.sh {STAGE}")
    return dag


globals()["factory"] = make("factory")
