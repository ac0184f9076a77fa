"""examples/python, compiled and applied as a user would, and run as real pods. The runs go on at the same time."""

import json
import re
import sys

from tests.support.machine import ROOT, eventually, run


def dagwright(*arguments):
    return run(sys.executable, "-m", "dagwright", *arguments).stdout


def test_the_examples_run(tenant):
    tenant.kubectl("apply", "-f", "-", stdin=dagwright("compile", ROOT / "examples/python"))
    runs = {dag: tenant.trigger(dag) for dag in ("report-on-failure", "wiring")}
    for dag in ("guess-with-xcoms", "guess-with-taskflow"):
        # A new schedule starts with the latest interval that has ended.
        eventually(lambda dag=dag: tenant.list("DagRun", labels=f"dagwright.dev/dag={dag}"), f"a run of {dag}")
        tenant.patch("Dag", dag, {"spec": {"schedule": None}})
        runs[dag] = tenant.list("DagRun", labels=f"dagwright.dev/dag={dag}")[0]["metadata"]["name"]

    def tasks_of(dag):
        assert tenant.finished(runs[dag])["phase"] == "Succeeded"
        shown = json.loads(dagwright("get", runs[dag], "-n", tenant.namespace, "-o", "json"))
        return {task["name"]: task["xcoms"] | {"state": task["state"]} for task in shown["tasks"]}

    for dag in ("guess-with-xcoms", "guess-with-taskflow"):
        tasks = tasks_of(dag)
        number, guessed = tasks["pick"]["number"], tasks["guess"]["return_value"]
        verdict = "right" if number == guessed else f"wrong: it was {number}"
        assert tasks["judge"]["return_value"] == f"{guessed} is {verdict}"

    assert tasks_of("report-on-failure")["report"]["return_value"] == {"orders": 42, "refunds": "failed"}

    wired = tasks_of("wiring")
    assert wired.pop("start") == {"state": "success"}
    assert len(wired) == 6
    assert all(re.fullmatch(rf"{name} for \d{{4}}-\d\d-\d\d", task["return_value"]) for name, task in wired.items())
