"""The built-in conditions of `resource` tasks. The states are those that each kind's controller writes."""

import pytest

from dagwright.core.resource.workloads import verdict_on

JOB, TORCH, WIDGET = "batch/v1 Job", "kubeflow.org/v1 PyTorchJob", "example.com/v1 Widget"
SPARK, RAY, DEPLOYMENT = "sparkoperator.k8s.io/v1beta2 SparkApplication", "ray.io/v1 RayJob", "apps/v1 Deployment"
ROLLED_OUT = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)


def holds(*kinds, status="True", **more):
    return {"conditions": [{"type": kind, "status": status, **more} for kind in kinds]}


CASES = {
    "SUCCEEDED": [
        (JOB, holds("SuccessCriteriaMet", "Complete")),
        (TORCH, holds("Created", "Succeeded")),
        (SPARK, {"applicationState": {"state": "COMPLETED"}}),
        (RAY, {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}),
        (DEPLOYMENT, ROLLED_OUT | holds("Available")),
        (WIDGET, holds("Ready")),
        (WIDGET, {"conditions": "anything", "observedGeneration": []}),
        ("v1 ConfigMap", None),
    ],
    "FAILED": [
        (JOB, holds("Failed")),
        (TORCH, holds("Failed")),
        (SPARK, {"applicationState": {"state": "FAILED"}}),
        *((RAY, {"jobDeploymentStatus": state}) for state in ("Failed", "ValidationFailed")),
        (RAY, {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}),
        (DEPLOYMENT, holds("Progressing", status="False", reason="ProgressDeadlineExceeded")),
        (WIDGET, holds("Stalled", reason=7)),
        ("v1 Pod", {"phase": "Failed"}),
    ],
    "IN_PROGRESS": [
        *((JOB, holds(kind) | {"failed": 1, "succeeded": 1}) for kind in ("Suspended", "FailureTarget")),
        (TORCH, holds("Restarting")),
        *(
            (SPARK, {"applicationState": {"state": s}})
            for s in ("SUBMISSION_FAILED", "FAILING", "SUCCEEDING", "UNKNOWN")
        ),
        (RAY, {"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED"}),
        (RAY, {"jobDeploymentStatus": "Running", "jobStatus": "SUCCEEDED"}),
        (DEPLOYMENT, ROLLED_OUT | holds("Available") | {"replicas": 2}),
        (WIDGET, holds("Ready", status="False")),
        (WIDGET, holds("Ready", "Reconciling")),
        *((kind, None) for kind in (JOB, TORCH, SPARK, RAY, WIDGET, "apps/v1 StatefulSet", "apps/v1 DaemonSet")),
    ],
    "OUTDATED": [(WIDGET, holds("Ready") | {"observedGeneration": 1})],
}


@pytest.mark.parametrize("standing", CASES)
def test_a_status_means(standing):
    for kind, status in CASES[standing]:
        body = dict(zip(("apiVersion", "kind"), kind.split(), strict=True)) | {"metadata": {"generation": 2}}
        assert verdict_on(body | {"status": status}, has_status=True).standing.name == standing, (kind, status)
