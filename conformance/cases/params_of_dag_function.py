"""The arguments of a @dag function are params."""

# /// conformance
# row = "params"
# airflow = [2, 3]
# runs = [{conf = {size = 4}}]
# expect.xcom.read.return_value = [4, "eu"]
# ///

from airflow.decorators import dag, task


@dag(schedule=None)
def case(size: int = 1, region: str = "eu"):
    @task
    def read(*values):
        return list(values)

    read(size, region)


case()
