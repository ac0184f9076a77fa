"""A failed task mails its recipients, unless it is told not to."""

# /// conformance
# row = "email"
# airflow = [2]
# connections.smtp_default = "smtp://$smtp?disable_tls=true&disable_ssl=true&from_email=dags@example.com"
# expect.state = {loud = "failed", quiet = "failed"}
# expect.mail.to = [["a@example.com", "b@example.com"]]
# ///

from airflow import DAG
from airflow.operators.bash import BashOperator

with DAG("case", schedule=None, default_args={"email": "a@example.com, b@example.com"}):
    BashOperator(task_id="loud", bash_command="false")
    BashOperator(task_id="quiet", bash_command="false", email_on_failure=False)
