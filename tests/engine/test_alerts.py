"""The manual's alert fires for every run that fails, and for no other."""

import json

import pytest

from dagwright.core.failure_details import LONGEST_MESSAGE, MOST_FAILURES, run_details
from dagwright.core.outcomes import Report
from dagwright.core.planning import plan_dag
from dagwright.core.progress import Progress
from dagwright.core.records import Instance, Outcome, RunRecord, RunType
from dagwright.resources.dag import DagSpec
from dagwright.resources.status import Phase, State
from tests.engine.world import Act, python, task

FINALLY = {"finally": True}
ALERT = python("alert", when="{{ run.failed_tasks }}", kwargs={"at": "{{ run.failed_tasks }}"}, **FINALLY)


@pytest.mark.parametrize(
    ("tasks", "named"),
    [
        ([task("bad"), task("next", "bad")], ["bad"]),
        ([task("slow"), task("next", "slow")], ["slow"]),
        ([task("bad"), task("slow")], ["bad", "slow"]),
        ([task("gate", wait={"approval": {}}), task("next", "gate")], ["gate"]),
        ([task("queued", pool="missing")], ["queued"]),
        ([task("bad", retries=1, retryDelay="1h")], ["bad"]),
        ([task("a"), task("slow", "a", teardownFor=["a"])], ["slow"]),
        ([task("a"), task("bad", "a", teardownFor=["a"], failsRun=True)], ["bad"]),
        ([task("a"), task("slow", **FINALLY)], ["slow"]),
        ([task("a"), task("bad", **FINALLY)], ["bad"]),
    ],
)
def test_it_fires_once_for_a_failed_run(world, tasks, named):
    world.acts["bad"], world.acts["slow"] = Act(5, exit=1), Act(200)
    run = world.begin(*tasks, ALERT, timeout="1m")
    assert world.finish(run) == "Failed"
    [alert] = world.ran("alert")
    assert (alert.facts.outcome, alert.facts.failed_tasks) == ("Failed", named)
    assert world.states(run)["alert"] == "success"
    # A timeout stops no teardown or `finally` task.
    assert [each["name"] for each in alert.facts.failures] == [n for n in named if world.states(run)[n] != "success"]
    assert (alert.facts.reason, alert.facts.message) == (world.record(run).reason, world.record(run).message)


def test_it_fires_when_a_suspended_run_times_out_between_tasks(world):
    run = world.begin(task("a"), task("b", "a"), ALERT, timeout="1m")
    world.started("a")
    world.edit(run, suspend=True)
    assert (world.finish(run), world.started("alert").facts.failed_tasks) == ("Failed", ["b"])


def test_it_stays_silent_in_a_run_that_is_cancelled_or_succeeds_after_a_failure(world):
    world.acts["bad"], world.acts["slow"] = Act(exit=1), Act(200)
    tolerant = world.run(task("bad"), task("after", "bad", triggerRule="all_done"), ALERT)
    cancelled = world.begin(task("bad"), task("slow"), ALERT, name="other")
    world.wait(20)
    world.edit(cancelled, cancel=True)
    assert (world.finish(tolerant), world.finish(cancelled), world.ran("alert")) == ("Succeeded", "Cancelled", [])


def test_a_condition_that_stays_false_is_asked_only_once_more(world):
    world.acts["bad"] = Act(5, exit=1)
    run = world.run(task("bad", **FINALLY), task("never", when="{{ false }}", **FINALLY))
    assert world.states(run) == {"bad": "failed", "never": "skipped"}


def test_a_script_is_told_why_in_its_environment_and_its_templates_also_after_a_restart(world):
    async def fail(api):
        await api.finish(Report(Outcome.FAILED, reason="ValueError", message="no\x1brows"))

    world.acts["each"] = lambda started: Act(first=fail) if started.index else Act()
    asked = "{{ dag_run.get_task_instance('each').reason }}/{{ run.failures[0].mapIndex }}/{{ run.reason }}"
    alert = task("alert", env={"ASKED": asked}, pool="late", **FINALLY)
    world.begin(python("each", expand={"n": [0, 1]}), alert)
    world.wait(20)
    world.restart()
    world.apply("Pool", "late", {"slots": 1})
    env = world.started("alert").env
    assert (env["ASKED"], env["DAG_RUN_OUTCOME"]) == ("ValueError/1/TaskFailed", "Failed")
    assert env["DAG_RUN_MESSAGE"].startswith("each failed: no rows")
    [failure] = json.loads(env["DAG_RUN_FAILURES"])
    assert failure.pop("message").startswith("no rows")
    assert failure == {"name": "each", "mapIndex": 1, "state": "failed", "reason": "ValueError"}
    assert "DAG_RUN_OUTCOME" not in world.started("each").env


def test_a_failure_that_the_run_tolerates_is_listed_with_its_cause(world):
    world.acts["bad"] = Act(exit=3)
    world.run(task("bad"), task("after", "bad", triggerRule="all_done"), python("report", **FINALLY))
    facts = world.started("report").facts
    assert (facts.reason, facts.failed_tasks) == ("Succeeded", [])
    assert [(each["name"], each["message"]) for each in facts.failures] == [("bad", "Exited with 3")]


def test_the_details_of_50000_failures_are_small_and_have_every_cause():
    plan = plan_dag(DagSpec.model_validate({"tasks": [task("many", expand={"n": [1]}), task("one")]}))
    failed = [Instance(1, "many", index, State.FAILED, "ExitCode", "x" * 4000) for index in range(50_000)]
    failed[-1].reason = "OOMKilled"
    failed.append(Instance(1, "one", state=State.FAILED, reason="Timeout"))
    record = RunRecord(1, "default", "run", "dag", RunType.MANUAL, 0)
    details = run_details(record, Progress(plan, reversed(failed)))
    assert [(each["name"], each["mapIndex"], each["reason"]) for each in details.tasks[:4]] == [
        ("many", 0, "ExitCode"),
        ("one", None, "Timeout"),
        ("many", 49_999, "OOMKilled"),
        ("many", 1, "ExitCode"),
    ]
    assert (len(details.tasks), len(details.tasks[0]["message"])) == (MOST_FAILURES, LONGEST_MESSAGE)
    assert "and 50000 more" in details.message


def test_a_run_that_never_started_has_its_own_cause_and_no_tasks():
    record = RunRecord(1, "default", "run", "dag", RunType.MANUAL, 0, phase=Phase.FAILED, reason="InvalidParams")
    details = run_details(record, None)
    assert (details.reason, details.tasks) == ("InvalidParams", [])
