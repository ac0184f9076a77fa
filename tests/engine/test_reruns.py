"""A new run that is based on an earlier one."""

import pytest

from dagwright.store import deleting, tables
from tests.engine.world import Act, on_both_databases, task

GOT = {"GOT": "{{ ti.xcom_pull('a') }}", "N": "{{ params.n }}{{ params.m }}", "DAY": "{{ ds }}"}
CHAIN = task("a"), task("b", "a", env=GOT), task("c", "b"), task("beside")
PARAMS = {"n": {"default": 0}, "m": {"default": 0}}


def rerun(world, base, start, **spec):
    """Gives the new run, and what it has started."""
    before = len(world.executions)
    world.finish(run := world.trigger(basedOn={"run": base, "from": start}, **spec))
    return run, sorted(world.order()[before:])


@on_both_databases
def test_it_takes_over_results_dates_and_params_and_leaves_the_earlier_run_alone(world):
    world.acts["a"] = Act(returns="value")
    world.finish(base := world.trigger(world.dag(*CHAIN, params=PARAMS), params={"n": 1}, logicalDate="2026-01-05"))
    before = repr(world.instances(base))
    run, started = rerun(world, base, "b", params={"m": 2})
    assert (started, [world.ran("b")[1].env[name] for name in GOT]) == (["b", "c"], ["value", "12", "2026-01-05"])
    taken = world.instances(run)["a"]
    assert (taken.state, taken.reason, taken.message) == ("success", "Reused", f"From the run {base}")
    assert (repr(world.instances(base)), world.record(base).conf) == (before, {"n": 1})


def test_what_had_failed_and_what_is_new_runs_too(world):
    world.acts["beside"] = [Act(exit=1), Act()]
    base = world.run(*CHAIN, params=PARAMS)
    world.dag(*CHAIN, task("new", "a"), task("last", **{"finally": True}), params=PARAMS)
    assert rerun(world, base, "c")[1] == ["beside", "c", "last", "new"]


def test_mapped_tasks_keep_their_items_or_get_new_ones(world):
    world.acts["list"], world.acts["each"] = [Act(returns="[1, 2]"), Act(returns="[3]")], Act(returns="x")
    each = task("each", "list", expand={"n": "{{ ti.xcom_pull('list') }}"})
    join = task("join", "each", env={"ALL": "{{ ti.xcom_pull('each') | join }}"})
    base = world.run(task("list", returns="json"), each, join)
    assert rerun(world, base, "join")[1] == ["join"]
    assert rerun(world, base, "each")[1] == ["each", "each", "join"]
    assert rerun(world, base, "list")[1] == ["each", "join", "list"]
    assert [start.env["ALL"] for start in world.ran("join")] == ["xx", "xx", "xx", "x"]


def test_a_branch_that_was_not_taken_stays_skipped(world):
    world.acts["a"] = Act(returns="left")
    base = world.run(task("a", branch=True), task("left", "a"), task("right", "a"))
    assert rerun(world, base, ["left", "right"])[1] == ["left"]


def test_nothing_from_its_start_on_comes_from_the_cache(world):
    base = world.run(task("a", cache={"key": "k"}), task("b", "a", cache={"key": "k"}))
    assert rerun(world, base, "a")[1] == ["a", "b"]


def test_it_can_go_on_with_a_version_that_lacks_its_start(world):
    run, _ = rerun(world, world.run(task("a")), "a")
    world.dag(task("b", cache={}))
    world.wait(1)
    world.act(run, "clear", latestVersion=True)
    assert (world.finish(run), world.order()) == ("Succeeded", ["a", "a", "b"])


def test_an_approval_holds_only_for_the_params_that_it_was_granted_for(world):
    base = world.begin(task("ask", wait={"approval": {}}), task("deploy", "ask"), params=PARAMS)
    world.until(lambda: "AwaitingApproval" in str(world.status(base)))
    world.act(base, "approve", by="someone")
    world.finish(base)
    assert rerun(world, base, "deploy")[1] == ["deploy"]
    changed = world.trigger(basedOn={"run": base, "from": "deploy"}, params={"n": 5})
    world.wait(60)
    assert (world.instances(changed)["ask"].reason, len(world.ran("deploy"))) == ("AwaitingApproval", 2)


@pytest.mark.parametrize(
    ("base", "start", "more", "cause"),
    [
        ("nothing", "b", {}, 'no earlier run "nothing"'),
        ("base", "bb", {}, 'no task "bb"'),
        ("foreign", "b", {}, "is one of the Dag other"),
        ("running", "b", {}, "has not finished"),
        ("base", "b", {"logicalDate": "2026-01-01"}, "Leave out logicalDate"),
    ],
)
def test_one_that_cannot_be_done_says_why(world, base, start, more, cause):
    world.finish(world.trigger(world.dag(*CHAIN, params=PARAMS), name="base"))
    world.finish(world.trigger(world.dag(task("b"), name="other"), name="foreign"))
    world.trigger(name="running", suspend=True)
    world.wait(1)
    run, started = rerun(world, base, start, **more)
    assert (world.record(run).reason, started) == ("CannotRerun", [])
    assert cause in world.record(run).message


def test_it_is_refused_where_the_earlier_results_may_be_in_a_workspace(world):
    base = world.run(task("a"), task("b", "a"), workspace={"size": "1Gi"})
    assert "gets an empty workspace" in world.record(rerun(world, base, "b")[0]).message
    assert rerun(world, base, "a")[1] == ["a", "b"]


def test_it_has_its_own_copy_of_the_values(world):
    world.acts["a"] = Act(returns="value")
    run, _ = rerun(world, world.run(*CHAIN, params=PARAMS, retention={"history": "1m"}), "b")
    world.wait(2000)
    assert {row["run_id"] for row in world.storage.backup()[tables.values]} == {world.record(run).id}
    assert world.xcom(run, "a") == "value"


ASK, AMOUNT = task("ask", wait={"approval": {}}), {"amount": {"default": 1}}


@pytest.mark.parametrize("way", ["beside", "behind a reused task", "two reruns", "rerun and clear", "default"])
def test_no_way_leads_past_an_approval_with_other_params(world, way):
    pay = task("pay", "between", "build", env={"AMOUNT": "{{ params.amount }}"})
    tasks = ASK, task("between", "ask"), task("build"), pay, task("other")
    base = world.begin(*tasks, params=AMOUNT)
    world.until(lambda: "AwaitingApproval" in str(world.status(base)))
    world.act(base, "approve", by="someone")
    world.finish(base)
    start = {"beside": "build", "two reruns": "other", "rerun and clear": "other"}.get(way, "pay")
    if way == "default":
        world.dag(*tasks, params={"amount": {"default": 9}})
    run = world.trigger(basedOn={"run": base, "from": start}, params={} if way == "default" else {"amount": 9})
    if start == "other":
        assert world.finish(run) == "Succeeded"
    if way == "two reruns":
        run = world.trigger(basedOn={"run": run, "from": "pay"})
    elif way == "rerun and clear":
        assert "between would keep its old result" in world.act(run, "clear", "pay")["message"]
        world.act(run, "clear", "between", "pay")
    world.wait(60)
    assert [each.env["AMOUNT"] for each in world.ran("pay")] == ["1"]
    world.act(run, "approve", by="someone")
    assert (world.finish(run), [each.env["AMOUNT"] for each in world.ran("pay")]) == ("Succeeded", ["1", "9"])


def test_it_is_refused_once_the_xcoms_are_pruned_and_not_for_a_deleted_dagrun_alone(world):
    world.delete(base := world.run(task("a"), task("b", "a")))
    world.wait(10)
    assert rerun(world, base, "b")[1] == ["b"]
    deleting.delete_rows(world.storage.database, tables.values, [world.record(base).id])
    assert "no longer has its XComs" in world.record(rerun(world, base, "b")[0]).message


def test_a_reused_task_says_that_it_has_been_edited(world):
    base = world.run(task("a"), task("same"), task("b", "a"))
    world.dag(task("a", script="other"), task("same"), task("b", "a"))
    found = world.instances(rerun(world, base, "b")[0])
    assert ["has changed" in found[name].message for name in ("a", "same")] == [True, False]
