"""What an operator lets task pods do."""

from collections.abc import Iterator
from typing import Any

from dagwright.resources.settings import PodPolicy
from dagwright.resources.task import TaskSettings

MAIN = "main"


def violations(task: TaskSettings, policy: PodPolicy) -> Iterator[tuple[str, str]]:
    """Each field of the task that asks for too much or makes no pod, with the reason."""
    template = task.pod_template
    if unknown := template.keys() - {"metadata", "spec"}:
        yield "podTemplate", f"it has only metadata and spec, not {', '.join(sorted(unknown))}"
    try:
        spec = template.get("spec") or {}
        accounts = {task.service_account_name, spec.get("serviceAccountName"), spec.get("serviceAccount")} - {None}
        host_access = list(_host_access(spec))
        containers = spec.get("containers") or []
        main: dict[str, Any] = next((container for container in containers if container["name"] == MAIN), {})
        restarts = spec.get("restartPolicy", "Never") != "Never" or main.keys() & {
            "restartPolicy",
            "restartPolicyRules",
        }
        replaced = sorted(main.keys() & {"command", "args", "terminationMessagePolicy"})
        for field in ("labels", "annotations"):
            (template.get("metadata") or {}).get(field, {}).items()
    except (AttributeError, TypeError, KeyError):
        yield "podTemplate", "it does not have the shape of a pod. Each container needs a name"
        return
    if restarts:
        yield "podTemplate", "a restart would repeat the task behind Dagwright's back. Use retries"
    if replaced:
        yield "podTemplate", f"the task itself sets {' and '.join(replaced)} of the container {MAIN}"
    if host_access and not policy.allow_host_access:
        yield "podTemplate", f"this operator refuses {', '.join(host_access)}. See the chart's allowHostAccess"
    if policy.service_accounts is not None:
        for account in sorted(map(str, accounts - set(policy.service_accounts))):
            yield "serviceAccountName", f'this operator does not let tasks use the ServiceAccount "{account}"'


def _host_access(spec: dict[str, Any]) -> Iterator[str]:
    yield from (field for field in ("hostNetwork", "hostPID", "hostIPC") if spec.get(field))
    if any(volume.get("hostPath") is not None for volume in spec.get("volumes") or []):
        yield "hostPath"
    containers = [*(spec.get("containers") or []), *(spec.get("initContainers") or [])]
    for holder in (spec, *containers):
        security = holder.get("securityContext") or {}
        if security.get("privileged") or (security.get("windowsOptions") or {}).get("hostProcess"):
            yield "privileged"
        if set((security.get("capabilities") or {}).get("add") or []) - {"NET_BIND_SERVICE"}:
            yield "added capabilities"
        if any(port.get("hostPort") for port in holder.get("ports") or []):
            yield "hostPort"
