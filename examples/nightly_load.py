"""A nightly load that waits for its data, is safe to repeat, and alerts if anything fails. See nightly-load.yaml."""

from datetime import timedelta

from dagwright import DAG, BashOperator, SQLExecuteQueryOperator, task


@task.sensor(poke_interval=timedelta(minutes=5), timeout=timedelta(hours=6))
def arrived(ds, **context):
    sql = "SELECT 1 FROM exports WHERE day = :day LIMIT 1"
    return SQLExecuteQueryOperator(task_id="look", conn_id="warehouse", sql=sql, parameters={"day": ds}).execute(
        context
    )


with DAG(
    "nightly_load_in_python",
    schedule="@daily",
    time_zone="Europe/Berlin",
    schedule_delay=timedelta(hours=2),
    deadline=timedelta(hours=8),
):
    arrived() >> SQLExecuteQueryOperator(
        task_id="load",
        sql=[
            "DELETE FROM totals WHERE day = :day",
            "INSERT INTO totals SELECT day, SUM(amount) FROM exports WHERE day = :day GROUP BY day",
        ],
        conn_id="warehouse",
        parameters={"day": "{{ ds }}"},
        retries=2,
    )
    BashOperator(
        task_id="alert",
        bash_command="""echo "The load of $DAG_DS failed at {{ run.failed_tasks | join(', ') }}" """,
        final=True,
        when="{{ run.failed_tasks }}",
    )
