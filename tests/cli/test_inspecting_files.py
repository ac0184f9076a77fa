import json

import pytest
from click.testing import CliRunner

from dagwright.cli.main import main

DAG = """\
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: payouts}
spec:
  timeZone: Europe/Berlin
  schedule: {cron: "@daily", delay: 2h, start: 2026-03-01}
  params:
    currency: {default: EUR, schema: {enum: [EUR, USD]}}
  groups: [{name: sending}]
  tasks:
    - {name: end, dependsOn: [pay], empty: true, triggerRule: all_done}
    - {name: total, script: "echo {{ ds }}"}
    - {name: pay, dependsOn: [total], group: sending, command: [pay]}
"""
RUN = """\
---
apiVersion: dagwright.dev/v1alpha1
kind: DagRun
metadata: {generateName: by-hand-}
spec: {dag: payouts, params: {currency: USD}}
"""
BACKFILL = """\
---
apiVersion: dagwright.dev/v1alpha1
kind: Backfill
metadata: {name: march}
spec: {dag: other, start: 2026-03-05, end: 2026-03-01}
"""


def dagwright(command, text, *options):
    return CliRunner().invoke(main, [command, "-", *options], input=text, catch_exceptions=False)


def test_validate_counts_what_it_checked():
    result = dagwright("validate", DAG + RUN + RUN)
    assert (result.exit_code, result.stdout, result.stderr) == (0, "Valid: 1 Dag, 2 DagRuns\n", "")


def test_validate_reports_every_error():
    dag = DAG.replace("{{ ds }}", "{{ dss }}").replace("@daily", "0 0 30 2 *")
    other = "---\n" + DAG.replace("payouts", "other").replace("[total]", "[totl]")
    result = dagwright("validate", dag + RUN.replace("USD", "GBP") + BACKFILL + other + RUN.replace("dag:", "dagg:"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert sorted(line.split(": ")[:2] for line in result.stderr.splitlines()) == [
        ["<stdin>:12", "tasks[1].script"],
        ["<stdin>:18", "params.currency"],
        ["<stdin>:23", "end"],
        ["<stdin>:37", "tasks[2].dependsOn"],
        ["<stdin>:42", "dag"],
        ["<stdin>:42", "dagg"],
        ["<stdin>:6", "schedule.cron"],
        ["Error", "7 errors"],
    ]


def test_validate_fails_on_a_warning_only_if_asked_to():
    text = DAG.replace("command: [pay]", "command: [pay], env: {MODE: 0644}")
    result = dagwright("validate", text)
    assert result.exit_code == 0
    assert "<stdin>:13: tasks[2].env.MODE: 0644 is read as 420" in result.stderr
    assert dagwright("validate", text, "--strict").exit_code == 2


@pytest.mark.parametrize("command", ["validate", "graph", "schedule"])
@pytest.mark.parametrize("text", ["", "{", DAG.replace("name: total,", "name: total, dependsOn: [end],")])
def test_bad_input_exits_with_2(command, text):
    result = dagwright(command, text)
    assert (result.exit_code, result.stdout) == (2, "")


def test_graph():
    assert json.loads(dagwright("graph", DAG, "-o", "json").stdout) == {
        "tasks": ["end", "total", "pay"],
        "edges": [["total", "pay"], ["pay", "end"]],
    }
    assert dagwright("graph", DAG).stdout.splitlines() == [
        "TASK    KIND              AFTER",
        "total   script            -",
        "pay     command           total",
        "end     empty, all_done   pay",
    ]
    assert dagwright("graph", DAG, "-o", "mermaid").stdout.splitlines() == [
        "flowchart LR",
        '  t0["end<br>(all_done)"]',
        '  t1["total"]',
        '  subgraph g0["sending"]',
        '    t2["pay"]',
        "  end",
        "  t1 --> t2",
        "  t2 --> t0",
    ]


def test_schedule_starts_at_the_latest_interval_unless_the_dag_catches_up():
    options = ("--now", "2026-03-30T03:00:00", "--count", "2", "-o", "json")
    runs = json.loads(dagwright("schedule", DAG, *options).stdout)
    assert len(runs) == 2
    assert runs[0] == {
        "logicalDate": "2026-03-28T23:00:00Z",
        "intervalStart": "2026-03-28T23:00:00Z",
        "intervalEnd": "2026-03-29T22:00:00Z",
        "runAfter": "2026-03-30T00:00:00Z",
    }
    runs = json.loads(dagwright("schedule", DAG.replace("delay:", "catchup: true, delay:"), *options).stdout)
    assert [run["logicalDate"] for run in runs] == ["2026-02-28T23:00:00Z", "2026-03-01T23:00:00Z"]
    assert "2026-03-30T02:00:00+02:00" in dagwright("schedule", DAG, *options[:4]).stdout


def test_schedule_says_why_it_has_nothing_to_show():
    assert (
        "no runs left"
        in dagwright("schedule", DAG.replace("delay: 2h", "end: 2026-03-02"), "--now", "2027-01-01").stderr
    )
    assert "no schedule" in dagwright("schedule", DAG.replace("  schedule:", "  #")).stderr
    assert dagwright("schedule", DAG, "--now", "soon").exit_code == 2
