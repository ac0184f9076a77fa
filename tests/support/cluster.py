"""Reaches the cluster that was named for the tests, and gives it the CRDs of this checkout."""

from dagwright.resources.crds import definitions
from tests.support.kube import Kube, condition

_CRD = "CustomResourceDefinition"


def connect(kubeconfig: str) -> Kube:
    kube = Kube(kubeconfig)
    for definition in definitions():
        name = definition["metadata"]["name"]
        # Applying is slow even when it changes nothing.
        present = kube.find(_CRD, name)
        if not present or present["spec"]["versions"] != definition["spec"]["versions"]:
            kube.apply(definition)
        kube.wait_for(_CRD, name, lambda crd: condition(crd, "Established").get("status") == "True")
    return kube
