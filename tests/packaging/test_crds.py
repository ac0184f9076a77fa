"""What the API server makes of the CRDs, with no operator."""

import pytest

from tests.support.kube import ApiError, condition

ONE_TASK = [{"name": "a", "script": "true"}]


def test_they_pass_a_client_side_apply(cluster):
    printed = cluster.kubectl("apply", "--dry-run=server", "--filename=crds").stdout
    assert printed.count("(server dry run)") == 7


@pytest.mark.alone
def test_a_dag_of_the_largest_size_is_accepted(kube):
    tasks = [{"name": f"t{n}", "dependsOn": [f"t{n - 1}"][:n], "python": {"file": "a.py"}} for n in range(5000)]
    assert len(kube.dag("large", *tasks, files={"a.py": "def main(): pass"})["spec"]["tasks"]) == 5000


def test_a_spec_is_stored_as_written_and_says_that_no_operator_has_seen_it(kube):
    task = {"name": "a", "script": "true", "env": {"A": 1, "B": {"secretKeyRef": {"name": "s", "key": "k"}}}}
    task |= {"skipOnExitCode": 3, "failOnExitCode": [1, 2]}
    spec = {"defaults": {"retries": 2}, "params": {"p": {"default": None}}, "chains": [["a", ["a"]]]}
    stored = kube.dag("plain", task, **spec)
    assert stored["spec"] == {"tasks": [task], **spec}
    assert stored["status"]["observedGeneration"] == -1
    assert condition(stored, "Ready")["reason"] == "WaitingForOperator"


def test_mistakes_are_refused_when_applied(kube):
    for spec, complaint in [
        ({"tasks": []}, "at least 1 items"),
        ({"tasks": [{"name": "a"}]}, "exactly one of command"),
        ({"tasks": [{"name": "a", "script": "x", "empty": True}]}, "exactly one of command"),
        ({"tasks": [{"name": "a b", "empty": True}]}, r"spec.tasks\[0\].name"),
        ({"tasks": [{"name": "a", "python": {}}]}, "exactly one of source, file"),
        ({"tasks": [{"name": "a", "empty": True, "triggerRule": "some"}]}, "all_success"),
        ({"tasks": ONE_TASK, "timeout": "5 minutes"}, "spec.timeout"),
        ({"tasks": ONE_TASK, "schedule": {"cron": "@daily", "once": True}}, "exactly one of cron, every, once, or"),
        ({"tasks": ONE_TASK, "schedule": {"every": "1h", "start": "2026-02-30"}}, "must be a day of the calendar"),
        ({"tasks": ONE_TASK, "timeZone": "Berlin"}, "Use a name such as Europe/Berlin"),
        ({"tasks": ONE_TASK, "shedule": {}}, "unknown field"),
    ]:
        with pytest.raises(ApiError, match=complaint):
            kube.create({"kind": "Dag", "metadata": {"name": "bad"}, "spec": spec})


def test_runs_keep_their_dag_and_can_be_selected_by_it_and_by_phase(kube):
    wanted = kube.trigger("one")
    kube.trigger("other")
    selected = kube.list("DagRun", fields="spec.dag=one,status.phase=Pending")
    assert [run["metadata"]["name"] for run in selected] == [wanted]
    with pytest.raises(ApiError, match="dag cannot be changed"):
        kube.patch("DagRun", wanted, {"spec": {"dag": "other"}})
