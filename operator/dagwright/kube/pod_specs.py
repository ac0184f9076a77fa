"""The pod of an attempt."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import filterfalse

from dagwright.core.commands import command_line, needs_scratch
from dagwright.core.context import as_text
from dagwright.core.env_references import escaped, in_order_of_use
from dagwright.core.launches import BACKSTOP_SECONDS, NO_RUN, Launch, Sharing, with_copies_to_mask
from dagwright.core.merging import merge
from dagwright.core.names import digest, kube_name, label_value
from dagwright.core.policy import MAIN
from dagwright.core.records import RunRecord
from dagwright.kube.helpers import folders_of, for_files
from dagwright.kube.last_lines import LAST_LINE_ANNOTATION
from dagwright.kube.objects import Object, owner_of
from dagwright.kube.pod_states import return_bytes
from dagwright.kube.return_files import sidecar_for
from dagwright.kube.workspaces import WORKSPACE_PATH, for_workspace
from dagwright.resources.base import DAG_LABEL, GROUP, RUN_ID_ANNOTATION, RUN_LABEL, TASK_LABEL
from dagwright.resources.settings import PodPolicy
from dagwright.runtime.masking import COPY_PREFIX
from dagwright.runtime.worker.folders import OWN_VOLUMES
from dagwright.sdk.connections import CONNECTION_KEYS

FINALIZER = f"{GROUP}/outcome"
AUDIENCE = "dagwright"
# A pod template sets these for the image of tasks. In a notification's pod they would hide the sending program.
_OF_THE_TASKS_IMAGE = ("PATH", "PYTHONPATH", "PYTHONHOME")
_MOUNT = "/var/run/dagwright"
_SCRATCH = "/var/run/dagwright-scratch"
# A pod can use a param in a `subPathExpr`, but not one that is longer than a path may be.
_LONGEST_PATH = 4096
_NODE_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")

_DEFAULTS: Object = {
    "metadata": {
        "annotations": {
            "kubectl.kubernetes.io/default-container": MAIN,
            # Scaling a cluster down is no reason to lose a try. The cluster autoscaler spares a custom controller's
            # pods by default, and its annotation would keep them off GKE Autopilot's Spot nodes.
            "karpenter.sh/do-not-disrupt": "true",
        }
    },
    "spec": {"enableServiceLinks": False, "containers": [{"name": MAIN}]},
}
_RESTRICTED = {
    "spec": {
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [
            {"name": MAIN, "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}}
        ],
    }
}
_USER_ID = 65532
_USER = {"spec": {"securityContext": {"runAsUser": _USER_ID}}}


@dataclass(frozen=True)
class Site:
    """What every pod of one operator has in common."""

    policy: PodPolicy
    task_api: str
    authority: Callable[[], str | None] = lambda: None
    """The PEM to trust, where the task API speaks TLS."""


def build_pod(launch: Launch, site: Site, choose_user: bool = True) -> Object:
    """Without `choose_user`, a restricted pod leaves its user to the cluster, as OpenShift demands."""
    task, run, policy = launch.task, launch.run, site.policy
    default_image = policy.image if launch.has_run else policy.sender_image or policy.image
    image = task.image or _main(task.pod_template).get("image") or default_image
    base = _DEFAULTS
    if policy.restricted or image == default_image:
        base = merge(base, merge(_RESTRICTED, _USER) if choose_user else _RESTRICTED)
    base = merge(merge(base, policy.template), task.pod_template)
    given: Object = base.get("spec") or {}
    return_path = task.return_file or _main(base).get("terminationMessagePath") or "/dev/termination-log"

    main: Object = {"name": MAIN, "image": image, "env": _env(launch, site, return_path)}
    if task.kind.masks_secrets:
        main["env"] += _copies_to_mask(_main(base).get("env") or [])
    main["volumeMounts"] = [{"name": "dagwright", "mountPath": _MOUNT, "readOnly": True}]
    volumes: list[Object] = [{"name": "dagwright", "projected": {"sources": _projections(launch)}}]
    if launch.worker or needs_scratch(task):
        main["volumeMounts"].append({"name": "dagwright-scratch", "mountPath": _SCRATCH})
        volumes.append({"name": "dagwright-scratch", "emptyDir": {}})
    # Each key of a connection is optional, so this is what makes a missing Secret stop the pod, with its name.
    secrets = [{"prefix": prefix, "secretRef": {"name": name}} for prefix, name in launch.required_connections.items()]
    if env_from := [*with_copies_to_mask(task, [*(_main(base).get("envFrom") or ()), *task.env_from]), *secrets]:
        main["envFrom"] = env_from
    names = [*(each["name"] for each in main["env"]), *(each.get("prefix") or "" for each in env_from)]
    for field, words in zip(("command", "args"), command_line(task, "python3", _SCRATCH, names), strict=True):
        if words:
            main[field] = words if task.expand_variables else list(map(escaped, words))
    if "terminationMessagePolicy" in _main(base):
        main["terminationMessagePolicy"] = "File"  # The other would pass the end of the log off as $DAG_RETURN.
    if task.resources:
        amounts = {"requests": task.resources.requests, "limits": task.resources.limits}
        main["resources"] = {kind: {k: as_text(v) for k, v in each.items()} for kind, each in amounts.items() if each}

    spec: Object = {"restartPolicy": "Never", "containers": [main], "volumes": volumes}
    if task.service_account_name:
        spec["serviceAccountName"] = task.service_account_name
    elif not given.keys() & {"serviceAccountName", "serviceAccount", "automountServiceAccountToken"}:
        spec["automountServiceAccountToken"] = False
    if task.timeout and "activeDeadlineSeconds" not in given:
        seconds = math.ceil((task.timeout + task.start_timeout).total_seconds()) + BACKSTOP_SECONDS
        spec["activeDeadlineSeconds"] = min(seconds, 2**31 - 1)
    if tolerations := _bounded(given.get("tolerations") or []):
        spec["tolerations"] = tolerations
    metadata: Object = {
        "name": launch.name,
        "namespace": run.namespace,
        "labels": {
            DAG_LABEL: label_value(run.dag),
            RUN_LABEL: label_value(run.name),
            TASK_LABEL: label_value(task.name),
        },
        "annotations": {RUN_ID_ANNOTATION: str(run.id)},
        "finalizers": [FINALIZER],
        "ownerReferences": owner_of(run),
    }
    if task.returns == "lastLine":
        metadata["annotations"][LAST_LINE_ANNOTATION] = "true"
    if launch.worker in (Sharing.RUN, Sharing.DAG):  # So that its log is never taken for one attempt's.
        metadata["annotations"][RUN_ID_ANNOTATION] = str(NO_RUN)
    if launch.worker:
        metadata["labels"][TASK_LABEL] = task.name and label_value(task.name)
        main["env"] += [{"name": OWN_VOLUMES, "value": escaped(":".join(_own_volumes(given, _main(base))))}]
    if launch.worker is Sharing.DAG:
        del metadata["labels"][RUN_LABEL], metadata["ownerReferences"]
    if not launch.has_run:
        metadata |= {"labels": {TASK_LABEL: label_value(task.name)}, "ownerReferences": []}
        spec |= {"automountServiceAccountToken": False, "volumes": []}
        main["volumeMounts"] = []
    pod = merge({"apiVersion": "v1", "kind": "Pod", **base}, {"metadata": metadata, "spec": spec})
    if launch.workspace and task.uses_workspace:
        pod = merge(pod, for_workspace(run, launch.workspace, pod["spec"], _USER_ID if choose_user else None))
    if not launch.has_run:
        _main(pod)["env"] = [each for each in _main(pod)["env"] if each.get("name") not in _OF_THE_TASKS_IMAGE]
    if task.has_files:
        pod = merge(pod, for_files(task, pod["spec"], _main(pod), policy.image, choose_user))
    if not task.return_file:
        return pod
    room = return_bytes(pod["spec"], more_containers=3)  # The sidecar, and what a service mesh may add.
    return merge(pod, sidecar_for(pod["spec"], _main(pod), policy.image, room, task.multiple_outputs, choose_user))


def files_name(run: RunRecord) -> str:
    return f"{kube_name(run.name, 46)}-files-{digest(run.uid, run.version)}"


def build_files(launch: Launch) -> Object:
    """The ConfigMap with the Dag's files. It is the run's own, so that editing the Dag does not change it."""
    run = launch.run
    return {
        "metadata": {
            "name": files_name(run),
            "labels": {RUN_LABEL: label_value(run.name)},
            "ownerReferences": owner_of(run),
        },
        "immutable": True,
        "data": {f"f{index}": launch.files[path] for index, path in enumerate(sorted(launch.files))},
    }


def _projections(launch: Launch) -> list[Object]:
    sources: list[Object] = [{"serviceAccountToken": {"audience": AUDIENCE, "path": "token"}}]
    if launch.files:
        paths = enumerate(sorted(launch.files))
        items = [{"key": f"f{index}", "path": f"files/{path}", "mode": 0o555} for index, path in paths]
        sources.append({"configMap": {"name": files_name(launch.run), "items": items}})
    return sources


def _env(launch: Launch, site: Site, return_path: str) -> list[Object]:
    env: Object = {
        f"{prefix}{key.upper()}": {"secretKeyRef": {"name": name, "key": key, "optional": True}}
        for prefix, name in launch.connections.items()
        for key in CONNECTION_KEYS
    }
    env |= {name: value for name, value in launch.env.items() if not _is_left_to_the_claim(launch, name)} | {
        "DAG_RETURN": return_path,
        "DAG_FILES": f"{_MOUNT}/files",
        "DAG_API": site.task_api,
        "DAG_TOKEN_FILE": f"{_MOUNT}/token",
    }
    if launch.has_run and (authority := site.authority()):
        env["DAG_API_CA"] = authority
    if launch.worker or (launch.task.kind.uses_runtime and needs_scratch(launch.task)):
        env["DAG_SCRATCH"] = _SCRATCH
    env |= folders_of(launch.task)
    if launch.workspace and launch.task.uses_workspace:
        env["DAG_WORKSPACE"] = WORKSPACE_PATH
    if launch.worker:
        env["DAG_WORKER"] = "1"
    env |= {name: escaped(v) for name, v in env.items() if isinstance(v, str) and not launch.is_expanded(name)}
    return [
        {"name": name, "value" if isinstance(value, str) else "valueFrom": value}
        for name, value in (in_order_of_use(env) if launch.task.expand_variables else env).items()
    ]


def _own_volumes(spec: Object, main: Object) -> list[str]:
    """The mount points of those that no other pod has, and no container that runs beside `main`."""
    others = [each for each in spec.get("containers") or () if each is not main]
    others += [each for each in spec.get("initContainers") or () if each.get("restartPolicy") == "Always"]
    shared = {mount.get("name") for each in others for mount in each.get("volumeMounts") or ()}
    own = {each.get("name") for each in spec.get("volumes") or () if "emptyDir" in each} - shared
    mounts = {str(each.get("mountPath")).rstrip("/"): each.get("name") for each in main.get("volumeMounts") or ()}
    has_own_shm = not ("/dev/shm" in mounts or others or spec.get("hostIPC"))
    return [path for path, name in mounts.items() if name in own] + ["/dev/shm"] * has_own_shm


def _copies_to_mask(env: list[Object]) -> list[Object]:
    """For the variables that a pod template takes from Secrets. The claim names those of the task's own `env`."""
    secrets = [entry for entry in env if (entry.get("valueFrom") or {}).get("secretKeyRef")]
    return [entry | {"name": f"{COPY_PREFIX}{index}"} for index, entry in enumerate(secrets)]


def _is_left_to_the_claim(launch: Launch, name: str) -> bool:
    """A Python task gets long params from the task API. In its pod they would enlarge every watch event."""
    is_param = name == "DAG_PARAMS" or name.startswith("DAG_PARAM_")
    return is_param and launch.task.kind.uses_runtime and len(launch.env[name]) > _LONGEST_PATH


def _bounded(tolerations: list[Object]) -> list[Object]:
    """A toleration of every taint would keep a pod on a dead node for ever. Kubernetes takes the first that matches."""
    if not (endless := list(filter(_tolerates_all_for_ever, tolerations))):
        return tolerations
    bounds = [{"key": k, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300} for k in _NODE_TAINTS]
    return [*filterfalse(_tolerates_all_for_ever, tolerations), *bounds, *endless]


def _tolerates_all_for_ever(toleration: Object) -> bool:
    is_for_all = not toleration.get("key") and (toleration.get("effect") or "NoExecute") == "NoExecute"
    return is_for_all and toleration.get("tolerationSeconds") is None


def _main(template: Object) -> Object:
    containers = (template.get("spec") or {}).get("containers") or ()
    return next((container for container in containers if container.get("name") == MAIN), {})
