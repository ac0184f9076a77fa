"""Airflow 3: airflow.sdk, the standard provider, sensors, assets and derived lists."""

from datetime import datetime, time, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.datetime import BranchDateTimeOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.latest_only import LatestOnlyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.providers.standard.operators.weekday import BranchDayOfWeekOperator
from airflow.providers.standard.sensors.bash import BashSensor
from airflow.providers.standard.sensors.date_time import DateTimeSensor
from airflow.providers.standard.sensors.time import TimeSensor
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor, WaitSensor
from airflow.sdk import DAG, Asset, PokeReturnValue, chain, task


class Model(BashOperator):
    def __init__(self, model, **kwargs):
        super().__init__(bash_command=f"echo run {model}", **kwargs)


with DAG("sdk_3", schedule="@hourly", start_date=datetime(2025, 1, 1)):

    @task.sensor(poke_interval=0.01, timeout=60, mode="reschedule")
    def arrived(task_state_store):
        asked = task_state_store.get("asked", 0) + 1
        task_state_store.set("asked", asked)
        return PokeReturnValue(is_done=asked == 2, xcom_value=["a", "b"])

    @task
    def pair(both):
        return "".join(both)

    @task.bash(outlets=[Asset("s3://lake/report")])
    def report(names):
        return f"echo {len(names)} on {{{{ ds }}}}"

    @task.short_circuit
    def nothing_to_do():
        return ()

    @task.run_if(lambda context: context["ds"] == "1999-01-01")
    @task
    def rarely():
        pass

    @task(sensitive=True)
    def token():
        return "hunter2"

    rarely()
    PythonOperator(task_id="length", python_callable=lambda text: len(text), op_kwargs={"text": token(), "unused": 1})
    names = arrived()
    Model.partial(task_id="model").expand(model=names)
    pairs = pair.expand(both=names.map(str.upper).zip(names))
    chain(
        WaitSensor(task_id="pause", time_to_wait=timedelta(milliseconds=10)),
        TimeDeltaSensor(task_id="settle", delta=timedelta(seconds=-5)),
        TimeSensor(task_id="midnight", target_time=time(0)),
        DateTimeSensor(task_id="past", target_time="{{ data_interval_start.subtract(days=1) }}"),
        LatestOnlyOperator(task_id="latest"),
        report(pairs),
    )
    BashSensor(task_id="never", bash_command="exit 3", poke_interval=0.01, timeout=0.05, soft_fail=True)
    BashOperator.partial(task_id="greet", bash_command='echo "$WHO"').expand(env=[{"WHO": "a b"}, {"WHO": "$(c)"}])
    PythonOperator.partial(task_id="add", python_callable=lambda x, y: x + y).expand(op_args=[[1, 2], [3, 4]])
    nothing_to_do() >> BashOperator(task_id="cut_off", bash_command="true", trigger_rule="all_done")

    for operator, question in (
        (BranchDayOfWeekOperator, {"task_id": "weekend", "week_day": {"Saturday", "Sunday"}}),
        (BranchDateTimeOperator, {"task_id": "office_hours", "target_lower": time(9), "target_upper": time(17)}),
    ):
        yes, no = (EmptyOperator(task_id=f"{question['task_id']}_{answer}") for answer in ("yes", "no"))
        operator(
            follow_task_ids_if_true=yes.task_id,
            follow_task_ids_if_false=no.task_id,
            use_task_logical_date=True,
            **question,
        ) >> [yes, no]
