"""A FileSensor looks under its connection's path, takes patterns, and does not count an empty folder."""

# /// conformance
# row = "sensors"
# airflow = [2, 3]
# connections.fs_default = "fs://?path=$folder/dags"
# files = {"in/2026-03-04.csv" = "1"}
# expect.state = {missing = "skipped"}
# ///

from airflow import DAG
from airflow.sensors.filesystem import FileSensor

with DAG("case", schedule=None, default_args={"poke_interval": 1, "timeout": 0, "soft_fail": True}):
    FileSensor(task_id="named", filepath="in/{{ ds }}.csv")
    FileSensor(task_id="pattern", filepath="in/*.csv")
    FileSensor(task_id="missing", filepath="in/*.json")
