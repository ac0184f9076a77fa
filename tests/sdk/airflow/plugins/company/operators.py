"""Shared by many DAGs, so it imports much that Dagwright lacks and that this one does not use."""

from functools import cached_property

from airflow.configuration import conf
from airflow.hooks.base import BaseHook
from airflow.models import BaseOperator, BaseOperatorLink, XCom
from airflow.models.taskinstancekey import TaskInstanceKey
from airflow.notifications.basenotifier import BaseNotifier
from airflow.providers.amazon.aws.hooks.s3 import S3Hook

try:
    from airflow.providers.slack.hooks.slack import SlackHook
except ImportError:
    SlackHook = None


def archive(key):
    S3Hook().load_string(conf.get("webserver", "base_url"), key)


class CrmHook(BaseHook):
    def __init__(self, crm_conn_id):
        super().__init__()
        self.crm_conn_id = crm_conn_id

    def get_conn(self):
        return self.get_connection(self.crm_conn_id)


class JobLink(BaseOperatorLink):
    def get_link(self, operator, *, ti_key: TaskInstanceKey):
        return XCom.get_value(key="url", ti_key=ti_key)


class CopyOperator(BaseOperator):
    template_fields = ("suffix",)
    operator_extra_links = (JobLink(),)

    def __init__(self, *, suffix, crm_conn_id="crm_default", **kwargs):
        super().__init__(**kwargs)
        self.suffix = suffix
        self.crm_conn_id = crm_conn_id

    @cached_property
    def hook(self):
        return CrmHook(self.crm_conn_id)

    def execute(self, context):
        conf = context["dag_run"].conf
        return f"{conf.get('host', self.hook.get_conn().host)}/{self.label}_{self.suffix} in {self.dag.timezone.name}"


class ChatNotifier(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, text):
        super().__init__()
        self.text = text

    def notify(self, context):
        print("by Slack:" if SlackHook else "by log:", self.text)
