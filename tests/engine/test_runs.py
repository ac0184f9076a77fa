"""Starting, pausing and stopping runs, and what becomes of them when their Dag changes."""

import pytest

from tests.engine.world import Act, on_both_databases, task

CLEANED_UP = (
    task("setup"),
    task("work", "setup"),
    task("next", "work"),
    task("down", teardownFor=["setup"]),
    task("alert", **{"finally": True}),
)


def test_a_run_waits_for_its_dag_and_finds_it_by_id(world):
    run = world.trigger("my_dag")
    world.wait(5)
    assert world.condition(run, "Ready")["reason"] == "DagNotFound"
    world.dag(task("a"), name="my-dag", dagId="my_dag")
    assert world.finish(run) == "Succeeded"
    assert world.ran("a")[0].dag == "my_dag"


@on_both_databases
@pytest.mark.parametrize(("timeout", "phase"), [({}, "Cancelled"), ({"timeout": "1m"}, "Failed")])
def test_a_cancel_or_a_timeout_stops_the_work_and_cleans_up(world, timeout, phase):
    world.acts["work"] = Act(9999)
    run = world.begin(*CLEANED_UP, **timeout)
    world.started("work")
    world.edit(run, cancel=not timeout)
    assert world.finish(run) == phase
    assert world.order() == ["setup", "work", "down", "alert"]
    assert [world.states(run)[name] for name in ("work", "next")] == ["cancelled"] * 2


@pytest.mark.parametrize("is_down", [False, True])
def test_deleting_a_dagrun_stops_its_pods_and_keeps_its_history(world, is_down):
    world.acts["work"] = Act(9999)
    run = world.begin(*CLEANED_UP)
    world.started("work")
    if is_down:
        world.stop()
    world.delete(run)
    world.start(after=5)
    world.wait(10)
    assert (world.order(), world.pods) == (["setup", "work"], [])
    assert (world.record(run).phase, world.states(run)["setup"]) == ("Cancelled", "success")


def test_a_suspended_run_starts_nothing_also_after_a_restart(world):
    world.acts["a"] = Act(10)
    run = world.begin(task("a"), task("b", "a"))
    world.started("a")
    world.edit(run, suspend=True)
    world.wait(30)
    world.restart()
    world.wait(30)
    assert world.states(run) == {"a": "success", "b": "queued"}
    assert world.status(run)["tasks"][0]["reason"] == "Suspended"
    world.edit(run, suspend=False)
    assert world.finish(run) == "Succeeded"


def test_runs_past_max_active_runs_start_in_order_also_after_a_restart(world):
    world.acts["a"] = Act(10)
    world.dag(task("a"), maxActiveRuns=1)
    for name in "dcba":
        world.trigger(name=name)
        world.wait(1)
    assert world.condition("a", "Ready")["reason"] == "MaxActiveRuns"
    world.restart()
    world.finish(*"dcba")
    assert ([each.run for each in world.executions], world.most_at_once()) == (list("dcba"), 1)


@pytest.mark.parametrize("change", ["edited", "broken", "deleted"])
def test_a_run_keeps_its_version_when_the_dag_changes(world, change):
    world.acts["a"] = Act(10)
    run = world.begin(task("a"), task("b", "a"))
    world.started("a")
    if change == "deleted":
        world.delete("dag", "dags")
    else:
        world.dag(task("other", *(["missing"] if change == "broken" else [])))
    world.restart()
    assert world.finish(run) == "Succeeded"
    world.wait(1)
    assert (world.order(), world.pods) == (["a", "b"], [])


def test_breaking_a_dag_starts_none_of_its_queued_runs(world):
    world.acts["a"] = Act(60)
    retried = world.run(task("a"), maxActiveRuns=1)
    running, queued = world.trigger(), world.trigger()
    world.started("a", 2)
    world.act(retried, "clear")
    world.dag(task("a", "missing"))
    world.finish(retried, running)
    assert world.condition(queued, "Stalled")["reason"] == "DagInvalid"


def test_params_are_merged_and_typed(world):
    params = {"big": {"schema": {"type": "integer"}}, "kept": {"default": "dag"}, "own": {"default": "dag"}}
    world.dag(task("a", params={"own": "task"}), params=params)
    world.finish(world.trigger(params={"big": str(2**63 + 1)}))
    assert world.ran("a")[0].env["DAG_PARAMS"] == f'{{"kept": "dag", "own": "task", "big": {2**63 + 1}}}'


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "params.word: the Dag requires this param"),
        ({"params": {"word": "aa", "wrod": 1}}, 'Did you mean "word"?'),
        ({"params": {"word": "b"}}, "does not match"),
        ({"params": {"word": "a" * 60 + "!"}}, "Simplify a pattern"),
        ({"params": {"word": "a"}, "logicalDate": "0001-01-01"}, "logicalDate: '0001-01-01' is not a time"),
    ],
)
def test_bad_input_fails_its_run_alone_with_the_cause(world, spec, cause):
    world.dag(task("a"), params={"word": {"schema": {"pattern": "^(a+)+$"}}}, timeZone="Asia/Tokyo")
    bad, good = world.trigger(**spec), world.trigger(params={"word": "a"})
    assert (world.finish(bad), world.finish(good)) == ("Failed", "Succeeded")
    assert cause in world.condition(bad, "Stalled")["message"]


def test_a_default_that_stalls_its_pattern_stalls_only_its_dag(world):
    world.dag(task("a"), params={"word": {"default": "a" * 60 + "!", "schema": {"pattern": "^(a+)+$"}}})
    assert "Simplify a pattern" in world.until(lambda: world.condition("dag", "Stalled", "dags"))["message"]


def test_a_copy_of_a_scheduled_dagrun_under_another_name_is_a_new_run(world):
    world.dag(task("a"), schedule={"once": True})
    world.finish(world.started("a").run)
    (original,) = world.server.all("dagruns")
    copy = world.apply("DagRun", "copy", original["spec"], annotations=original["metadata"]["annotations"])
    assert world.finish(copy) == "Succeeded"


def test_a_late_run_is_marked_and_goes_on(world):
    world.acts["a"] = Act(120)
    run = world.begin(task("a"), deadline="1m")
    world.wait(55)
    assert not world.condition(run, "Late")
    world.restart()
    assert world.finish(run) == "Succeeded"
    assert world.condition(run, "Late")["status"] == "True"
    assert [event["reason"] for event in world.server.events] == ["DeadlineMissed", "Succeeded"]


def test_a_condition_that_held_by_default_gets_the_time_at_which_the_run_was_seen(world):
    run = world.trigger("absent")
    world.wait(5)
    assert not world.condition(run, "Reconciling")["lastTransitionTime"].startswith("1970")


@pytest.mark.parametrize(
    ("form", "good", "bad"),
    [("date", "2026-03-01", "2026-02-30"), ("date-time", "2026-03-01T08:00:00Z", "soon"), ("time", "08:00:00Z", "8")],
)
def test_a_params_format_is_checked(world, form, good, bad):
    world.dag(task("a"), params={"at": {"schema": {"type": "string", "format": form}}})
    phases = [world.finish(world.trigger(params={"at": value})) for value in (good, bad)]
    assert (phases, world.order()) == (["Succeeded", "Failed"], ["a"])


def test_a_suspended_run_completes_no_empty_task_and_updates_no_asset(world):
    world.acts["a"] = Act(10)
    world.dag(task("use", empty=True), name="consumer", schedule={"assets": {"any": ["x"]}})
    run = world.begin(task("a"), task("done", "a", empty=True, outlets=["x"]))
    world.started("a")
    world.edit(run, suspend=True)
    world.wait(60)
    assert (world.states(run), world.records("consumer")) == ({"a": "success", "done": "queued"}, [])
    world.edit(run, suspend=False)
    assert world.finish(run) == "Succeeded"
    world.until(lambda: world.records("consumer"))
