"""A run's workspace: a PersistentVolumeClaim that its first pod creates, and that goes with its DagRun."""

from dagwright.core.names import digest, kube_name, label_value
from dagwright.core.policy import MAIN
from dagwright.core.records import RunRecord
from dagwright.kube.objects import Object, owner_of
from dagwright.resources.base import GROUP, RUN_LABEL
from dagwright.resources.dag import Workspace

_VOLUME, WORKSPACE_PATH, _LABEL = "dagwright-workspace", "/dagwright/workspace", f"{GROUP}/workspace"


def claim_name(run: RunRecord) -> str:
    return f"{kube_name(run.name, 42)}-workspace-{digest(run.uid)}"


def build_claim(run: RunRecord, workspace: Workspace) -> Object:
    spec: Object = {"accessModes": [workspace.access_mode], "resources": {"requests": {"storage": workspace.size}}}
    if workspace.storage_class_name is not None:
        spec["storageClassName"] = workspace.storage_class_name
    metadata = {"name": claim_name(run), "labels": {RUN_LABEL: label_value(run.name)}, "ownerReferences": owner_of(run)}
    return {"metadata": metadata, "spec": spec}


def for_workspace(run: RunRecord, workspace: Workspace, given: Object, group: int | None) -> Object:
    """What to merge into a pod with the spec `given`. `group` is the one that may write, if Dagwright may choose."""
    name = claim_name(run)
    main = {"name": MAIN, "volumeMounts": [{"name": _VOLUME, "mountPath": WORKSPACE_PATH}]}
    spec: Object = {"containers": [main], "volumes": [{"name": _VOLUME, "persistentVolumeClaim": {"claimName": name}}]}
    # A new volume belongs to root. But `fsGroup` would also change the files on any claim of the user's own.
    has_own_claim = any("persistentVolumeClaim" in each for each in given.get("volumes") or ())
    if group and not has_own_claim and "fsGroup" not in (given.get("securityContext") or {}):
        spec["securityContext"] = {"fsGroup": group, "fsGroupChangePolicy": "OnRootMismatch"}
    if workspace.access_mode == "ReadWriteOnce":  # On a second node a pod would wait for the volume, and time out.
        field = "requiredDuringSchedulingIgnoredDuringExecution"
        terms = ((given.get("affinity") or {}).get("podAffinity") or {}).get(field) or []
        together = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {_LABEL: name}}}
        spec["affinity"] = {"podAffinity": {field: [*terms, together]}}
    return {"metadata": {"labels": {_LABEL: name}}, "spec": spec}
