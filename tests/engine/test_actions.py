"""Clearing, marking and approving."""

import asyncio

import pytest

from tests.engine.acting import RETRY, then_runs
from tests.engine.world import Act, on_both_databases, python, task

CHAIN = task("a"), task("b", "a"), task("c", "b")
GUARDED = task("ask", wait={"approval": {"message": "Ship it?"}}), task("deploy", "ask")


@on_both_databases
@pytest.mark.parametrize(("downstream", "again"), [(False, ["b"]), (True, ["b", "c"])])
def test_clear_runs_tasks_again_once(world, downstream, again):
    run = world.run(*CHAIN)
    assert then_runs(world, run, "clear", "b", downstream=downstream) == again
    world.restart()
    world.wait(60)
    assert [each.try_number for each in world.ran("b")] == [1, 2]


def test_the_actions_of_one_change_come_before_any_task_that_they_free(world):
    run = world.begin(GUARDED[0], task("note", "ask", empty=True))
    world.wait(10)
    approval = {"id": "first", "type": "approve", "by": "me"}
    world.edit(run, actions=[approval, {"id": "last", "type": "markFailed", "tasks": ["note"]}])
    assert world.finish(run) == "Failed"
    assert world.instances(run)["note"].tries == 0


@on_both_databases
def test_retrying_a_cancelled_run_runs_its_cancelled_tasks(world):
    world.acts["b"] = [Act(9999), Act()]
    run = world.begin(*CHAIN)
    world.started("b")
    world.edit(run, cancel=True)
    assert world.finish(run) == "Cancelled"
    assert then_runs(world, run, "clear", **RETRY) == ["b", "c"]
    assert world.status(run)["phase"] == "Succeeded"


def test_marking_every_cancelled_task_gives_the_run_their_result(world):
    world.acts["b"] = Act(9999)
    run = world.begin(*CHAIN)
    world.started("b")
    world.edit(run, cancel=True)
    world.finish(run)
    world.ask(run, "markSuccess", "b")
    assert then_runs(world, run, "markSuccess", "c") == []
    assert world.status(run)["phase"] == "Succeeded"


def test_one_change_can_end_a_run_and_take_it_up_again(world):
    run = world.begin(task("ask", wait={"approval": {}}), task("a"))
    world.wait(10)
    world.stop()
    world.edit(run, cancel=True)
    world.ask(run, "clear", "a")
    world.acts["a"] = Act(9999)
    world.start()
    world.started("a", 2)
    world.edit(run, cancel=False)
    world.wait(1)
    world.edit(run, cancel=True)
    assert world.finish(run, within=10) == "Cancelled"
    world.wait(1)
    assert (world.pods, world.operator.engine.capacity.pods.used) == ([], 0)


def test_a_cancel_that_comes_with_a_retry_stops_it(world):
    world.acts["b"] = Act(exit=1)
    run = world.run(*CHAIN)
    world.stop()
    world.ask(run, "clear", **RETRY)
    world.edit(run, cancel=True)
    world.start()
    world.wait(60)
    assert (world.status(run)["phase"], world.order()) == ("Cancelled", ["a", "b"])


def test_a_group_without_items_is_marked_only_as_a_whole(world):
    tasks = task("pause", wait={"duration": "1h"}), task("check", "pause", group="g"), task("load", "check", group="g")
    run = world.begin(*tasks, groups=[{"name": "g", "expand": {"n": [1, 2]}}])
    world.wait(10)
    assert 'also mark load, which has not run. Name its group "g"' in world.act(run, "markSuccess", "check")["message"]
    assert world.act(run, "markSuccess", "g")["message"] == "Marked 2 tasks as success"


def test_clearing_a_running_task_waits_for_its_pod_to_end(world):
    world.acts["a"] = [Act(9999), Act()]
    run = world.begin(task("a"))
    world.started("a")
    assert then_runs(world, run, "clear", "a") == ["a"]
    assert (world.most_at_once(), world.status(run)["phase"]) == (1, "Succeeded")


def test_clearing_one_instance_leaves_the_others(world):
    run = world.run(task("a", group="g"), task("b", "a", group="g"), groups=[{"name": "g", "expand": {"n": [0, 1]}}])
    assert then_runs(world, run, "clear", "a", mapIndexes=[1], downstream=True) == ["a", "b"]
    assert [each.index for each in world.executions[4:]] == [1, 1]


@on_both_databases
def test_clearing_the_source_of_a_list_maps_anew(world):
    world.acts.update(list=[Act(returns=[1, 2, 3]), Act(returns=[4])], each=Act(returns="done"))
    run = world.run(python("list"), task("each", "list", expand={"n": "{{ ti.xcom_pull('list') }}"}))
    assert then_runs(world, run, "clear", "list", downstream=True) == ["list", "each"]
    assert (list(world.states(run)), world.xcom(run, "each", index=2)) == (["each[0]", "list"], None)


def test_latest_version_goes_on_with_the_dag_as_it_is_now(world):
    world.acts["b"] = Act(exit=1)
    run = world.run(task("a"), task("b", "a", expand={"n": [1, 2]}), task("dropped", "b"))
    world.acts["b"] = Act()
    world.dag(task("a"), task("b", "a", expand={"n": [3]}), task("added", "b"))
    world.wait(1)
    assert then_runs(world, run, "clear", latestVersion=True, **RETRY) == ["b", "added"]
    assert world.states(run) == {"a": "success", "b[0]": "success", "added": "success"}


def test_marking_a_failure_as_a_success_releases_what_follows(world):
    world.acts["b"] = Act(exit=1)
    run = world.run(*CHAIN)
    assert then_runs(world, run, "markSuccess", "b") == ["c"]
    assert world.status(run)["phase"] == "Succeeded"


def test_marking_a_running_task_as_failed_stops_it_for_good(world):
    world.acts["a"] = Act(9999)
    run = world.begin(*CHAIN, defaults={"retries": 3})
    world.started("a")
    assert then_runs(world, run, "markFailed", "a") == []
    world.wait(60)
    assert (world.pods, world.states(run)) == ([], {"a": "failed", "b": "upstream_failed", "c": "upstream_failed"})


@on_both_databases
def test_an_approval_survives_a_restart_and_records_who_gave_it(world):
    run = world.begin(*GUARDED)
    world.wait(5)
    world.restart()
    assert world.status(run)["tasks"][0]["message"] == "Ship it?"
    assert then_runs(world, run, "approve", by="approver", note="Fine") == ["deploy"]
    assert (world.xcom(run, "ask"), world.instances(run)["ask"].message) == ("Fine", "Approved by approver: Fine")


@pytest.mark.parametrize(("on_reject", "state"), [("fail", "failed"), ("skip", "skipped")])
def test_a_rejection_is_not_retried(world, on_reject, state):
    run = world.begin(task("ask", wait={"approval": {"onReject": on_reject}}, retries=3), task("deploy", "ask"))
    world.wait(5)
    assert then_runs(world, run, "reject", by="approver") == []
    assert world.states(run)["ask"] == state


@pytest.mark.parametrize(
    "action", [("approve",), ("markSuccess", "ask"), ("markFailed", "ask"), ("markSuccess", "deploy")]
)
def test_nothing_gets_past_an_approval_without_a_name(world, action):
    run = world.begin(*GUARDED)
    world.wait(5)
    assert "RBAC verb approve" in world.act(run, *action)["message"]
    assert world.states(run) == {"ask": "waiting", "deploy": "pending"}


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        (("clear", "aa"), {}, 'no task "aa". Did you mean "a"?'),
        (("clear",), {"latestVersion": True}, "Only a finished run"),
        (("clear",), {"onlyFailed": True}, "No task of the run matches"),
        (("markSuccess",), {}, "Name the tasks"),
        (("approve",), {"by": "approver"}, "No such task is waiting"),
    ],
)
def test_a_refused_action_says_why_and_changes_nothing(world, action, fields, cause):
    world.acts["a"] = Act(30)
    run = world.begin(*CHAIN)
    world.started("a")
    answer = world.act(run, *action, **fields)
    assert (answer["result"], cause in answer["message"]) == ("Refused", True)
    assert (world.finish(run), world.order()) == ("Succeeded", ["a", "b", "c"])


@pytest.mark.parametrize(
    ("script", "latest", "warns"), [("work", False, False), ("new", False, True), ("new", True, False)]
)
def test_a_clear_says_so_when_it_goes_on_with_an_older_version(world, script, latest, warns):
    run = world.run(task("a"))
    world.dag(task("a", script=script))
    world.wait(1)
    assert ("has changed since" in world.act(run, "clear", latestVersion=latest)["message"]) is warns


def test_cancelling_many_triggered_runs_starts_none_of_those_that_were_queued(world):
    world.dag(task("hold", wait={"approval": {}}), name="gated", maxActiveRuns=1)
    gated = world.begin(task("go", trigger={"dag": "gated", "wait": True}, expand={"n": list(range(5))}), name="parent")
    world.wait(10)
    world.edit(gated, cancel=True)
    world.wait(10)

    assert [record.phase for record in world.records("gated")] == ["Cancelled"] * 5
    assert sum(record.started_at is not None for record in world.records("gated")) == 1


def test_between_the_actions_on_a_large_run_others_move_and_it_does_not(world, monkeypatch):
    async def slowly(function, *arguments):
        await asyncio.sleep(0.1)
        return function(*arguments)

    wide = task("wide", empty=True, expand={"n": list(range(2000))})
    run = world.begin(task("gate", wait={"approval": {}}), task("a", "gate"), wide)
    world.wait(10)
    monkeypatch.setattr(world.operator.background, "in_thread", slowly)
    marks = [{"id": f"m{n}", "type": "markSuccess", "tasks": ["gate"], "by": "me"} for n in range(30)]
    world.edit(run, actions=[*marks, {"id": "last", "type": "markFailed", "tasks": ["a"]}])
    world.dag(task("quick", empty=True), name="other")
    other = world.trigger("other")
    world.wait(1.5)

    assert world.is_finished(other)
    assert 0 < len(world.record(run).actions) < 31
    assert world.status(run)["observedGeneration"] == 1
    assert world.finish(run) == "Failed"
    assert world.instances(run)["a"].tries == 0
