"""A task mails when it is retried, and not when it then succeeds."""

# /// conformance
# row = "email"
# airflow = [2]
# connections.smtp_default = "smtp://$smtp?disable_tls=true&disable_ssl=true&from_email=dags@example.com"
# expect.mail.to = [["a@example.com"]]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None):
    BashOperator(
        task_id="work", bash_command="test {{ ti.try_number }} = 2", retries=1, retry_delay=0, email="a@example.com"
    )
