"""What an operator lets task pods do."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from dagwright.core.pod_shape import quantity_errors, type_errors
from dagwright.resources.kind_settings import KindSettings
from dagwright.resources.members import members_of
from dagwright.resources.settings import PodPolicy
from dagwright.resources.task import Task, TaskSettings
from dagwright.sdk.template_text import is_template

MAIN = "main"
_TYPE_ERRORS_SHOWN = 5
_ACCOUNT_FIELDS = ("serviceAccountName", "serviceAccount")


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
    # Entries of the same name are merged into one container.
    mains = [container for container in spec.get("containers") or [] if container["name"] == MAIN]
    set_on_main = {field for main in mains for field, value in main.items() if value is not None}
    restarts = spec.get("restartPolicy") not in (None, "Never") or set_on_main & {"restartPolicy", "restartPolicyRules"}
    replaced = sorted(set_on_main & {"command", "args", "terminationMessagePolicy"})
    if restarts:
        yield "podTemplate", "a restart would repeat the task behind Dagwright's back. Use retries"
    if replaced:
        yield "podTemplate", f"the task itself sets {' and '.join(replaced)} of the container {MAIN}"
    yield from (("podTemplate", refusal) for refusal in _refusals_of_host_access(spec, policy))
    yield from (("serviceAccountName", refusal) for refusal in _refusals_of_accounts(accounts, policy))
    if isinstance(task, Task):
        yield from ((task.kind.value, refusal) for refusal in violations_of_kind(task.settings, policy))


def violations_of_kind(settings: KindSettings, policy: PodPolicy, *accounts: str) -> Iterator[str]:
    """The same rules for any pod that a kind's settings describe, and for the `accounts` that act on them."""
    for holder in settings.holders_of_pods():
        yield from _refusals_of_host_access(holder, policy)
        named = (value for key, value in _fields_in(holder) if key in _ACCOUNT_FIELDS)
        accounts += tuple(name for name in named if isinstance(name, str) and not is_template(name))
    yield from _refusals_of_accounts(set(accounts), policy)


def _refusals_of_accounts(accounts: set[Any], policy: PodPolicy) -> Iterator[str]:
    if policy.service_accounts is not None:
        for account in sorted(map(str, accounts - set(policy.service_accounts))):
            yield f'this operator does not let tasks use the ServiceAccount "{account}"'


def _refusals_of_host_access(value: Any, policy: PodPolicy) -> Iterator[str]:
    if not policy.allow_host_access and (found := dict.fromkeys(_host_access(value))):
        yield f"this operator refuses {', '.join(found)}. See the chart's allowHostAccess"


def _host_access(value: Any) -> Iterator[str]:
    """It goes by the names of fields, since each kind has its pods in another place."""
    for field in _fields_in(value):
        match field:
            case ("hostNetwork" | "hostPID" | "hostIPC" as key, True) | ("hostPath" as key, dict()):
                yield key
            case "privileged" | "hostProcess", True:
                yield "privileged"
            case "capabilities", {"add": list(added)} if any(each != "NET_BIND_SERVICE" for each in added):
                yield "added capabilities"
            case "hostPort", int(port) | float(port) if port:
                yield "hostPort"


def _fields_in(value: Any) -> Iterator[tuple[str | int, Any]]:
    return ((path[-1], member) for path, member in members_of(value) if path)
