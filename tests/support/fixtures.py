"""The fixtures of tests that need the cluster. Every name is unique, so any number of test runs can share one."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from tests.support import images
from tests.support.machine import KUBECONFIG, OWN_CLUSTER, eventually, unique

# The Kubernetes client is slow to import, and most test runs never need it.
if TYPE_CHECKING:
    from tests.support.kube import Kube
    from tests.support.object_store import SeaweedFs
    from tests.support.operator import Operator
    from tests.support.release import Release
    from tests.support.second_node import SecondNode

# Made by the main process and inherited by its workers, which so share one release.
_SHARED_RELEASE = os.environ.setdefault("TEST_SHARED_RELEASE", unique("dagwright"))
_STARTED = Path(tempfile.gettempdir(), _SHARED_RELEASE)


@pytest.fixture(scope="session")
def cluster() -> "Kube":
    from tests.support.cluster import connect

    assert KUBECONFIG
    return connect(KUBECONFIG)


@pytest.fixture
def namespace(cluster: "Kube") -> Iterator[str]:
    name = unique("test")
    cluster.create_namespaces(name)
    yield name
    cluster.remove_namespace(name)


@pytest.fixture
def kube(cluster: "Kube", namespace: str) -> "Kube":
    """A client in the test's own namespace."""
    return cluster.within(namespace)


@pytest.fixture(scope="session")
def image(cluster: "Kube") -> str:
    return images.full_image()


@pytest.fixture(scope="session")
def task_image(cluster: "Kube") -> str:
    return images.task_image()


@pytest.fixture(scope="session")
def own_namespace(cluster: "Kube") -> Iterator[str]:
    name = unique("operators")
    cluster.create_namespaces(name)
    yield name
    cluster.remove_namespace(name)


@pytest.fixture
def stopped_operator(kube: "Kube", own_namespace: str, task_image: str, tmp_path: Path) -> "Iterator[Operator]":
    """For a test that changes the operator's fields before `start`."""
    from tests.support.operator import Operator

    database_url = f"sqlite:///{tmp_path}/dagwright.db"
    with Operator(kube, own_namespace, tmp_path, database_url, {"pods": {"image": task_image}}) as made:
        yield made


@pytest.fixture
def operator(stopped_operator: "Operator") -> "Operator":
    return stopped_operator.start()


@pytest.fixture
def s3(cluster: "Kube") -> "Iterator[SeaweedFs]":
    from tests.support.object_store import SeaweedFs

    with SeaweedFs() as server:
        yield server


@pytest.fixture
def release(cluster: "Kube", image: str) -> "Iterator[Release]":
    """A release for this test alone, ready for `install`."""
    from tests.support.release import Release

    made = Release(cluster, unique("dagwright"), image)
    made.prepare()
    yield made
    print(made.log)
    made.remove()


@pytest.fixture
def second_node(cluster: "Kube") -> "Iterator[SecondNode]":
    """There is one, so tests wait for each other to have it."""
    from tests.support.second_node import SecondNode

    if not OWN_CLUSTER:
        pytest.skip("needs the project's own cluster, to start a second node")
    node = SecondNode()
    with images.locked(Path(os.environ["CLUSTER_STATE"], "second-node.lock")):
        try:
            node.start()
            yield node
        finally:
            node.stop()


def _tenants(session: pytest.Session) -> list[pytest.Item]:
    return [item for item in session.items if "tenant" in getattr(item, "fixturenames", ())]


@pytest.fixture(scope="session")
def installed(cluster: "Kube", image: str, request: pytest.FixtureRequest) -> "Release":
    """The release that tests share, and so must not disturb."""
    from tests.support.release import Release

    shared = Release(cluster, _SHARED_RELEASE, image, watching=max(1, len(_tenants(request.session))))
    with images.locked(_STARTED):
        if not shared.kube.find("Deployment", shared.name):
            shared.prepare()
            shared.install(server={"enabled": True})
    shared.wait_ready()
    return shared


@pytest.fixture(scope="session")
def server_url(installed: "Release") -> str:
    """Of the shared release's `dagwright server`."""
    from tests.support.server import is_alive

    url = f"http://{installed.kube.get('Service', f'{installed.name}-server')['spec']['clusterIP']}"
    eventually(lambda: is_alive(url), lambda: [pod["status"] for pod in installed.kube.list("Pod")])
    return url


@pytest.fixture
def tenant(installed: "Release", request: pytest.FixtureRequest) -> "Iterator[Kube]":
    """A client in a namespace that the shared release watches, and that no other test uses."""
    yield installed.watched[_tenants(request.session).index(request.node)]
    print(installed.log)


def pytest_sessionfinish(session: pytest.Session) -> None:
    if KUBECONFIG and _STARTED.exists() and not hasattr(session.config, "workerinput"):
        from tests.support.kube import Kube
        from tests.support.release import Release

        Release(Kube(KUBECONFIG), _SHARED_RELEASE).remove()
        _STARTED.unlink()
