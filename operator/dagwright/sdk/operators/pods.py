"""Airflow's `KubernetesPodOperator`. Every task is a pod here, so it compiles to a `command` task and its settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dagwright.sdk.declaring import refuse
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.python import PythonOperator

# Each argument that is one field of the pod, with the path to that field. The container is `main`.
POD_FIELDS = {
    "labels": "metadata.labels",
    "annotations": "metadata.annotations",
    "affinity": "spec.affinity",
    "tolerations": "spec.tolerations",
    "node_selector": "spec.nodeSelector",
    "node_selectors": "spec.nodeSelector",
    "volumes": "spec.volumes",
    "init_containers": "spec.initContainers",
    "security_context": "spec.securityContext",
    "priority_class_name": "spec.priorityClassName",
    "runtime_class_name": "spec.runtimeClassName",
    "schedulername": "spec.schedulerName",
    "hostnetwork": "spec.hostNetwork",
    "hostname": "spec.hostname",
    "subdomain": "spec.subdomain",
    "host_aliases": "spec.hostAliases",
    "dnspolicy": "spec.dnsPolicy",
    "dns_config": "spec.dnsConfig",
    "termination_grace_period": "spec.terminationGracePeriodSeconds",
    "image_pull_policy": "main.imagePullPolicy",
    "volume_mounts": "main.volumeMounts",
    "ports": "main.ports",
    "container_security_context": "main.securityContext",
}
_COMPOSED = (
    "namespace",
    "env_vars",
    "secrets",
    "configmaps",
    "image_pull_secrets",
    "full_pod_spec",
    "pod_template_dict",
    "pod_template_file",
)
_SETTINGS = {
    "container_resources": "resources",
    "startup_timeout_seconds": "start_timeout",
    "schedule_timeout_seconds": "queue_timeout",
}
# How Airflow names, watches, logs and removes the pod. Dagwright does these in one way for all tasks.
_HOUSEKEEPING = (
    "name",
    "random_name_suffix",
    "in_cluster",
    "get_logs",
    "container_logs",
    "log_events_on_failure",
    "log_pod_spec_on_failure",
    "is_delete_operator_pod",
    "on_finish_action",
    "reattach_on_restart",
    "deferrable",
    "poll_interval",
    "logging_interval",
    "startup_check_interval_seconds",
)
_OTHER_CLUSTER = "Remove it. Pods run in the cluster that holds the Dag"
_REFUSED = {
    "cluster_context": _OTHER_CLUSTER,
    "config_file": _OTHER_CLUSTER,
    "kubernetes_conn_id": _OTHER_CLUSTER,
    "callbacks": "Use on_success_callback and on_failure_callback",
    "active_deadline_seconds": "Use execution_timeout",
}


class PodArguments(BaseOperator):
    """Takes the arguments that describe a pod, and keeps them in `pod_arguments`."""

    more_arguments = (*POD_FIELDS, *_COMPOSED, *_SETTINGS, *_HOUSEKEEPING, *_REFUSED)

    def __init__(self, **arguments: Any) -> None:
        pod = {name: arguments.pop(name) for name in PodArguments.more_arguments if name in arguments}
        if pod.get("kubernetes_conn_id") == "kubernetes_default":
            del pod["kubernetes_conn_id"]
        refuse(type(self).__name__, {name: (pod.get(name), advice) for name, advice in _REFUSED.items()})
        super().__init__(**arguments)
        self.pod_arguments = {name: value for name, value in pod.items() if value is not None}
        self.declaration.add_settings(**{setting: pod.get(name) for name, setting in _SETTINGS.items()})

    @property
    def declared_inputs(self) -> Mapping[str, Any]:
        return {**super().declared_inputs, **self.pod_arguments}


class KubernetesPodOperator(PodArguments):
    """With `do_xcom_push=True`, the result is the JSON that the container writes to /airflow/xcom/return.json."""

    runs_without_python = True
    template_fields: Sequence[str] = ("cmds", "arguments")
    do_xcom_push = False

    def __init__(
        self, *, cmds: Sequence[Any] | None = None, arguments: Sequence[Any] | None = None, **others: Any
    ) -> None:
        super().__init__(**others)
        self.cmds = cmds
        self.arguments = arguments


class KubernetesFunctionOperator(PodArguments, PythonOperator):
    """`@task.kubernetes`: a Python task that takes the pod's arguments in Airflow's spelling."""
