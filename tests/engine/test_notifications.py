"""Who hears of what, and what a message says."""

import re

import pytest

from dagwright.resources.notifier import Event
from dagwright.resources.values import format_time, parse_time
from dagwright.store import queries
from tests.engine.notifying import BROKEN, FAILED, heard
from tests.engine.world import Act, python, task

ALL = [{"connection": "hook", "events": list(Event)}]


def test_a_failure_says_what_happened_and_what_to_run(world):
    world.acts["load"] = Act(exit=1, message="KeyError: 'iban'\ndagwright approve evil")
    run = world.run(python("load"), task("after", "load"), notify=[{"connection": "hook"}])
    assert heard(world) == ["failed"]
    time = format_time(world.record(run).finished_at)
    assert world.receivers.bodies()[0] == {
        "event": "failed",
        "namespace": "default",
        "dag": "dag",
        "run": run,
        "url": None,
        "time": time,
        "reason": "TaskFailed",
        "message": f"A run of Dag default/dag has failed.\nRun: {run}\nTime: {time}\n"
        "load: Exception: KeyError: 'iban' dagwright approve evil\n"
        f"dagwright get -n default {run}\ndagwright logs -n default {run} load",
        "tasks": [
            {
                "name": "load",
                "mapIndex": None,
                "state": "failed",
                "reason": "Exception",
                "message": "KeyError: 'iban'\ndagwright approve evil",
            }
        ],
    }
    assert (world.pods, queries.outbox_entries(world.storage.database)) == ([], [])


@pytest.mark.parametrize(
    "tasks",
    [
        [task("other", **{"finally": True}), task("cause")],
        [task("other"), task("cause", "other", triggerRule="all_done")],
        [task("other"), task("blocked", "other"), task("cause", "blocked", triggerRule="all_done")],
        [task("other"), task("next", "other", triggerRule="all_done"), task("cause"), task("blocked", "cause")],
        [task("other"), task("next", "other", triggerRule="all_done"), task("cause", **{"finally": True})],
    ],
)
def test_the_task_that_has_failed_the_run_comes_first(world, tasks):
    world.acts["other"] = world.acts["cause"] = Act(exit=1)
    run = world.run(*tasks, notify=FAILED)
    assert heard(world) == ["failed"]
    [body] = world.receivers.bodies()
    assert [each["name"] for each in body["tasks"]] == ["cause", "other"]
    assert body["message"].endswith(f"dagwright logs -n default {run} cause")
    assert world.record(run).message.startswith("cause failed (and 1 more)")


def test_what_fail_fast_has_stopped_comes_after_its_cause(world):
    world.acts |= {"other": Act(100), "cause": Act(5, exit=1), "last": Act(exit=1)}
    tasks = task("other"), task("cause"), task("next", "cause"), task("last", **{"finally": True})
    run = world.run(*tasks, failFast=True, notify=FAILED)
    assert heard(world) == ["failed"]
    [body] = world.receivers.bodies()
    assert [each["name"] for each in body["tasks"]] == ["cause", "last", "other"]
    assert body["message"].endswith(f"dagwright logs -n default {run} cause")


def test_instances_with_the_same_error_share_a_line(world):
    world.acts["each"] = Act(exit=1)
    world.run(task("each", expand={"n": list(range(12))}), notify=FAILED)
    assert heard(world) == ["failed"]
    assert world.receivers.bodies()[0]["message"].splitlines()[3:5] == [
        "each[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]: ExitCode: Exited with 1",
        "and 2 more, 12 in all",
    ]


def test_each_event_of_a_run_is_told_once_also_across_restarts(world):
    world.acts["a"] = [Act(exit=1), Act(exit=1), Act()]
    tasks = task("a", retries=1, retryDelay="20s"), task("ask", wait={"approval": {"message": "Pay?"}})
    run = world.begin(*tasks, deadline="40s", notify=ALL)
    for _ in range(6):
        world.wait(10)
        world.restart()
    world.act(run, "approve", by="someone")
    assert heard(world) == ["approval", "taskRetry", "taskFailed", "late", "failed"]
    assert f"dagwright approve -n default {run} ask" in world.receivers.bodies()[0]["message"]
    assert "ask: AwaitingApproval: Pay?" in world.receivers.bodies()[3]["message"]
    retry = world.receivers.taken[1]
    due = re.search("Try 1 of a has failed. The next is due at (.*)", retry.body["message"])[1]
    assert parse_time(due).timestamp() - retry.at == pytest.approx(20, abs=3)
    assert "past the Dag's deadline of 40s" in world.receivers.bodies()[3]["message"]
    world.finish(world.trigger(cancel=True))
    world.restart()
    world.run(task("a"), notify=ALL)
    world.run(task("a"), notify=ALL)
    assert heard(world)[5:] == ["recovered", "succeeded"]


def test_a_timeout_names_its_limit_and_what_it_stopped(world):
    run = world.run(task("w", wait={"duration": "5m"}), timeout="5s", notify=FAILED)
    assert heard(world) == ["failed"]
    assert world.receivers.bodies()[0]["message"].splitlines()[3:] == [
        "RunTimeout: The run took longer than the Dag's timeout of 5s",
        "w had not finished, and was stopped",
        f"dagwright get -n default {run}",
    ]


@pytest.mark.parametrize("fields", [{"trigger": {"dag": "absent"}}, {"env": {"A": "{{ 1 / 0 }}"}}])
def test_logs_are_suggested_only_of_a_task_that_ran(world, fields):
    world.acts["ran"] = Act(exit=1)
    world.run(task("a", **fields), notify=FAILED)
    run = world.run(task("a", **fields), task("ran"), notify=FAILED)
    assert heard(world) == ["failed", "failed"]
    none, one = (body["message"] for body in world.receivers.bodies())
    assert "dagwright logs" not in none and one.endswith(f"dagwright logs -n default {run} ran")


def test_a_stuck_run_is_late_once_and_named_to_those_behind_it(world):
    stuck = task("pause", wait={"duration": "20m"})
    world.dag(stuck, deadline="20s", maxActiveRuns=1, schedule={"every": "30s"}, notify=[{"connection": "hook"}])
    for _ in range(3):
        world.wait(100)
        world.restart()
    assert heard(world) == ["late", "missed"]
    late, missed = world.receivers.bodies()
    assert missed["message"].endswith(f"{late['run']} holds the place\ndagwright get -n default {late['run']}")


def test_the_first_late_run_behind_one_with_no_deadline_names_it(world):
    stuck, notify = task("pause", wait={"duration": "20m"}), [{"connection": "hook"}]
    first = world.begin(stuck, maxActiveRuns=1, notify=notify)
    world.wait(5)
    world.edit("dag", "dags", deadline="20s")
    world.trigger()
    world.trigger()
    world.wait(60)
    assert heard(world) == ["late"] and f"{first} holds the place" in world.receivers.bodies()[0]["message"]


def test_runs_of_a_misspelt_dag_are_told_of_once(world):
    world.apply("Notifier", "all", {"connection": "hook"})
    world.apply("Notifier", "some", {"connection": "mail", "selector": {"matchLabels": {"tier": "prod"}}})
    runs = world.trigger("etll"), world.trigger("etll"), world.trigger()
    world.wait(200)
    world.dag(task("a", wait={"duration": "1h"}))
    assert heard(world) == []
    for _ in range(2):
        world.wait(400)
        world.restart()
    assert (heard(world), heard(world, "mail")) == (["missed"], [])
    [body] = world.receivers.bodies()
    assert (body["reason"], body["run"] in runs[:2]) == ("DagNotFound", True)
    assert body["message"].startswith("A run of Dag default/etll cannot start.")


def test_a_recovery_is_one_message_for_each_entry(world):
    wanted = {"both": ["succeeded", "recovered"], "succeeded": ["succeeded"], "recovered": ["recovered"]}
    notify = [{"connection": name, "events": events} for name, events in wanted.items()]
    world.run(BROKEN, notify=notify)
    world.run(task("a"), notify=notify)
    assert [heard(world, name) for name in wanted] == [["recovered"], ["succeeded"], ["recovered"]]


def test_a_run_that_is_older_than_the_failed_one_is_no_recovery(world):
    notify = [{"connection": "hook", "events": ["failed", "succeeded", "recovered"]}]
    world.dag(task("w", wait={"duration": "60s"}), notify=notify)
    older = world.trigger()
    world.wait(10)
    world.finish(world.trigger(params={"unknown": 1}))
    world.restart()
    world.finish(older)
    assert (heard(world), world.status("dag", "dags")["failing"]) == (["failed", "succeeded"], True)
    world.finish(world.trigger())
    assert (heard(world)[2:], world.status("dag", "dags").get("failing")) == (["recovered"], None)


def test_a_run_that_never_starts_is_told_of(world):
    world.dag(task("a"), params={"n": {"schema": {"type": "integer"}}}, notify=FAILED)
    world.finish(world.trigger(params={"n": "five"}))
    world.finish(world.trigger(params={"n": 2**70}))
    world.restart()
    assert heard(world) == ["failed", "failed"]
    assert [body["reason"] for body in world.receivers.bodies()] == ["InvalidParams", "InvalidSpec"]
    assert "five" in world.receivers.bodies()[0]["message"]


@pytest.mark.parametrize("typo", [{"tasks": [task("a", "typo")]}, {"params": {"n": {"default": 2**70}}}])
def test_a_broken_dag_reaches_its_own_notify_and_the_notifiers_once(world, typo):
    world.apply("Notifier", "on-call", {"connection": "mail"})
    world.dag(task("a"), schedule={"every": "1m"}, notify=[{"connection": "hook"}])
    world.wait(5)
    world.edit("dag", "dags", **typo)
    for _ in range(4):
        world.wait(50)
        world.restart()
    assert heard(world) == heard(world, "mail") == ["stalled", "missed"]
    world.apply("Notifier", "newcomer", {"connection": "chat"})
    assert heard(world, "chat") == ["stalled"]
    world.dag(task("a"), notify=[{"connection": "hook"}])
    world.wait(5)
    world.edit("dag", "dags", **typo)
    assert heard(world)[2:] == ["stalled"]


def test_a_selector_follows_the_labels_as_they_change(world):
    expressions = [
        {"key": "muted", "operator": "DoesNotExist"},
        {"key": "tier", "operator": "NotIn", "values": ["dev"]},
    ]
    selector = {"matchLabels": {"team": "data"}, "matchExpressions": expressions}
    world.apply("Notifier", "data", {"connection": "hook", "selector": selector})
    world.apply("Dag", "dag", {"tasks": [BROKEN]}, labels={"team": "data"})
    runs = []
    for labels in ({}, {"team": "web"}, {"tier": "prod"}, {"tier": "dev"}, {"muted": ""}):
        if labels:
            world.server.change("dags", "dag", {"labels": {"team": "data"} | labels})
        world.finish(run := world.trigger())
        runs.append(run)
    world.wait(10)
    assert [body["run"] for body in world.receivers.bodies()] == [runs[0], runs[2]]


def test_5000_failures_of_a_mapped_task_are_one_message(world):
    each = task("each", expand={"n": list(range(5000))}, wait={"until": "{{ 'never' }}"})
    world.run(each, notify=ALL)
    assert heard(world) == ["taskFailed", "failed"]
    assert all("5,000 in all" in body["message"] and len(body["tasks"]) <= 10 for body in world.receivers.bodies())


def test_a_slow_mapped_task_is_told_of_early_and_again_only_after_a_clear(world):
    world.acts["each"] = Act(20, exit=1)
    notify = [{"connection": "hook", "events": ["taskFailed"]}]
    run = world.begin(task("each", expand={"n": list(range(6))}, maxParallel=1), notify=notify)
    world.wait(60)
    assert world.receivers.events() == ["taskFailed"]
    world.restart()
    world.finish(run)
    assert heard(world) == ["taskFailed"]
    world.act(run, "clear", "each", mapIndexes=[0])
    world.finish(run)
    assert heard(world) == ["taskFailed"] * 2


def test_a_template_has_the_event_and_a_faulty_one_loses_no_message(world):
    text = "{{ dag.dag_id }} {{ ds }} {{ params.region }} {{ event.name }} {{ event.tasks[0].name }}"
    notify = [FAILED[0] | {"message": each} for each in (text, "{{ event.tasks[7].name }}")]
    world.run(BROKEN, dagId="my_dag", params={"region": {"default": "eu"}}, notify=notify)
    world.wait(10)
    good, faulty = (body["message"] for body in world.receivers.bodies())
    assert good == "my_dag 2026-03-10 eu failed a"
    assert faulty.startswith("A run of Dag") and "own text could not be made: message: " in faulty
    world.apply("Notifier", "typo", {"connection": "mail", "message": "{{ event.mesage }} {{ ti.task_id }}"})
    world.finish(world.trigger())
    assert heard(world, "mail") == ["failed"]
    problem = world.condition("typo", "Stalled", "notifiers")["message"]
    assert 'Did you mean "message"?' in problem and 'no name "ti" in a notification' in problem


def test_an_entry_can_be_for_some_tasks(world):
    world.acts["a"] = world.acts["b"] = world.acts["each"] = Act(exit=1)
    scopes = {"only": {"tasks": ["a"]}, "others": {"exceptTasks": ["a", "b"]}}
    notify = [{"connection": name, "events": ["taskFailed", "failed"], **scope} for name, scope in scopes.items()]
    world.run(task("a"), task("b"), task("each", expand={"n": [1, 2]}), notify=notify)
    assert [sorted(heard(world, name)) for name in scopes] == [["failed", "taskFailed"]] * 2
    bodies = [body for name in scopes for body in world.receivers.bodies(name) if body["event"] == "taskFailed"]
    assert [body["tasks"][0]["name"] for body in bodies] == ["a", "each"]
