"""What a pod's status, or the refusal to create it, says about its attempt."""

import re
from dataclasses import replace
from datetime import datetime

from dagwright.core.outcomes import RETURN_BYTES, Ending, Observation, Stage
from dagwright.core.policy import MAIN
from dagwright.kube.objects import Object

# Dagwright stops a running pod by giving it this deadline, which keeps its log where deleting it would not.
STOP_DEADLINE = 1
_ALL_RETURN_BYTES = 12 * 1024
_ON_ITS_WAY = ("ContainerCreating", "PodInitializing")


def read_pod(pod: Object) -> Observation:
    """Judges by the container `main` alone, and at its exit: the pod's phase follows a second or more later."""
    spec, status, uid = pod["spec"], pod.get("status", {}), pod["metadata"]["uid"]
    state: Object = next((each["state"] for each in status.get("containerStatuses", ()) if each["name"] == MAIN), {})
    over = status.get("phase") in ("Succeeded", "Failed")
    if not spec.get("nodeName") and (over or "deletionTimestamp" in pod["metadata"]):
        return ended(uid, Ending.NEVER_RAN, "PodDeleted", "The pod was deleted before it had a node")
    if over and status.get("message", "").startswith("Pod was rejected"):
        return ended(uid, Ending.NEVER_RAN, status.get("reason", "Rejected"), status["message"])
    if "terminated" in state:
        return _read_exit(pod, state["terminated"])
    if over:
        return ended(uid, *(_disturbance(pod) or _failed_start(status)))
    if "running" in state:
        return Observation(Stage.RUNNING, uid, started_at=seconds(state["running"].get("startedAt")))
    if spec.get("nodeName"):
        states = (state, *(each["state"] for each in status.get("initContainerStatuses", ())))
        waits = (each["waiting"] for each in states if "waiting" in each)
        why: Object = next((wait for wait in waits if wait.get("reason") not in _ON_ITS_WAY), {})
        return Observation(Stage.STARTING, uid, why.get("reason", ""), why.get("message", ""))
    why = _condition(pod, "PodScheduled", "False")
    return Observation(Stage.QUEUED, uid, why.get("reason", ""), why.get("message", ""))


def read_refusal(status: int, message: str) -> Observation:
    """Decides from the error of a failed create whether to wait or to give up. The pod is known not to exist."""
    if status == 403 and (quota := re.search(r"exceeded quota: .*requested: (.*), used: .*, limited: (.*)", message)):
        requested, limited = map(_amounts, quota.groups())
        if any(amount > limited.get(name, amount) for name, amount in requested.items()):
            return ended(None, Ending.REFUSED, "QuotaTooSmall", f"The pod can never fit: {quota[0]}")
        return Observation(Stage.QUEUED, None, "QuotaExceeded", f"Waits for room: {quota[0]}")
    if status == 403 and "status unknown for quota" in message:
        return Observation(Stage.QUEUED, None, "QuotaExceeded", message)
    if status == 403 and "error looking up service account" in message:
        return Observation(Stage.QUEUED, None, "ServiceAccountNotFound", message)
    return ended(None, Ending.REFUSED, "Forbidden" if status == 403 else "InvalidPod", message)


def ended(uid: str | None, ending: Ending, reason: str = "", message: str = "") -> Observation:
    return Observation(Stage.ENDED, uid, reason, message, ending=ending)


def seconds(time: str | None) -> float | None:
    # A container that never started has 1970 for its start.
    return (datetime.fromisoformat(time).timestamp() or None) if time else None


def _read_exit(pod: Object, exit: Object) -> Observation:
    spec, reason = pod["spec"], exit.get("reason")
    verdict: tuple[Ending, str, str]
    if reason == "OOMKilled":
        main = next(container for container in spec["containers"] if container["name"] == MAIN)
        limit = main.get("resources", {}).get("limits", {}).get("memory")
        advice = (
            f"Its limit is {limit}: raise resources.limits.memory" if limit else "Give it resources.requests.memory"
        )
        verdict = Ending.BROKEN, reason, f"The task ran out of memory. {advice}"
    elif disturbance := _disturbance(pod, exited=reason in ("Completed", "Error")):
        verdict = disturbance
    elif reason in ("StartError", "ContainerCannotRun"):
        verdict = Ending.BROKEN, "StartError", exit.get("message", "")
    elif reason in ("ContainerStatusUnknown", "Unknown"):
        verdict = Ending.DISRUPTED, "ContainerLost", "The node lost track of the container, perhaps in a restart"
    else:
        verdict = Ending.EXITED, "", ""
    containers = sum(len(spec.get(kind, ())) for kind in ("containers", "initContainers", "ephemeralContainers"))
    return replace(
        ended(pod["metadata"]["uid"], *verdict),
        started_at=seconds(exit.get("startedAt")),
        exit_code=exit.get("exitCode"),
        returned=exit.get("message", ""),
        return_bytes=min(RETURN_BYTES, _ALL_RETURN_BYTES // containers),
    )


def _disturbance(pod: Object, exited: bool = False) -> tuple[Ending, str, str] | None:
    """The verdict if the pod shows that its task was told to stop, in which case the exit code proves nothing."""
    status, target = pod["status"], _condition(pod, "DisruptionTarget", "True")
    # Deleting or stopping a pod raises its generation, so a kubelet that reports on the first has not heard of that.
    heard = not exited or status.get("observedGeneration") != 1
    if target and (heard or target.get("reason") == "TerminationByKubelet"):
        return Ending.DISRUPTED, "Evicted", f"{target.get('reason', '')}: {target.get('message', '')}"
    if heard and "deletionTimestamp" in pod["metadata"]:
        return Ending.DISRUPTED, "PodDeleted", "The pod was deleted"
    if heard and pod["spec"].get("activeDeadlineSeconds") == STOP_DEADLINE:
        return Ending.DISRUPTED, "Stopped", "The pod was stopped"
    if status.get("reason") == "DeadlineExceeded":
        return Ending.BROKEN, "Timeout", "The pod reached its activeDeadlineSeconds"
    if status.get("reason"):
        return Ending.DISRUPTED, status["reason"], status.get("message", "")
    return None


def _failed_start(status: Object) -> tuple[Ending, str, str]:
    for each in status.get("initContainerStatuses", ()):
        if code := each["state"].get("terminated", {}).get("exitCode"):
            return Ending.BROKEN, "InitContainerFailed", f"The init container {each['name']} exited with {code}"
    return Ending.DISRUPTED, "PodFailed", "The pod ended without a word on its container"


def _condition(pod: Object, kind: str, holds: str) -> Object:
    conditions = pod.get("status", {}).get("conditions") or ()
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, holds)), {})


def _amounts(text: str) -> Object:
    from kubernetes.utils.quantity import parse_quantity  # Slow to import, and needed only under a quota.

    pairs = (pair.partition("=") for pair in text.split(","))
    return {name: parse_quantity(amount) for name, _, amount in pairs}  # type: ignore[no-untyped-call]
