"""The object that an attempt of a `resource` task acts on, and the manifest that is sent for it."""

import re
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from dagwright.core.env_references import escaped
from dagwright.core.failures import TaskError
from dagwright.core.names import digest, kube_name, label_value
from dagwright.core.records import UNMAPPED, AttemptRecord, Outcome, RunRecord, Stop
from dagwright.core.resource.verdicts import Object, field_at, kind_of
from dagwright.core.resource.workloads import WORKLOADS, Workload, time_to_live_of
from dagwright.resources.base import API_VERSION, DAG_LABEL, GROUP, RUN_LABEL
from dagwright.resources.members import members_of
from dagwright.resources.resource import Keep, Resource
from dagwright.resources.task import Task

ATTEMPT_ANNOTATION = f"{GROUP}/attempt"
INSTANCE_ANNOTATION = f"{GROUP}/instance"
# Not the label of task pods, which Spark would pass on to its own and so let them through NetworkPolicies.
RESOURCE_TASK_LABEL = f"{GROUP}/resource-task"

# The longest name of a RayJob. It also leaves room for the suffixes that other controllers add for their Services.
_LONGEST_NAME = 47
# An object must outlast its end for long enough to be read, also after an outage of the operator.
_SHORTEST_LIFE = 3600
_SET_BY_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "generateName")
_SHELL_VALUE = re.compile(r"\$\{(DAG_VALUE_\d+)\}")


@dataclass(frozen=True, slots=True)
class Target:
    """Stored with the attempt, so that its object can be found and deleted whatever has become of the task."""

    api_version: str
    kind: str
    namespace: str
    name: str
    account: str
    action: str
    keep: Keep

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def creates(self) -> bool:
        return self.action == "create"

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def workload(self) -> Workload | None:
        return WORKLOADS.get((self.group, self.kind))

    def goes_after(self, attempt: AttemptRecord) -> bool:
        """Whether the object is deleted now that the attempt has an outcome, or was stopped before it had one."""
        kept = {"onSuccess": [Outcome.SUCCESS], "always": [Outcome.SUCCESS, Outcome.FAILED]}.get(self.keep, [])
        return self.creates and (attempt.outcome not in kept or attempt.reason == Stop.START_TIMEOUT)


def account_of(task: Task) -> str:
    return task.service_account_name or "default"


def check_namespace(resource: Resource, run: RunRecord) -> None:
    if resource.creates and (other := _metadata(resource).get("namespace")) not in (None, run.namespace):
        message = f'A task creates objects only in its own namespace, where they go with the DagRun, not in "{other}"'
        raise TaskError("InvalidManifest", f"{message}. Leave the namespace out, or use `action: apply`")


def target_of(task: Task, run: RunRecord, attempt: AttemptRecord) -> Target:
    """For a rendered task."""
    resource = task.resource
    assert resource
    manifest, metadata = resource.manifest, _metadata(resource)
    workload = WORKLOADS.get(kind_of(manifest))
    usual: Keep = "never" if _has_short_life(manifest) else workload.keep if workload else "onSuccess"
    name = metadata.get("name") or _own_name(metadata.get("generateName"), run, attempt)
    where = manifest["apiVersion"], manifest["kind"], metadata.get("namespace") or run.namespace, name
    return Target(*where, account_of(task), resource.action, resource.keep or usual)


def manifest_of(task: Task, run: RunRecord, attempt: AttemptRecord, target: Target) -> Object:
    """For a rendered task. An object that the task does not create gets no marks, since it is not the task's."""
    assert task.resource
    manifest = deepcopy(task.resource.manifest)
    metadata = {field: value for field, value in _metadata(task.resource).items() if field not in _SET_BY_SERVER}
    manifest["metadata"] = metadata = metadata | {"name": target.name}
    _add_shell_values(manifest, task.env)
    if not target.creates:
        return manifest
    labels = {DAG_LABEL: run.dag, RUN_LABEL: run.name, RESOURCE_TASK_LABEL: task.name}
    marks = {ATTEMPT_ANNOTATION: attempt.name, INSTANCE_ANNOTATION: digest(run.uid, attempt.task, attempt.map_index)}
    metadata["labels"] = (metadata.get("labels") or {}) | {key: label_value(text) for key, text in labels.items()}
    metadata["annotations"] = (metadata.get("annotations") or {}) | marks
    metadata["ownerReferences"] = [{"apiVersion": API_VERSION, "kind": "DagRun", "name": run.name, "uid": run.uid}]
    if target.workload and target.workload.time_to_live and _has_short_life(manifest):
        holder, _, field = target.workload.time_to_live.rpartition(".")
        field_at(manifest, holder)[field] = _SHORTEST_LIFE
    return manifest


def _metadata(resource: Resource) -> Object:
    return resource.manifest.get("metadata") or {}


def _own_name(prefix: str | None, run: RunRecord, attempt: AttemptRecord) -> str:
    """The attempt's name if it fits, and always with the attempt's hash, so that creating it twice fails."""
    readable, _, unique = attempt.name.rpartition("-")
    room = _LONGEST_NAME - len(unique) - 1
    if prefix:
        readable = kube_name(prefix, 253)
    elif len(readable) > room:
        index = "" if attempt.map_index == UNMAPPED else f"-{attempt.map_index}"
        ending = f"-{kube_name(attempt.task, 253)[: room // 2 - len(index)].rstrip('-')}{index}"
        readable = kube_name(run.name, 253)[: room - len(ending)].rstrip("-") + ending
    # Some kinds name a Service after themselves, which must start with a letter.
    readable = readable if readable[0].isalpha() else f"r{readable}"
    return f"{readable[:room].rstrip('-')}-{unique}"


def _has_short_life(manifest: Object) -> bool:
    seconds = time_to_live_of(manifest)
    return type(seconds) is int and seconds < _SHORTEST_LIFE


def _add_shell_values(manifest: Object, env: dict[str, Any]) -> None:
    """Gives each container the variables that rendering has put in the place of values in its shell's code."""
    for _, container in list(members_of(manifest)) if "DAG_VALUE_1" in env else ():
        lines = [words for field in ("command", "args") if isinstance(words := field_at(container, field), list)]
        names = sorted({name for words in lines for word in words for name in _SHELL_VALUE.findall(str(word))})
        variables = [{"name": name, "value": escaped(env[name])} for name in names if name in env]
        if variables and isinstance(own := container.get("env") or [], list):
            container["env"] = [*own, *variables]
