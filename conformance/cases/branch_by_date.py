"""Branches by the weekday and the time of the logical date."""

# /// conformance
# row = "branching"
# airflow = [2, 3]
# expect.state = {weekend = "skipped", outside = "skipped"}
# ///

import pendulum
from airflow import DAG
from airflow.operators.datetime import BranchDateTimeOperator
from airflow.operators.empty import EmptyOperator
from airflow.operators.weekday import BranchDayOfWeekOperator

with DAG("case", schedule=None):
    BranchDayOfWeekOperator(
        task_id="day",
        week_day={"Saturday", "Sunday"},
        use_task_logical_date=True,
        follow_task_ids_if_true="weekend",
        follow_task_ids_if_false="weekday",
    ) >> [EmptyOperator(task_id="weekend"), EmptyOperator(task_id="weekday")]
    BranchDateTimeOperator(
        task_id="hour",
        target_lower=pendulum.time(6),
        target_upper=pendulum.time(7),
        use_task_logical_date=True,
        follow_task_ids_if_true="inside",
        follow_task_ids_if_false="outside",
    ) >> [EmptyOperator(task_id="inside"), EmptyOperator(task_id="outside")]
