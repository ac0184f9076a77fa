"""Two replicas on PostgreSQL. benchmarks/takeover.py measures how long a takeover is."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dagwright.store.database import Database
from tests.operations.steps import check_each_ran_once, readiness, start_held_run
from tests.store.sample import rows_of
from tests.support.machine import eventually, free_port
from tests.support.task_api import ask_once, task_api


@pytest.fixture
def replicas(stopped_operator, postgres_url):
    stopped_operator.database_url = postgres_url
    with dataclasses.replace(stopped_operator, port=free_port()) as standby:
        yield stopped_operator.start(), standby.start()


def test_the_task_api_answers_through_a_kill_and_a_clean_stop(replicas, service):
    first, second = replicas
    run, token = start_held_run(first, service)
    eventually(lambda: [readiness(each) for each in replicas] == ["leading\n", "standing by\n"])
    assert task_api(second, token, "PUT", "/xcoms/a%2Fb", json=1).status_code == 204
    assert task_api(second, "made-up", "GET", "/context").status_code == 401

    first.kill()
    assert task_api(second, token, "PUT", "/xcoms/killed", json=2).status_code == 204
    assert readiness(first.start()) == "standing by\n"

    second.stop()
    assert second.process.returncode == 0
    lease = first.kube.within(first.own_namespace).get("Lease", first.name)
    assert second.url not in lease["spec"].get("holderIdentity", "") or "Cannot release the Lease" in second.log
    assert [task_api(first, token, "GET", f"/xcoms/{key}").json() for key in ("a%2Fb", "killed")] == [1, 2]
    service.release()
    check_each_ran_once(first, service, run)


def test_a_clean_stop_posts_the_events_that_still_wait(stopped_operator):
    kube = stopped_operator.start().kube
    kube.dag("broken", {"name": "a", "trigger": {"dag": "absent"}})
    run = kube.trigger("broken")
    kube.finished(run)
    stopped_operator.stop()
    assert "Failed" in [event["reason"] for event in kube.list("Event") if event["involvedObject"]["name"] == run]


def test_a_frozen_leader_that_wakes_after_a_takeover_changes_nothing(replicas, service):
    frozen, successor = replicas
    kube = frozen.kube
    run, token = start_held_run(frozen, service)
    assert task_api(successor, token, "PUT", "/xcoms/key", json="before").status_code == 204

    frozen.freeze()
    with ThreadPoolExecutor() as threads, closing(Database(frozen.database_url)) as database:
        # When it wakes, it has a task's write to commit, and the end of a pod to act on.
        stale = threads.submit(ask_once, frozen, token, "PUT", "/xcoms/key", json="stale")
        assert task_api(successor, token, "PUT", "/xcoms/key", json="after").status_code == 204
        service.release()
        check_each_ran_once(successor, service, run)
        kube.wait_for("Dag", "held", lambda dag: dag["status"].get("lastResult"))

        def everything():
            return rows_of(database), database.check_writable(), *map(kube.list, ("Dag", "DagRun", "Pod"))

        before = everything()
        frozen.thaw()
        assert frozen.process.wait(60) == 1
        assert "has taken over" in frozen.log
        assert stale.exception() or stale.result().status_code == 503
        assert everything() == before
    eventually(lambda: readiness(successor) == "leading\n")
    assert len(service.calls) == 2
