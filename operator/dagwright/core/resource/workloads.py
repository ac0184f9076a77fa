"""The kinds that run to an end: how each says that it has, and where its pods are. Other kinds go by kstatus."""

from collections.abc import Callable
from dataclasses import dataclass

from dagwright.core.resource.kstatus import readiness
from dagwright.core.resource.verdicts import (
    Object,
    Verdict,
    condition_of,
    failed,
    field_at,
    in_progress,
    kind_of,
    succeeded,
)
from dagwright.resources.resource import Keep


@dataclass(frozen=True)
class Workload:
    judge: Callable[[Object], Verdict]
    pod_label: str | None = None
    """A label that has its name on the pods whose logs count, so that they can be listed alone."""
    time_to_live: str | None = None
    """The field by which its controller deletes it after its end."""
    keep: Keep = "onSuccess"
    pod_owners: Callable[[Object], list[tuple[str, str]]] = lambda body: []
    """The kind and name of each object by which it owns pods indirectly."""
    is_logged: Callable[[str, str], bool] = lambda owner, container: True
    """By the kind of a pod's owner and a container's name."""


def verdict_on(body: Object, has_status: bool) -> Verdict:
    workload = WORKLOADS.get(kind_of(body))
    return workload.judge(body) if workload else readiness(body, has_status)


def time_to_live_of(manifest: Object) -> object:
    """After how many seconds its controller deletes it once it has ended, as the manifest gives that. None if never."""
    workload = WORKLOADS.get(kind_of(manifest))
    return field_at(manifest, workload.time_to_live) if workload and workload.time_to_live else None


def _by_conditions(success: str) -> Callable[[Object], Verdict]:
    def judge(body: Object) -> Verdict:
        if failure := condition_of(body, "Failed"):
            return failed(failure.get("reason"), failure.get("message"), is_final=True)
        if condition_of(body, success):
            return succeeded(is_final=True)
        is_suspended = field_at(body, "spec.suspend") is True or condition_of(body, "Suspended")
        return in_progress("It is suspended" if is_suspended else "")

    return judge


def _pod(body: Object) -> Verdict:
    phase = field_at(body, "status.phase")
    if phase == "Failed":
        return failed(field_at(body, "status.reason") or "PodFailed", field_at(body, "status.message"), is_final=True)
    if phase == "Succeeded":
        return succeeded(is_final=True)
    is_service = field_at(body, "spec.restartPolicy") in (None, "Always")
    return succeeded() if is_service and condition_of(body, "Ready") else in_progress()


def _spark_application(body: Object) -> Verdict:
    """SUBMISSION_FAILED, FAILING and SUCCEEDING are not ends: the `restartPolicy` may still run it again."""
    state, error = (field_at(body, f"status.applicationState.{field}") for field in ("state", "errorMessage"))
    if state == "COMPLETED":
        return succeeded(is_final=True)
    if state == "FAILED":
        return failed("ApplicationFailed", error, is_final=True)
    return in_progress(": ".join(each for each in (state, error) if each and isinstance(each, str)))


def _ray_job(body: Object) -> Verdict:
    """`jobStatus` alone is no end, since `backoffLimit` may try again. A job that was stopped is `Complete` too."""
    deployment, job = field_at(body, "status.jobDeploymentStatus"), field_at(body, "status.jobStatus")
    reason, message = field_at(body, "status.reason"), field_at(body, "status.message")
    if deployment == "Complete" and job == "SUCCEEDED":
        return succeeded(is_final=True)
    if deployment == "Complete":
        return failed("JobStopped" if job == "STOPPED" else reason, message, is_final=True)
    if deployment in ("Failed", "ValidationFailed"):
        return failed(reason, message, is_final=True)
    return in_progress(deployment)


def _ray_pod_owners(body: Object) -> list[tuple[str, str]]:
    cluster = field_at(body, "spec.rayClusterSpec") and field_at(body, "status.rayClusterName")
    return [("Job", body["metadata"]["name"]), *([("RayCluster", cluster)] if isinstance(cluster, str) else [])]


WORKLOADS = {
    ("batch", "Job"): Workload(_by_conditions("Complete"), "job-name", "spec.ttlSecondsAfterFinished"),
    ("", "Pod"): Workload(_pod),
    ("sparkoperator.k8s.io", "SparkApplication"): Workload(
        _spark_application,
        "sparkoperator.k8s.io/app-name",
        "spec.timeToLiveSeconds",
        is_logged=lambda owner, container: container != "spark-kubernetes-executor",
    ),
    # Its cluster runs on after the job, unless it says `shutdownAfterJobFinishes`. The submitter prints the job's log.
    ("ray.io", "RayJob"): Workload(
        _ray_job,
        keep="never",
        pod_owners=_ray_pod_owners,
        is_logged=lambda owner, container: owner == "Job" or container == "ray-job-submitter",
    ),
    ("kubeflow.org", "PyTorchJob"): Workload(
        _by_conditions("Succeeded"), "training.kubeflow.org/job-name", "spec.runPolicy.ttlSecondsAfterFinished"
    ),
}
