"""Schedules on several cron lines and nested assets, and what a callback and a script hear of a killed task."""

import sys

from tests.support.machine import eventually, run

FILE = """
import json, urllib.request
from dagwright import *

def note(context):
    urllib.request.urlopen("SERVICE/callback", json.dumps([context["ti"].task_id, str(context["exception"])]).encode())

def grow():
    import time
    time.sleep(2)  # containerd may miss a kill that comes at once.
    return len(b"x" * 2**29)

a, b, c = map(Asset, "abc")
with DAG("maker"):
    EmptyOperator(task_id="make", outlets=[a, c])

times = MultipleCronTriggerTimetable("0 0 1 1 * 0 2098", "0 0 1 6 * 0 2098")
with DAG("both", schedule=AssetOrTimeSchedule(timetable=times, assets=a & (b | c))):
    PythonOperator(
        task_id="grow", python_callable=grow, resources={"limits": {"memory": "64Mi"}}, on_failure_callback=note
    )
    report = 'wget -qO- --post-data "$DAG_RUN_FAILURES" SERVICE/report'
    KubernetesPodOperator(task_id="report", cmds=["sh", "-c", report], image="busybox:1.36", final=True)
"""


def dagwright(*arguments):
    return run(sys.executable, "-m", "dagwright", *arguments).stdout


def test_a_callback_and_a_finally_task_hear_that_a_task_ran_out_of_memory(operator, service, tmp_path):
    kube = operator.kube
    (tmp_path / "both.py").write_text(FILE.replace("SERVICE", service.url))
    kube.apply(dagwright("compile", tmp_path / "both.py"))
    kube.wait_for("Dag", "both", lambda dag: dag["status"].get("nextRun") == "2098-01-01T00:00:00Z")
    assert "0 0 1 1 * 0 2098; 0 0 1 6 * 0 2098, or on a and (b or c)" in kube.kubectl("get", "dags").stdout

    kube.trigger("maker")
    [made] = eventually(lambda: kube.list("DagRun", labels="dagwright.dev/dag=both"), "a run on the assets")
    name = made["metadata"]["name"]
    status = kube.finished(name)
    assert (status["runType"], [task["name"] for task in status["tasks"]]) == ("asset_triggered", ["grow"]), status
    [failed] = status["tasks"]
    assert "out of memory" in failed["message"]

    cause = {field: failed[field] for field in ("name", "state", "reason", "message")}
    assert service.bodies("/report") == [[cause | {"mapIndex": None}]]
    assert service.bodies("/callback") == [["grow", f"{cause['reason']}: {cause['message']}"]]


def test_each_time_of_any_cron_line_starts_one_run(operator):
    kube, day = operator.kube, {"start": "2026-03-01T00:00:00Z", "end": "2026-03-01T23:00:00Z", "catchup": True}
    kube.dag("report", {"name": "a", "empty": True}, schedule={"cron": ["0 6,12 * * *", "0 12,18 * * *"], **day})
    expected = ["report-20260301-0600", "report-20260301-1200", "report-20260301-1800"]
    eventually(lambda: len(kube.list("DagRun")) >= len(expected), "the runs")
    assert [kube.finished(name)["phase"] for name in expected] == ["Succeeded"] * 3
    assert sorted(each["metadata"]["name"] for each in kube.list("DagRun")) == expected
