"""While something that it needs is away, the operator waits, says so, and loses nothing."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from dagwright.store.write_lock import WriteLock
from tests.operations.steps import GATE, check_each_ran_once, readiness, start_held_run, wait_for_count
from tests.support.databases import Postgres
from tests.support.machine import eventually
from tests.support.task_api import task_api
from tests.support.volumes import fill_up, small_volume


def has_ended(pod):
    return pod["status"]["phase"] == "Succeeded"


def test_the_api_server_is_away(stopped_operator, proxy, service):
    operator, kube = stopped_operator, stopped_operator.kube
    proxy.cut()
    operator.start(wait=False)
    eventually(lambda: "Waiting for the API server" in operator.log, lambda: operator.log)
    proxy.mend()
    eventually(operator.is_ready)
    held, token = start_held_run(operator, service)
    assert task_api(operator, token, "PUT", "/xcoms/before", json=1).status_code == 204

    proxy.cut()
    eventually(lambda: "Waiting for the API server" in readiness(operator))
    assert task_api(operator, token, "PUT", "/xcoms/during", json=2).status_code == 204
    service.release()
    kube.dag("later", {"name": "a", "empty": True})
    later = kube.trigger("later")
    eventually(lambda: all(map(has_ended, kube.list("Pod"))))
    proxy.mend()

    check_each_ran_once(operator, service, held)
    assert kube.finished(later)["phase"] == "Succeeded"
    assert "Cannot renew the Lease" in operator.log


@pytest.fixture
def stopped_postgresql():
    @contextmanager
    def outage():
        server.stop()
        try:
            yield "Waiting for the database"
        finally:
            server.start()

    with Postgres() as server:
        yield server.new_database(), outage


@pytest.fixture
def full_disk(tmp_path):
    @contextmanager
    def outage():
        # Without its reserve and the room that its WAL takes, the operator has nothing to free by itself.
        with WriteLock(str(file)).take(), closing(sqlite3.connect(file)) as connection:
            file.with_name(f"{file.name}-reserve").unlink()
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            foreign = fill_up(disk)
        yield "Waiting for the database: database or disk is full"
        foreign.unlink()

    with small_volume(tmp_path / "disk", 8 * 2**20) as disk:
        file = disk / "dagwright.db"
        yield f"sqlite:///{file}", outage


@pytest.mark.parametrize("fault", ["stopped_postgresql", "full_disk"])
def test_the_database_takes_no_writes(stopped_operator, service, fault, request):
    operator, kube = stopped_operator, stopped_operator.kube
    operator.database_url, outage = request.getfixturevalue(fault)
    held, _ = start_held_run(operator.start(), service)

    with outage() as words:
        service.release()
        eventually(lambda: all(map(has_ended, kube.list("Pod"))))
        eventually(lambda: words in readiness(operator), lambda: readiness(operator))
        assert words in operator.log
        # The pod is the only record of its outcome, and nothing follows from an outcome that is not committed.
        assert [pod["metadata"]["labels"]["dagwright.dev/task"] for pod in kube.list("Pod")] == ["hold"]

    check_each_ran_once(operator, service, held)
    eventually(lambda: readiness(operator) == "leading\n")


def test_watches_that_stall_or_expire_are_replaced_and_what_they_missed_is_found(stopped_operator, proxy, service):
    kube = stopped_operator.start().kube
    held, _ = start_held_run(stopped_operator, service)
    kube.dag("single", GATE, maxActiveRuns=1)

    def replace_the_run(old, new):
        """The new run can start only once the operator knows of it, and of the deletion."""
        kube.delete("DagRun", old)
        return kube.trigger("single", new)

    def delivered(text):
        return any(text.encode() in heard for heard in proxy.watches("dagruns"))

    wait_for_count(kube, kube.trigger("single", "first"), "waiting")
    eventually(lambda: proxy.watches("dagruns"))
    proxy.stall_watches()
    service.release()
    replace_the_run("first", "second")
    eventually(lambda: delivered('"second"'))
    wait_for_count(kube, "second", "waiting")
    check_each_ran_once(stopped_operator, service, held)
    eventually(lambda: any(b'"dagwright.dev/task":"next"' in heard for heard in proxy.watches("pods")))

    proxy.expire_watches()
    eventually(lambda: delivered('"code":410'))
    wait_for_count(kube, replace_the_run("second", "third"), "waiting")
    proxy.mend()
    eventually(lambda: kube.trigger("single") and delivered('"single-'), every=1)
