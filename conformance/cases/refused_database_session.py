"""A function that is given a session of Airflow's database."""

# /// conformance
# row = "refused-internals"
# airflow = [2]
# refused = "database"
# expect.xcom.count.return_value = 1
# ///

from airflow import DAG
from airflow.models import DagRun
from airflow.operators.python import PythonOperator
from airflow.utils.session import provide_session


@provide_session
def count(session=None):
    return session.query(DagRun).count()


with DAG("case", schedule=None):
    PythonOperator(task_id="count", python_callable=count)
