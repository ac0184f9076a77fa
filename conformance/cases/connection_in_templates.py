"""Templates read a connection's parts."""

# /// conformance
# row = "connections"
# airflow = [2, 3]
# connections.db = "postgres://me@db.example:5433/sales?team=data"
# expect.rendered.show."conn.db.host" = "db.example"
# expect.xcom.command.return_value = "me 5433"
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator
from probe import Render, templates

with DAG("case", schedule=None):
    Render(task_id="show", fields=templates("conn.db.host", "conn.db.extra_dejson.team", "conn.get('db').schema"))
    BashOperator(task_id="command", bash_command="echo {{ conn.db.login }} $PORT", env={"PORT": "{{ conn.db.port }}"})
