"""A try is repeated only with permission, and ends when its time is up."""

from itertools import pairwise

import pytest

from tests.engine.world import Act, on_both_databases, python, task


@on_both_databases
def test_retries_back_off_up_to_their_longest_delay(world):
    world.acts["a"] = [Act(exit=1)] * 3 + [Act()]
    run = world.run(task("a", retries=3, retryDelay="10s", retryBackoff=3.0, maxRetryDelay="1m"))
    assert [int(later.started - earlier.ended) for earlier, later in pairwise(world.ran("a"))] == [10, 30, 60]
    assert [each.try_number for each in world.ran("a")] == [1, 2, 3, 4]
    assert len({each.env["DAG_IDEMPOTENCY_KEY"] for each in world.ran("a")}) == 1
    assert world.states(run) == {"a": "success"}


@pytest.mark.parametrize(
    ("fields", "code", "starts", "state"),
    [
        ({}, 1, 1, "failed"),
        ({"retries": 2}, 1, 3, "failed"),
        ({"retries": 2, "failOnExitCode": [7]}, 7, 1, "failed"),
        ({"retries": 2}, 99, 1, "skipped"),
    ],
)
def test_the_exit_code_decides_on_a_retry(world, fields, code, starts, state):
    world.acts["a"] = Act(exit=code)
    run = world.run(task("a", **fields))
    assert (len(world.ran("a")), world.states(run)) == (starts, {"a": state})


@pytest.mark.parametrize(("code", "may_be_memory"), [(1, False), (137, True)])
def test_the_exit_code_of_a_kill_points_to_memory(world, code, may_be_memory):
    world.acts["a"] = Act(exit=code)
    [failed] = world.status(world.run(task("a")))["tasks"]
    assert ("out of memory" in failed["message"]) is may_be_memory


def test_a_retry_waits_for_the_real_exit_and_a_successor_does_not(world):
    world.acts["a"] = [Act(exit=1, lingers=20), Act(lingers=20)]
    world.run(python("a", retries=1, retryDelay="0s"), task("b", "a"))
    first, second, after = world.executions
    assert second.started - first.ended > 20
    assert after.started - second.ended < 1


def test_a_process_that_stays_after_its_report_is_stopped(world):
    world.acts["a"] = Act(lingers=9999)
    run = world.run(python("a"))
    world.until(lambda: not world.pods, within=40)
    assert world.states(run) == {"a": "success"}


def test_a_timeout_counts_from_the_containers_start_and_across_a_restart(world):
    world.acts["a"], world.nodes.start_seconds = Act(9999), 100
    run = world.begin(task("a", timeout="1m"))
    start = world.started("a")
    world.restart(after=20)
    world.finish(run)
    assert start.ended - start.started == pytest.approx(60, abs=1)
    assert world.instances(run)["a"].reason == "Timeout"


def test_a_pod_that_does_not_start_fails_at_its_start_timeout(world):
    world.nodes.start_seconds = 9999
    run = world.run(task("a", startTimeout="2m"))
    assert world.instances(run)["a"].reason == "StartTimeout"


def test_a_pod_without_a_node_says_so_and_fails_at_its_queue_timeout(world):
    world.nodes.has_room = False
    run = world.begin(task("a", queueTimeout="5m"))
    world.wait(3)
    assert world.status(run)["tasks"][0]["reason"] == "Unschedulable"
    world.finish(run)
    assert world.instances(run)["a"].message.endswith("queueTimeout of 5m. Unschedulable: No node")


@pytest.mark.parametrize("kind", [task, python])
@pytest.mark.parametrize(("fields", "starts"), [({}, 1), ({"retries": 1}, 4), ({"disruptionRetries": 1}, 2)])
def test_evictions_draw_on_disruption_retries(world, kind, fields, starts):
    world.acts["a"] = Act(60)
    run = world.begin(kind("a", **fields))
    for times in range(1, starts + 1):
        world.nodes.evict(world.started("a", times).pod)
    assert world.finish(run) == "Failed"
    instance = world.instances(run)["a"]
    assert (len(world.ran("a")), instance.reason, instance.failures) == (starts, "Evicted", 0)


def test_a_pod_deleted_before_it_had_a_node_is_replaced_free_also_while_the_operator_is_down(world):
    world.nodes.has_room = False
    run = world.begin(task("a"))
    world.wait(2)
    world.stop()
    world.delete(*world.pods, "pods")
    world.nodes.has_room = True
    world.start(after=10)
    assert world.finish(run) == "Succeeded"
    assert (len(world.nodes.created), world.instances(run)["a"].tries) == (2, 1)


def test_a_lost_node_settles_the_try(world):
    world.acts["a"] = Act(60)
    run = world.begin(task("a"))
    world.nodes.lose(world.started("a").pod)
    world.finish(run)
    assert world.instances(run)["a"].reason == "NodeLost"


def test_a_message_that_is_not_text_still_reaches_the_status(world):
    world.acts["a"] = Act(exit=1, message="half a pair: \ud83d")
    run = world.run(python("a"))
    assert world.status(run)["tasks"][0]["message"] == "half a pair: ?"
