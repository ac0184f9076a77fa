"""Providers' operators, hooks, sensors, transfers and notifiers, as a team would write them."""

import os

from airflow.providers.amazon.aws.operators.s3 import S3CreateBucketOperator, S3CreateObjectOperator
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor
from airflow.providers.amazon.aws.transfers.s3_to_sftp import S3ToSFTPOperator
from airflow.providers.http.operators.http import HttpOperator
from airflow.providers.http.sensors.http import HttpSensor
from airflow.providers.sftp.sensors.sftp import SFTPSensor
from airflow.providers.slack.notifications.slack import send_slack_notification
from airflow.providers.slack.operators.slack_webhook import SlackWebhookOperator
from airflow.providers.smtp.notifications.smtp import SmtpNotifier
from airflow.providers.ssh.operators.ssh import SSHOperator
from airflow.sdk import DAG, task

with DAG("services", params={"word": "it's $(id); *"}):
    HttpOperator(
        task_id="http",
        http_conn_id="api",
        endpoint="jobs/{{ run_id | length > 0 }}",
        data='{"dag": "{{ dag.dag_id }}"}',
        response_filter=lambda response: response.json(),
        on_success_callback=send_slack_notification(
            slack_conn_id="chat", text="{{ ti.task_id }} is done", channel="#a"
        ),
    )
    HttpOperator(
        task_id="http_deferred",
        http_conn_id="api",
        method="GET",
        endpoint="later",
        deferrable=True,
        response_filter=lambda response: response.json()["path"],
    )
    HttpSensor(
        task_id="never",
        http_conn_id="api",
        endpoint="never",
        response_check=lambda response: False,
        timeout=0,
        on_failure_callback=SmtpNotifier(smtp_conn_id="mail", to="a@example.com", html_content="{{ exception }}"),
    )
    SlackWebhookOperator(task_id="slack", slack_webhook_conn_id="hook", message="From {{ task.task_id }}")
    SSHOperator(task_id="ssh", ssh_conn_id="box", command='printf %s "{{ dag.dag_id }}" | tee word')
    SSHOperator(task_id="hostile", ssh_conn_id="box", command='printf %s "{{ params.word }}"')

    at = {"aws_conn_id": "lake"}
    bucket = S3CreateBucketOperator(task_id="bucket", bucket_name="data", **at)
    put = S3CreateObjectOperator(task_id="put", s3_key="s3://data/{{ dag.dag_id }}", data="{{ params.word }}", **at)
    present = S3KeySensor(task_id="present", bucket_key="s3://data/services", **at)
    copy = S3ToSFTPOperator(
        task_id="copy", s3_bucket="data", s3_key="services", sftp_conn_id="drop", sftp_path="/copied", **at
    )
    arrived = SFTPSensor(task_id="arrived", sftp_conn_id="drop", path="/copied", deferrable=True)

    @task
    def read():
        from airflow.hooks.S3_hook import S3Hook

        given = {name.split("_")[2] for name in os.environ if name.startswith("DAG_CONN_")}
        print("The key is", S3Hook("lake").get_credentials().secret_key)
        return [S3Hook("lake").read_key("services", "data"), sorted(given)]

    bucket >> put >> [present, copy, read()]
    copy >> arrived
