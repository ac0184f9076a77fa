"""Fixtures for all tests. One that lacks what it needs is skipped with the reason, and in CI that is a failure."""

import os
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from tests.runtime.services import Service
from tests.support.databases import MariaDb, Postgres
from tests.support.machine import KUBECONFIG, TOOLS

pytest_plugins = ["tests.support.fixtures"]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "cluster: needs a real Kubernetes. Using one of its fixtures implies this")
    config.addinivalue_line("markers", "alone: would disturb other cluster tests, or time out beside them")
    # Nothing that a test starts may find the user's own cluster.
    os.environ["KUBECONFIG"] = KUBECONFIG or os.devnull
    for name in ("KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER"):
        os.environ.pop(name, None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    # These take turns and wait long. At the front they go to one worker, and end while the others still have work.
    items.sort(key=lambda item: "second_node" not in getattr(item, "fixturenames", ()))
    for item in items:
        if "cluster" in getattr(item, "fixturenames", ()):
            item.add_marker("cluster")
        if item.get_closest_marker("cluster") and not KUBECONFIG:
            item.add_marker(pytest.mark.skip("needs a cluster: use `tests/cluster/cluster exec`, or TEST_KUBECONFIG"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    return _refuse_skip((yield))


def _refuse_skip(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture
def service() -> Iterator[Service]:
    with Service(holds=["/hold"]) as made:
        yield made


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres: Postgres) -> str:
    return postgres.new_database()


@pytest.fixture(scope="session")
def mariadb() -> Iterator[MariaDb]:
    with MariaDb() as server:
        yield server


@pytest.fixture
def mariadb_url(mariadb: MariaDb) -> str:
    return mariadb.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/dagwright.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture(scope="session")
def pythons() -> list[str]:
    """The oldest Python that a task's image may have, and the newest. Nothing is installed in them."""
    found = [TOOLS / f"python-{age}/bin/python3" for age in ("oldest", "newest")]
    if not all(path.exists() for path in found):
        pytest.skip("needs Python 3.9 and the newest Python, which `make test` installs if it finds micromamba")
    return [str(path) for path in found]
