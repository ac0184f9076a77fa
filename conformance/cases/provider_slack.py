"""Slack's operator posts its rendered message to the connection's address."""

# /// conformance
# row = "providers"
# airflow = [3]
# providers = true
# connections.slack = '{"conn_type": "slackwebhook", "password": "http://$http/status/500"}'
# expect.state.tell = "failed"
# ///

from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator
from airflow.sdk import DAG

with DAG("case"):
    SlackWebhookOperator(task_id="tell", slack_webhook_conn_id="slack", message="{{ ds }} is done")
