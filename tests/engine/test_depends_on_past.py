"""A task waits for the same task of the previous run."""

from itertools import cycle

from tests.engine.world import Act, on_both_databases, task

THREE_BEHIND = {"cron": "* * * * *", "catchup": True, "start": "2026-03-10T11:57:00Z", "end": "2026-03-10T11:59:00Z"}
RUNS = [f"dag-20260310-11{minute}" for minute in (57, 58, 59)]


def test_runs_of_a_catch_up_go_in_order_however_slow_the_api_server_is(world):
    latencies = cycle([0.9, 0.002, 0.002, 0.4, 0.002])
    world.faults.latency = lambda: next(latencies)
    world.dag(task("a", dependsOnPast=True), schedule=THREE_BEHIND)
    world.started("a", 3)
    world.finish(*RUNS)
    assert ([each.run for each in world.executions], world.most_at_once()) == (RUNS, 1)


@on_both_databases
def test_a_failure_blocks_later_runs_by_name_until_it_is_retried_even_with_no_place_free(world):
    world.acts["a"] = [Act(exit=1), Act()]
    world.dag(task("a", dependsOnPast=True), schedule=THREE_BEHIND, maxActiveRuns=1, retention={"runs": 0})
    world.wait(60)
    world.restart()
    world.wait(1000)
    assert f"a of the previous run, {RUNS[0]}, is failed" in world.status(RUNS[1])["tasks"][0]["message"]
    world.act(RUNS[0], "clear")
    world.started("a", 4)
    assert [each.run for each in world.executions] == [RUNS[0], *RUNS]


def test_a_retry_that_was_queued_before_anything_waited_for_it_still_gets_its_turn(world):
    world.acts.update(a=[Act(exit=1), Act()], slow=Act(30))
    world.dag(task("slow"), task("a", "slow", dependsOnPast=True), schedule=THREE_BEHIND, maxActiveRuns=1)
    world.started("slow", 2)
    world.act(RUNS[0], "clear", "a")
    assert world.finish(*RUNS[:2]) == "Succeeded"


@on_both_databases
def test_a_failure_still_blocks_after_the_history_should_have_gone(world):
    world.acts.update(a=Act(exit=1), slow=[Act(), Act(2000)])
    world.dag(task("slow"), task("a", "slow", dependsOnPast=True), retention={"history": "1m"})
    world.finish(world.trigger())
    run = world.trigger()
    world.wait(2100)
    assert world.instances(run)["a"].reason == "DependsOnPast"


def test_a_backfill_that_mends_the_previous_interval_frees_the_run(world):
    world.acts["a"] = [Act(exit=1), Act()]
    world.dag(task("a", dependsOnPast=True), schedule=THREE_BEHIND)
    world.wait(30)
    failed = THREE_BEHIND["start"]
    world.apply("Backfill", "mend", {"dag": "dag", "start": failed, "end": failed, "rerun": "failed"})
    assert world.finish(*RUNS[1:]) == "Succeeded"
