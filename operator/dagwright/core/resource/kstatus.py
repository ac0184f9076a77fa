"""Whether an object has become what its spec asks for, by the rules of kstatus, which Flux and Helm also wait by."""

from collections.abc import Callable

from dagwright.core.resource.verdicts import (
    Object,
    Standing,
    Verdict,
    condition_of,
    failed,
    field_at,
    in_progress,
    kind_of,
    number_at,
    succeeded,
)

_NO_STATUS = 'No controller has given it a status yet. If none will, set success to "{{ true }}"'
_NO_DEADLINE = 2**31 - 1


def readiness(body: Object, has_status: bool) -> Verdict:
    """`has_status` says that its kind has the subresource `status`."""
    group, _ = kind = kind_of(body)
    if field_at(body, "metadata.deletionTimestamp"):
        return in_progress("It is being deleted")
    generation = number_at(body, "metadata.generation")
    if generation and number_at(body, "status.observedGeneration", generation) != generation:
        return Verdict(Standing.OUTDATED, message="Its controller has not seen the latest change yet")
    if reconciling := condition_of(body, "Reconciling"):
        return in_progress(reconciling.get("message"))
    if stalled := condition_of(body, "Stalled"):
        return failed(stalled.get("reason"), stalled.get("message"))
    if kind in _BY_KIND:
        return _BY_KIND[kind](body)
    if (ready := condition_of(body, "Ready", None)).get("status") in ("False", "Unknown"):
        return in_progress(ready.get("message") or ready.get("reason"))
    # kstatus takes a custom resource for ready in the moment before its controller first answers.
    if has_status and "." in group and not body.get("status"):
        return in_progress(_NO_STATUS)
    return succeeded()


def _shortfall(body: Object, wanted: int, **counts: str) -> Verdict | None:
    """For the first of these fields of the status that is below `wanted`."""
    for word, field in counts.items():
        if (count := number_at(body, f"status.{field}")) < wanted:
            return in_progress(f"{count} of {wanted} pods are {word}")
    return None


def _surplus(body: Object, wanted: int) -> Verdict | None:
    extra = number_at(body, "status.replicas") - wanted
    return in_progress(f"{extra} old pods have yet to stop") if extra > 0 else None


def _deployment(body: Object) -> Verdict:
    wanted, progressing = number_at(body, "spec.replicas", 1), condition_of(body, "Progressing", None)
    if progressing.get("reason") == "ProgressDeadlineExceeded":
        return failed(progressing["reason"], progressing.get("message"))
    has_deadline = number_at(body, "spec.progressDeadlineSeconds", _NO_DEADLINE) != _NO_DEADLINE
    has_rolled_out = (progressing.get("status"), progressing.get("reason")) == ("True", "NewReplicaSetAvailable")
    is_available = condition_of(body, "Available") and (has_rolled_out or not has_deadline)
    return (
        _shortfall(body, wanted, created="replicas", updated="updatedReplicas")
        or _shortfall(body, wanted, available="availableReplicas", ready="readyReplicas")
        or _surplus(body, wanted)
        or (succeeded() if is_available else in_progress("It is not available yet"))
    )


def _stateful_set(body: Object) -> Verdict:
    if field_at(body, "spec.updateStrategy.type") == "OnDelete":
        return succeeded()
    wanted = number_at(body, "spec.replicas", 1)
    if lag := _shortfall(body, wanted, created="replicas", ready="readyReplicas") or _surplus(body, wanted):
        return lag
    if (partition := number_at(body, "spec.updateStrategy.rollingUpdate.partition", -1)) >= 0:
        return _shortfall(body, wanted - partition, updated="updatedReplicas") or succeeded()
    is_current = field_at(body, "status.currentRevision") == field_at(body, "status.updateRevision")
    return _shortfall(body, wanted, current="currentReplicas") or (succeeded() if is_current else in_progress())


def _daemon_set(body: Object) -> Verdict:
    if field_at(body, "status.observedGeneration") is None:
        return in_progress()
    wanted = number_at(body, "status.desiredNumberScheduled")
    return (
        _shortfall(body, wanted, scheduled="currentNumberScheduled", updated="updatedNumberScheduled")
        or _shortfall(body, wanted, available="numberAvailable", ready="numberReady")
        or succeeded()
    )


def _replica_set(body: Object) -> Verdict:
    if failure := condition_of(body, "ReplicaFailure"):
        return in_progress(failure.get("message"))
    wanted = number_at(body, "spec.replicas", 1)
    return (
        _shortfall(body, wanted, created="fullyLabeledReplicas", available="availableReplicas", ready="readyReplicas")
        or _surplus(body, wanted)
        or succeeded()
    )


def _volume_claim(body: Object) -> Verdict:
    if field_at(body, "status.phase") == "Bound":
        return succeeded()
    return in_progress('It is not bound yet. If its StorageClass waits for a pod, set success to "{{ true }}"')


def _service(body: Object) -> Verdict:
    lacks_address = field_at(body, "spec.type") == "LoadBalancer" and not field_at(body, "spec.clusterIP")
    return in_progress("It has no address yet") if lacks_address else succeeded()


def _definition(body: Object) -> Verdict:
    refusal = condition_of(body, "NamesAccepted", "False") or condition_of(body, "Established", "False")
    if refusal and refusal.get("reason") != "Installing":
        return failed(refusal.get("reason"), refusal.get("message"))
    return succeeded() if condition_of(body, "Established") else in_progress()


_BY_KIND: dict[tuple[str, str], Callable[[Object], Verdict]] = {
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "ReplicaSet"): _replica_set,
    ("", "PersistentVolumeClaim"): _volume_claim,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
}
