"""The SMTP provider's notifier sends a rendered mail."""

# /// conformance
# row = "providers"
# airflow = [3]
# providers = true
# connections.smtp_default = "smtp://$smtp?disable_tls=true&disable_ssl=true"
# expect.mail = {to = [["team@example.com"]], subject = ["work is done"]}
# ///

from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("case"):
    mail = SmtpNotifier(
        to="team@example.com", from_email="dags@example.com", subject="{{ ti.task_id }} is done", html_content="Done"
    )
    BashOperator(task_id="work", bash_command="true", on_success_callback=mail)
