"""A database that knows less than the cluster, a wrong key, and ticks that were missed."""

import time
from datetime import UTC, datetime, timedelta

from dagwright.store.encryption import new_key
from tests.operations.steps import (
    GATE,
    approve,
    calling,
    check_each_ran_once,
    db,
    start_held_run,
    wait_for_count,
)
from tests.support.kube import condition
from tests.support.machine import eventually
from tests.support.task_api import task_api

NOTHING = {"name": "a", "empty": True}


def dates_of(kube, dag):
    runs = kube.list("DagRun", labels=f"dagwright.dev/dag={dag}")
    return sorted(datetime.fromisoformat(run["spec"]["logicalDate"]) for run in runs)


def test_an_older_or_empty_database_replays_nothing(operator, service):
    kube = operator.kube
    kube.dag("payout", GATE, calling(service, "pay", dependsOn=["gate"]))
    for name in ("paid", "waiting"):
        wait_for_count(kube, kube.trigger("payout", name), "waiting")
    older = db(operator, "backup")

    approve(kube, "paid")
    kube.dag("past", NOTHING, schedule={"cron": "@daily", "start": "2020-01-01", "end": "2020-01-03", "catchup": True})
    kube.wait_for("Dag", "past", lambda dag: dag["status"].get("lastResult") and not dag["status"].get("nextRun"))
    for run in kube.list("DagRun", labels="dagwright.dev/dag=past"):
        kube.finished(run["metadata"]["name"])
    assert kube.finished("paid")["phase"] == "Succeeded"
    eventually(lambda: not kube.list("Pod"))
    kube.delete("DagRun", labelSelector="dagwright.dev/dag=past")

    def start_and_check():
        operator.start()
        kube.dag("probe", NOTHING)
        assert kube.finished(kube.trigger("probe"))["phase"] == "Succeeded"
        assert kube.get("DagRun", "paid")["status"]["phase"] == "Succeeded"
        assert (len(service.calls), kube.list("Pod"), dates_of(kube, "past")) == (1, [], [])

    db(operator, "restore", "--replace", stdin=older)
    assert operator.process.wait(60) == 1
    assert "a backup was restored" in operator.log
    start_and_check()
    assert kube.get("DagRun", "waiting")["status"]["phase"] == "Running"

    operator.kill()
    operator.database_url += ".empty"
    start_and_check()
    assert condition({"status": kube.finished("waiting")}, "Finished")["reason"] == "HistoryLost"


def test_the_key_is_rotated_under_a_running_task_and_a_wrong_one_is_refused(operator, service):
    own = operator.kube.within(operator.own_namespace)
    run, token = start_held_run(operator, service)
    assert task_api(operator, token, "PUT", "/state/job", json="job-7").status_code == 204
    old = own.get("Secret", operator.name)["data"]["key"]

    db(operator, "rotate-key")
    assert task_api(operator, token, "GET", "/state/job").json() == "job-7"
    data = own.get("Secret", operator.name)["data"]
    new = data.pop("key")
    assert list(data.values()) == [old] != [new]
    operator.kill()

    def refusal():
        assert operator.start(wait=False).process.wait(60) == 1
        return operator.log.splitlines()[-1]

    own.delete("Secret", operator.name)
    assert "restore the Secret" in refusal()
    own.create({"kind": "Secret", "metadata": {"name": operator.name}, "stringData": {"key": new_key().decode()}})
    assert "The encryption key is not the one" in refusal()

    own.patch("Secret", operator.name, {"data": {"key": new}})
    assert task_api(operator.start(), token, "GET", "/state/job").json() == "job-7"
    service.release()
    check_each_ran_once(operator, service, run)


def test_a_schedule_fires_across_a_restart_with_no_gap_and_no_duplicate(operator):
    kube, tick = operator.kube, timedelta(seconds=2)
    start = datetime.now(UTC).replace(microsecond=0)
    schedule = {"every": "2s", "start": start.isoformat()}
    kube.dag("all", NOTHING, schedule=schedule | {"catchup": True})
    kube.dag("latest", NOTHING, schedule=schedule)
    eventually(lambda: dates_of(kube, "all") and dates_of(kube, "latest"))

    operator.kill()
    killed = datetime.now(UTC)
    time.sleep(4 * tick.total_seconds())
    last = start + (datetime.now(UTC) - start) // tick * tick
    # Without an end, a slow machine would never catch up.
    ending = {"spec": {"schedule": {"end": last.isoformat()}}}
    kube.patch("Dag", "all", ending)
    time.sleep(tick.total_seconds())
    operator.start()
    eventually(lambda: dates_of(kube, "latest")[-1] >= last)
    kube.patch("Dag", "latest", ending)

    every_tick = [start + tick * number for number in range((last - start) // tick + 1)]
    eventually(lambda: dates_of(kube, "all") == every_tick, lambda: dates_of(kube, "all"))
    assert not [date for date in dates_of(kube, "latest") if killed < date < last]
    eventually(lambda: {run["status"].get("phase") for run in kube.list("DagRun")} == {"Succeeded"})
