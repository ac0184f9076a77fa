"""Airflow 2 TaskFlow: typed results, groups, mapping, setup and teardown."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pendulum
from airflow.decorators import dag, task, task_group
from airflow.exceptions import AirflowSkipException
from airflow.models.param import Param
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.python import get_current_context
from airflow.utils.edgemodifier import Label
from airflow.utils.task_group import TaskGroup
from kubernetes.client import models as k8s

OPENED = pendulum.datetime(2024, 1, 31, tz="UTC").add(months=1)


@dataclass
class Order:
    day: date
    total: Decimal


@dag(
    schedule="0 6 * * *",
    start_date=pendulum.datetime(2024, 1, 1, tz="Europe/Berlin"),
    catchup=False,
    tags=["sales"],
    params={"limit": Param(3, type="integer", minimum=1, title="Limit", section="Load")},
)
def taskflow_2(region: str = "eu"):
    """Sums the orders."""
    rate = Decimal("1.5")

    @task
    def extract() -> dict[str, object]:
        return {"order": Order(date(2024, 1, 2), Decimal("10.10")), "sizes": [1, 2]}

    @task
    def convert(order, where, limit, ds=None):
        assert isinstance(order, Order) and get_current_context()["task"].task_id == "convert"
        return f"{order.total * rate} {where} {limit!r} {ds}"

    @task
    def scale(size, by, offset):
        if size == 2 and by == 10:
            raise AirflowSkipException
        return size * by + offset

    @task(trigger_rule="none_failed")
    def total(values):
        return sum(values)

    @task.branch
    def choose(amount):
        return "large" if amount > 100 else "small"

    @task(executor_config={"pod_override": k8s.V1Pod(metadata=k8s.V1ObjectMeta(labels={"team": "sales"}))})
    def cluster():
        return f"c-{OPENED:%d%m}"

    @task
    def remove(name):
        return f"removed {name}"

    @task_group
    def per_day(day):
        @task
        def weekday(day):
            return day.strftime("%a")

        name = weekday(day)
        name >> BashOperator(task_id="shout", bash_command=f"echo {name}!")

    data = extract()
    convert(data["order"], region, "{{ params.limit }}")
    amount = total(scale.partial(offset=1).expand(size=data["sizes"], by=[10, 100]))
    with TaskGroup("large", tooltip="For large days") as large:
        EmptyOperator(task_id="a") >> EmptyOperator(task_id="b")
    choose(amount) >> Label("by size") >> [large, EmptyOperator(task_id="small")]

    made = cluster()
    with remove(made).as_teardown(setups=made):
        per_day.expand(day=[date(2024, 1, 1), date(2024, 1, 2)])


taskflow_2()
