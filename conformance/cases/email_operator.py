"""EmailOperator and send_email reach every recipient."""

# /// conformance
# row = "email"
# airflow = [2]
# connections.smtp_default = "smtp://$smtp?disable_tls=true&disable_ssl=true&from_email=dags@example.com"
# expect.mail.subject = ["Report 2026-03-04", "Direct"]
# ///

from airflow import DAG
from airflow.operators.email import EmailOperator
from airflow.operators.python import PythonOperator
from airflow.utils.email import send_email

with DAG("case", schedule=None):
    EmailOperator(
        task_id="report",
        to="a@example.com",
        cc=["b@example.com"],
        bcc="c@example.com",
        subject="Report {{ ds }}",
        html_content="<b>Done</b>",
    )
    PythonOperator(
        task_id="direct", python_callable=lambda: send_email("d@example.com;e@example.com", "Direct", "Done")
    )
