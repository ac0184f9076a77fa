"""Dataclasses, attrs classes and pydantic models pass between tasks."""

# /// conformance
# row = "xcoms"
# airflow = [2, 3]
# providers = true
# files."shapes.py" = """
# import attrs, dataclasses, pydantic
# Batch = attrs.make_class("Batch", ["rows"])
# @dataclasses.dataclass
# class Table:
#     rows: int
# class Order(pydantic.BaseModel):
#     rows: int
# """
# expect.xcom.read.return_value = [["Table", 1], ["Batch", 2], ["Order", 3]]
# ///

from airflow import DAG
from airflow.decorators import task
from shapes import Batch, Order, Table

with DAG("case", schedule=None):

    @task
    def make():
        return [Table(1), Batch(2), Order(rows=3)]

    @task
    def read(values):
        return [[type(value).__name__, value.rows] for value in values]

    read(make())
