"""A Pool, a sensor and a trigger, as real pods."""

from tests.support.cli import Cli

RESOURCES = """
kind: Pool
metadata: {name: one}
spec: {slots: 1}
---
kind: Dag
metadata: {name: child}
spec:
  params: {pods: {}}
  tasks: [{name: check, command: [test, "{{ params.pods | unique | list | length }}", "=", "2"]}]
---
kind: Dag
metadata: {name: parent}
spec:
  tasks:
    - name: hold
      pool: one
      expand: {turn: [1, 2]}
      returns: json
      script: from=$(date +%s%N); sleep 1; echo "[$from, $(date +%s%N)]" > "$DAG_RETURN"
    - name: poll
      sensor: {interval: 0s}
      python:
        source: |
          import socket

          def main(task_state_store):
              pods = [*task_state_store.get("pods", []), socket.gethostname()]
              task_state_store.set("pods", pods)
              return len(pods) == 2 and pods
    - name: start
      dependsOn: [poll]
      trigger: {dag: child, wait: true, params: {pods: "{{ ti.xcom_pull('poll') }}"}}
"""


def test_a_pool_takes_turns_and_a_sensor_asks_again_before_a_trigger(tenant):
    tenant.apply(RESOURCES)
    run = tenant.trigger("parent")
    status = tenant.finished(run)
    assert status["phase"] == "Succeeded", status

    tasks = Cli(tenant).json("get", run)["tasks"]
    first, second = sorted(task["xcoms"]["return_value"] for task in tasks if task["name"] == "hold")
    assert first[1] < second[0]
    assert {task["tries"] for task in tasks} == {1}
    child = tenant.finished(next(task for task in tasks if task["name"] == "start")["xcoms"]["return_value"])
    assert (child["phase"], child["runType"]) == ("Succeeded", "triggered")
