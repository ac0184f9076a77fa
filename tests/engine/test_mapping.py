"""Mapped tasks and groups."""

import json

import pytest

from dagwright.core.lookups import Pull
from tests.engine.world import Act, on_both_databases, python, task

OVER_LIST = {"n": "{{ ti.xcom_pull('list') }}"}


def joined(world, name):
    """Makes the task `join` return what it pulls."""

    async def pull(api):
        await api.push("pulled", await api.pull(Pull(name)))

    world.acts["join"] = Act(first=pull)
    return python("join", name, triggerRule="all_done")


@on_both_databases
@pytest.mark.parametrize("items", [[7], [1, 2, 3]])
def test_results_are_joined_as_a_list_in_order(world, items):
    world.acts.update(list=Act(returns=items), each=lambda run: Act(5 - run.index, returns=run.facts.item["n"] * 2))
    run = world.run(python("list"), python("each", "list", expand=OVER_LIST), joined(world, "each"))
    assert world.xcom(run, "join", "pulled") == [item * 2 for item in items]


def test_an_empty_list_skips_the_task(world):
    world.acts["list"] = Act(returns=[])
    run = world.run(python("list"), task("each", "list", expand=OVER_LIST), task("after", "each"))
    assert world.states(run) == {"list": "success", "each": "skipped", "after": "skipped"}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "got nothing"),
        ("[1]", "set `returns: json`"),
        (3, "got a number"),
        ([0] * 6, "6 items are over the limit of 5"),
    ],
)
def test_no_list_or_too_long_a_list_is_a_clear_failure(world, value, cause):
    world.limit(mappedInstances=5)
    world.acts["list"] = Act(returns=value)
    run = world.run(python("list"), task("each", "list", expand=OVER_LIST))
    assert cause in world.condition(run, "Stalled")["message"]


def test_fifty_thousand_items_run_with_a_small_status(world):
    run = world.run(
        task("each", empty=True, expand={"a": list(range(250)), "b": list(range(200))}), task("after", "each")
    )
    assert world.status(run)["counts"] == {"success": 50_001}
    assert len(json.dumps(world.status(run))) < 2000


def test_the_joined_list_leaves_out_failed_and_skipped_instances(world):
    world.acts["each"] = lambda run: Act(exit=[0, 1, 99, 0][run.index], returns=run.env["ITEM"])
    each = task("each", expand={"a": [1, 2], "b": ["x", "y"]}, env={"ITEM": "{{ item.a }}{{ item.b }}"})
    run = world.run(each, joined(world, "each"))
    assert world.xcom(run, "join", "pulled") == ["1x", "2y"]


def test_max_parallel_and_the_items_survive_a_restart(world):
    items = [{"n": n} for n in range(6)]
    run = world.begin(task("each", expandItems=items, maxParallel=2, env={"N": "{{ item.n }}"}))
    world.started("each", 3)
    world.restart(after=0.1)
    world.finish(run)
    assert (sorted(each.env["N"] for each in world.executions), world.most_at_once()) == (list("012345"), 2)


def test_each_item_goes_through_a_group_by_itself(world):
    world.acts["fetch"] = lambda run: Act([60, 1, 1][run.index], exit=int(run.index == 1), returns=f"of {run.index}")
    send = task("send", "fetch", group="g", env={"GOT": "{{ ti.xcom_pull('fetch') }}"})
    run = world.run(task("fetch", group="g"), send, groups=[{"name": "g", "expand": {"n": [0, 1, 2]}}])
    assert [each.env["GOT"] for each in world.ran("send")] == ["of 2", "of 0"]
    assert world.states(run)["send[1]"] == "upstream_failed"


def test_a_groups_max_parallel_counts_items_on_their_way(world):
    groups = [{"name": "g", "expand": {"n": [0, 1, 2]}, "maxParallel": 1}]
    world.run(task("a", group="g"), task("b", "a", group="g"), groups=groups)
    assert [f"{each.task}{each.index}" for each in world.executions] == ["a0", "b0", "a1", "b1", "a2", "b2"]


def test_a_short_circuit_in_a_group_skips_only_its_own_item(world):
    world.acts["gate"] = lambda run: Act(returns=run.index)
    tasks = python("gate", group="g", shortCircuit=True), task("b", "gate", group="g")
    run = world.run(*tasks, groups=[{"name": "g", "expand": {"n": [0, 1]}}])
    assert [world.states(run)[name] for name in ("b[0]", "b[1]")] == ["skipped", "success"]


def test_a_task_is_told_the_state_and_tries_of_instances_that_exist(world):
    async def ask(api):
        for index in (None, 0, 1, 2):
            found = await api.task_details("each", index)
            told.append(found and (found["state"], found["message"], await api.task_tries("each", index)))

    told = []
    world.acts.update(each=lambda started: Act(exit=started.index), after=Act(first=ask))
    world.run(task("each", expand={"n": [0, 1]}, retries=1), python("after", "each", triggerRule="all_done"))
    assert told == [("failed", "Exited with 1", 2), ("success", "", 1), ("failed", "Exited with 1", 2), None]


def test_a_large_mapped_task_waits_while_the_operator_has_its_fill_of_instances(world):
    world.limit(activeInstances=200)
    world.dag(task("each", pool="late", expand={"n": list(range(150))}))
    runs = [world.trigger() for _ in range(3)]
    world.wait(60)
    world.run(task("small", empty=True, expand={"n": [1, 2]}), name="small")

    assert [len(world.instances(run)) for run in runs] == [150, 150, 1]
    assert world.instances(runs[2])["each"].reason == "InstanceLimit"
    assert [event["reason"] for event in world.server.events].count("InstanceLimit") == 1
    world.edit(runs[0], cancel=True)
    world.wait(60)
    assert len(world.instances(runs[2])) == 150


def test_waiting_instances_hold_back_more_of_their_kind_and_no_work(world):
    world.limit(activeInstances=200)
    world.dag(task("each", wait={"duration": "10m"}, expand={"n": list(range(150))}))
    runs = [world.trigger() for _ in range(3)]
    world.wait(60)
    work = world.run(task("each", empty=True, expand={"n": list(range(80))}), name="work")

    assert [len(world.instances(run)) for run in (*runs, work)] == [150, 150, 1, 80]
    assert world.finish(*runs) == "Succeeded"


def test_instances_that_wait_for_a_mapped_task_do_not_hold_it_back(world):
    world.limit(activeInstances=10)
    gate = task("gate", wait={"duration": "{{ params.late }}"})
    world.dag(gate, task("each", "gate", dependsOnPast=True, expand={"n": list(range(5))}), params={"late": {}})
    delays = {"2026-03-01": "1m", "2026-03-02": "1s", "2026-03-03": "1s"}
    runs = [world.trigger(logicalDate=day, params={"late": late}) for day, late in delays.items()]
    assert world.finish(*runs) == "Succeeded"


def test_a_group_with_more_instances_than_the_operator_may_hold_fails(world):
    world.limit(activeInstances=5)
    run = world.run(task("a", group="g"), task("b", group="g"), groups=[{"name": "g", "expand": {"n": [1, 2, 3]}}])
    assert "6 instances, over the limit of 5" in world.condition(run, "Stalled")["message"]
