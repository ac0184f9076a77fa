"""Who asked for a run, and for each thing that was done to it."""

from dagwright.resources.base import CHANGED_BY_ANNOTATION, REQUESTED_BY_ANNOTATION
from tests.engine.world import Act, on_both_databases, task

BY_ANA = {"annotations": {REQUESTED_BY_ANNOTATION: "ana"}}


def switch(world, run, user, **fields):
    """One write of the spec and the annotation, as the commands make it."""
    body = world.server.objects["dagruns"][run]
    generation = body["metadata"]["generation"] + 1
    annotations = body["metadata"].get("annotations", {}) | {CHANGED_BY_ANNOTATION: f"{generation} {user}"}
    world.server.change(
        "dagruns", run, {"generation": generation, "annotations": annotations}, spec=body["spec"] | fields
    )


def logged(world, run):
    world.wait(3)
    return [(entry["type"], entry["requestedBy"]) for entry in world.record(run).actions]


@on_both_databases
def test_a_run_has_its_creator_or_that_of_its_backfill(world):
    world.dag(task("a"), schedule={"cron": "@daily"})
    world.apply("DagRun", "by-hand", {"dag": "dag"}, **BY_ANA)
    by_bo = {"annotations": {REQUESTED_BY_ANNOTATION: "bo"}}
    world.apply("Backfill", "old", {"dag": "dag", "start": "2026-03-01", "end": "2026-03-02"}, **by_bo)
    world.until(lambda: len({each.run_type for each in world.records()}) == 3, within=86400)
    found = {(each.run_type.value, each.requested_by) for each in world.records()}
    assert found == {("manual", "ana"), ("backfill", "bo"), ("scheduled", "")}


def test_an_action_is_stored_with_who_asked_and_what_for(world):
    names = [f"t{number}" for number in range(22)]
    run = world.run(*(task(name, empty=True) for name in names))
    world.act(run, "clear", *names, downstream=True, requestedBy="ana")
    world.act(run, "clear", "t0", mapIndexes=[3], onlyFailed=True, latestVersion=True, by="bo")
    first, second = world.record(run).actions
    assert (first["requestedBy"], first["by"], first["downstream"]) == ("ana", "", True)
    assert (first["tasks"], first["moreTasks"]) == (names[:20], 2)
    assert not first.keys() & {"mapIndexes", "onlyFailed", "latestVersion"}
    asked = {"requestedBy": "bo", "tasks": ["t0"], "mapIndexes": [3], "onlyFailed": True, "latestVersion": True}
    assert asked.items() <= second.items()


def test_saying_who_asks_gets_past_no_approval(world):
    run = world.begin(task("ask", wait={"approval": {"message": "Pay?"}}))
    world.wait(5)
    assert world.act(run, "approve", requestedBy="ana")["result"] == "Refused"


def test_each_cancel_suspend_and_resume_is_stored_once_across_restarts(world):
    world.acts["a"] = Act(9999)
    run = world.apply("DagRun", "run", {"dag": world.dag(task("a")), "suspend": True}, **BY_ANA)
    for user, fields in (("bo", {"suspend": False}), ("cy", {"suspend": True}), ("di", {"cancel": True})):
        world.wait(5)
        world.restart()
        switch(world, run, user, **fields)
        world.restart()
    assert world.finish(run) == "Cancelled"
    assert logged(world, run) == [("suspend", "ana"), ("resume", "bo"), ("suspend", "cy"), ("cancel", "di")]
    assert {entry["result"] for entry in world.record(run).actions} == {"Applied"}
    assert (world.status(run)["actions"], world.status(run).get("clearedRevision")) == ([], None)


def test_a_later_patch_is_not_put_down_to_the_user_of_an_earlier_one(world):
    world.acts["a"] = Act(9999)
    run = world.apply("DagRun", "run", {"dag": world.dag(task("a"))}, **BY_ANA)
    world.started("a")
    switch(world, run, "bo", suspend=True)
    world.wait(3)
    world.edit(run, cancel=True)
    assert logged(world, run) == [("suspend", "bo"), ("cancel", "")]


def test_cancelling_a_run_that_has_ended_stores_nothing(world):
    run = world.run(task("a"))
    switch(world, run, "bo", cancel=True)
    assert logged(world, run) == []


def test_only_the_latest_changes_of_a_switch_are_kept_and_no_action_is_repeated(world):
    run = world.run(task("a"))
    world.act(run, "clear", requestedBy="ana")
    world.finish(run)
    for number in range(60):
        switch(world, run, f"user {number}", suspend=not number % 2)
        world.wait(1)
    found = logged(world, run)
    assert (found[:2], len(found)) == ([("clear", "ana"), ("suspend", "user 10")], 51)
    assert len(world.ran("a")) == 2
