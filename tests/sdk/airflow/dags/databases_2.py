"""Loading a warehouse with hooks, checks and a sensor, and with the template names of Airflow 2."""

import pendulum
from airflow.decorators import dag, task
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.providers.common.sql.operators.sql import (
    BranchSQLOperator,
    SQLCheckOperator,
    SQLExecuteQueryOperator,
    SQLValueCheckOperator,
)
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.postgres.hooks.postgres import PostgresHook


@dag(
    schedule="30 2 * * *",
    start_date=pendulum.datetime(2025, 1, 1, tz="Europe/Berlin"),
    params={"who": "x' OR 'a' = 'a"},
    default_args={"conn_id": "dwh", "pool": "warehouse"},
)
def databases():
    @task
    def fill(ds=None, **context):
        hook = PostgresHook(postgres_conn_id="dwh")
        hook.run("CREATE TABLE orders (day date, amount int); INSERT INTO orders VALUES ('2000-01-01', 1)")
        hook.insert_rows("orders", [(ds, 10), (ds, 20)], target_fields=["day", "amount"])
        with hook.get_conn() as connection:
            connection.cursor().execute("UPDATE orders SET amount = amount + %s", (1,))
        count = SQLExecuteQueryOperator(task_id="count", conn_id="dwh", sql="SELECT COUNT(*) FROM orders")
        [(rows,)] = count.execute(context)
        return [rows, *hook.get_first("SELECT SUM(amount) FROM orders WHERE day = %s", (ds,))]

    total = "SELECT SUM(amount) FROM orders WHERE day = '{{ execution_date.date() }}'"
    arrived = SqlSensor(task_id="arrived", sql=total, success=lambda amount: amount > 30)
    some = BranchSQLOperator(
        task_id="some", sql=total, follow_task_ids_if_true=["yes"], follow_task_ids_if_false=["no"]
    )
    fill() >> arrived >> some >> [EmptyOperator(task_id="yes"), EmptyOperator(task_id="no")]
    arrived >> [
        SQLValueCheckOperator(task_id="near", sql=total, pass_value=30, tolerance=0.1),
        SQLCheckOperator(task_id="none_old", sql="SELECT 1, COUNT(*) = 0 FROM orders WHERE day < '{{ prev_ds }}'"),
        SQLCheckOperator(task_id="hostile", sql="SELECT '{{ params.who }}'"),
    ]
    BashOperator(
        task_id="names",
        bash_command="echo {{ prev_ds }} {{ next_ds_nodash }} {{ tomorrow_ds }} {{ dag_run.execution_date.year }} "
        "{% set yesterday_ds = 'own' %}{{ yesterday_ds }} {% raw %}{{ next_ds }}{% endraw %}",
    )


databases()
