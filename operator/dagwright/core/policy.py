"""What an operator lets task pods do."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from dagwright.core.pod_shape import quantity_errors, type_errors
from dagwright.resources.settings import PodPolicy
from dagwright.resources.task import TaskSettings

MAIN = "main"
_TYPE_ERRORS_SHOWN = 5


def violations(task: TaskSettings, policy: PodPolicy) -> Iterator[tuple[str, str]]:
    """Each field of the task that asks for too much or makes no pod, with the reason."""
    for error in islice(quantity_errors(dict(task.resources or {})), _TYPE_ERRORS_SHOWN):
        yield "resources", error
    template = task.pod_template
    if unknown := template.keys() - {"metadata", "spec"}:
        yield "podTemplate", f"it has only metadata and spec, not {', '.join(sorted(unknown))}"
    if errors := list(islice(type_errors(template), _TYPE_ERRORS_SHOWN)):
        yield from (("podTemplate", error) for error in errors)
        return
    spec = template.get("spec") or {}
    accounts = {task.service_account_name, spec.get("serviceAccountName"), spec.get("serviceAccount")} - {None}
    host_access = list(dict.fromkeys(_host_access(spec)))
    # Entries of the same name are merged into one container.
    mains = [container for container in spec.get("containers") or [] if container["name"] == MAIN]
    set_on_main = {field for main in mains for field, value in main.items() if value is not None}
    restarts = spec.get("restartPolicy") not in (None, "Never") or set_on_main & {"restartPolicy", "restartPolicyRules"}
    replaced = sorted(set_on_main & {"command", "args", "terminationMessagePolicy"})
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
    if any(port.get("hostPort") for container in containers for port in container.get("ports") or []):
        yield "hostPort"
