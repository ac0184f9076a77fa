"""A task that queries Airflow's database."""

# /// conformance
# row = "refused-internals"
# airflow = [2]
# refused = "internals"
# expect.xcom.count.return_value = 1
# ///

from airflow import DAG
from airflow.decorators import task
from airflow.models import DagModel
from airflow.settings import Session

with DAG("case", schedule=None):

    @task
    def count():
        return Session().query(DagModel).count()

    count()
