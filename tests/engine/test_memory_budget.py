"""The runs in memory stay within `limits.activeInstances`, and never wait for each other for good."""

import sys

from dagwright.core.footprints import Footprint
from dagwright.core.records import DagRecord, RunRecord, RunType
from dagwright.engine.memory_budget import MemoryBudget
from dagwright.engine.state import DagState, Run
from tests.engine.world import Act, task


def empties(count, *after):
    return [task(f"e{n}", *after, empty=True) for n in range(count)]


def mapped(name, *after, count):
    return task(name, *after, empty=True, expand={"n": list(range(count))})


def pause(*after):
    return task("pause", *after, wait={"duration": "10s"})


def call(dag):
    return task("call", "pause", trigger={"dag": dag, "wait": True})


def group(steps, items):
    tasks = [task(f"s{n}", *([f"s{n - 1}"] if n else []), group="g", pool="late") for n in range(steps)]
    return tasks, [{"name": "g", "expand": {"n": list(range(items))}}]


def test_pending_instances_count_against_the_limit_also_after_a_restart(world):
    world.limit(activeInstances=1000)
    tasks, groups = group(20, 50)
    world.dag(*tasks, groups=groups, maxActiveRuns=19)
    runs = [world.trigger() for _ in range(5)]
    world.wait(30)
    world.restart()
    world.wait(30)
    assert [len(world.instances(run)) for run in runs] == [1000, 20, 20, 20, 20]
    assert [world.condition(run, "Reconciling")["reason"] for run in runs[:2]] == ["Running", "InstanceLimit"]
    assert world.finish(world.run(task("a", expand={"n": [1, 2]}), name="small"), within=30) == "Succeeded"


def test_runs_that_each_need_more_memory_than_is_left_finish_one_after_another(world):
    world.limit(activeInstances=300)
    first, second = (task(name, *after, empty=True, expand={"n": list(range(290))}) for name, *after in ("a", "bw"))
    world.dag(first, task("w", "a", wait={"duration": "20s"}), second)
    runs = [world.trigger() for _ in range(4)]
    assert [world.finish(run) for run in runs] == ["Succeeded"] * 4


def test_a_run_that_would_not_fit_even_alone_fails(world):
    world.limit(activeInstances=300)
    run = world.run(
        *(task(name, *after, empty=True, expand={"n": list(range(290))}) for name, *after in ("a", "ba", "cb"))
    )
    assert "over 750 instances, which is 2.5 times limits.activeInstances" in world.condition(run, "Stalled")["message"]


def test_runs_wait_to_start_and_are_not_taken_up_again_while_memory_is_short(world):
    world.limit(activeInstances=100)
    world.dag(task("gate", wait={"approval": {}}), *(task(f"t{n}", empty=True) for n in range(24)))
    done = world.trigger()
    world.wait(5)
    world.act(done, "reject", by="me")
    runs = [world.trigger() for _ in range(4)]
    world.wait(10)
    assert [world.record(run).reason for run in runs] == ["", "", "InstanceLimit", "InstanceLimit"]
    assert "cannot be taken up now" in world.act(done, "clear")["message"]
    world.act(runs[0], "approve", by="me")
    world.wait(10)
    assert world.record(runs[2]).phase == "Running"


def test_waiting_parents_leave_room_for_their_children_to_start(world):
    world.limit(activeInstances=1000)
    world.dag(*empties(100), name="child")
    world.dag(*empties(100), pause(), call("child"))
    runs = [world.trigger() for _ in range(8)]
    assert [world.finish(run) for run in runs] == ["Succeeded"] * 8


def test_waiting_parents_leave_room_for_their_children_to_expand(world):
    world.limit(activeInstances=1000)
    world.dag(mapped("work", count=900), name="child")
    runs = [world.begin(mapped("a", count=900), pause("a"), call("child"), name=name) for name in ("one", "two")]
    assert [world.finish(run) for run in runs] == ["Succeeded"] * 2


def test_a_child_that_can_never_get_room_fails_and_names_the_limit(world):
    world.limit(activeInstances=1000)
    large = mapped("a", count=990), mapped("b", "a", count=990)
    world.dag(*large, name="child")
    parent = world.run(*large, pause("b"), call("child"))
    assert world.status(parent)["phase"] == "Failed"
    assert "limits.activeInstances (1,000) gives them, and all wait" in world.records("child")[0].message


def test_a_run_waits_for_as_long_as_another_that_can_go_on_holds_the_memory(world):
    world.limit(activeInstances=1000)
    large = mapped("a", count=990), mapped("b", "a", count=990)
    first = world.begin(*large, task("gate", "b", wait={"duration": "1h"}), name="first")
    world.wait(10)
    assert world.status(world.run(*large))["phase"] == "Succeeded"
    assert world.is_finished(first)


def test_cleared_runs_overtake_a_new_one_that_lacks_the_memory_that_they_hold(world):
    world.limit(activeInstances=1000)
    world.acts["a"] = lambda execution: Act(100 if execution.run == "slow" else 1)
    world.dag(task("a"), *empties(100), maxActiveRuns=1)
    world.finish(*(old := [world.trigger() for _ in range(8)]))
    for name in ("slow", "new"):
        world.trigger(name=name)
        world.wait(5)
    assert "Applied" in [world.act(run, "clear", "a")["result"] for run in old]
    assert world.finish("new") == "Succeeded"


def test_the_run_that_others_depend_on_can_be_marked_while_they_hold_the_memory(world):
    world.limit(activeInstances=1000)
    world.acts["a"] = [Act(exit=1), *[Act()] * 20]
    world.dag(task("a", dependsOnPast=True), *empties(150))
    world.finish(first := world.trigger(logicalDate="2026-01-01"))
    later = [world.trigger(logicalDate=f"2026-01-{day:02}") for day in range(2, 12)]
    world.wait(600)
    assert world.act(first, "markSuccess", "a")["result"] == "Applied"
    assert world.finish(*later) == "Succeeded"


def test_the_text_of_a_dag_counts_in_the_cache_and_in_the_budget(world):
    world.wait(1)
    for number in range(10):
        world.dag(task("a", wait={"approval": {}}), params={"p": {"default": f"{number}" + "x" * 1_000_000}})
        world.wait(1)
    world.trigger()
    world.wait(1)
    engine = world.operator.engine
    assert len(engine.catalog._recent) == 4
    assert engine.budget.total > 5000


def test_long_messages_count_and_are_cut_at_the_limit_also_after_a_restart(world):
    world.limit(activeInstances=1000)
    message = "{{ ti.map_index }}\U0001f600" + "x" * 3990
    run = world.begin(task("a", wait={"approval": {"message": message}}, expand={"n": list(range(500))}))
    for _ in range(2):
        world.wait(30)
        messages = [each.message for each in world.instances(run).values()]
        assert sum(map(sys.getsizeof, messages)) < 1000 * world.operator.engine.budget.total < 2_600_000
        assert {len(each) > 3990 or each.endswith("limits.activeInstances)") for each in messages} == {True}
        world.restart()


def test_namespaces_that_take_all_that_they_can_leave_room_for_the_next():
    def new(namespace):
        return Run(RunRecord(0, namespace, "run", "dag", RunType.MANUAL, 0), DagState(DagRecord(namespace, "dag")))

    budget, of_100_tasks = MemoryBudget(100_000, lambda: 0), Footprint(300, 208)
    for namespace in "abcde":
        while budget.has_room_to_start(run := new(namespace), "v", of_100_tasks):
            budget.charge(run, "v", of_100_tasks)
    assert budget.total < 450_000
    assert budget.has_room_to_start(new("last"), "w", Footprint(15_000, 10_000))
