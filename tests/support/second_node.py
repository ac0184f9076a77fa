"""The second node of the project's own cluster, which a test may drain, cut off or kill."""

from tests.support.images import CLUSTER
from tests.support.kube import Object
from tests.support.machine import run


class SecondNode:
    name = "node2"

    @property
    def toleration(self) -> Object:
        """Of the taint that keeps other tests' pods away."""
        return {"key": "test-cluster/second-node", "operator": "Exists"}

    @property
    def preference(self) -> Object:
        """An affinity that puts a pod here while this node takes pods, and otherwise on the first."""
        here = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [self.name]}]}
        preferred = [{"weight": 100, "preference": here}]
        return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}

    def start(self) -> None:
        run(CLUSTER, "node", "start")

    def load(self, image: str) -> None:
        """Copies an image from the first node. busybox is there already."""
        run(CLUSTER, "node", "load", image)

    def cut_off(self) -> None:
        """Drops every packet to and from it. Its pods run on."""
        run(CLUSTER, "node", "cut")

    def reconnect(self) -> None:
        run(CLUSTER, "node", "reconnect")

    def kill(self) -> None:
        """As a power cut does: no connection is closed, and the Node stays."""
        run(CLUSTER, "node", "kill")

    def stop(self) -> None:
        """Kills it, and deletes the Node."""
        run(CLUSTER, "node", "stop")
