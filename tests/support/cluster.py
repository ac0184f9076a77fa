"""Reaches the cluster that was named for the tests, and gives it the CRDs of this checkout."""

from dagwright.resources.crds import definitions
from tests.support.kube import Kube, condition


def connect(kubeconfig: str) -> Kube:
    kube = Kube(kubeconfig)
    for name in [kube.apply(definition)["metadata"]["name"] for definition in definitions()]:
        kube.wait_for(
            "CustomResourceDefinition", name, lambda crd: condition(crd, "Established").get("status") == "True"
        )
    return kube
