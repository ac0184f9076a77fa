"""No interval is lost to a name, and no name is used for two things."""

from dagwright.core.failures import TaskError
from dagwright.kube.api import ApiError
from tests.engine.world import Act, task

HOURLY = {"cron": "@hourly", "start": "2026-03-10T10:00:00Z", "catchup": True}


def hours(world, dag):
    """Of the scheduled runs that have succeeded, and have a DagRun."""
    runs = [run for run in world.records(dag) if run.run_type == "scheduled"]
    return [run.logical_date.hour for run in runs if world.status(run.name)["phase"] == "Succeeded"]


def test_moving_a_dags_zone_westward_loses_no_interval(world):
    world.dag(task("a"), schedule=HOURLY)
    world.wait(60)
    world.edit("dag", "dags", timeZone="Atlantic/Cape_Verde")
    world.wait(2 * 3600)
    assert hours(world, "dag") == [10, 11, 12, 13]


def test_dags_whose_names_differ_in_a_dot_both_get_their_runs(world):
    for name in ("etl.daily", "etl-daily"):
        world.dag(task("a"), name=name, schedule=HOURLY)
    world.wait(60)
    assert hours(world, "etl.daily") == hours(world, "etl-daily") == [10, 11]


def test_a_dagrun_made_by_hand_keeps_its_name_and_the_interval_gets_another(world):
    world.dag(task("a"), schedule=HOURLY)
    world.trigger(name="dag-20260310-1200")
    world.wait(3700)
    assert hours(world, "dag") == [10, 11, 12]
    assert world.record("dag-20260310-1200").run_type == "manual"
    assert world.ran("a")[-1].run.startswith("dag-20260310-1200-")


def test_a_dagrun_that_the_api_server_refuses_shows_on_its_dag_until_one_is_made(world, monkeypatch):
    create = world.server.create

    def refuse(plural, body):
        if plural == "dagruns":
            raise ApiError(422, "Invalid", "a policy wants a label")
        return create(plural, body)

    with monkeypatch.context() as patch:
        patch.setattr(world.server, "create", refuse)
        world.dag(task("a"), schedule=HOURLY)
        world.wait(60)
    assert "a policy wants a label" in world.condition("dag", "Stalled", "dags")["message"]
    assert "DagRunRefused" in [event["reason"] for event in world.server.events]
    world.wait(3600)
    assert world.condition("dag", "Ready", "dags")["status"] == "True"


def test_a_task_that_is_dropped_and_added_again_gets_a_new_pod_name_and_idempotency_key(world):
    world.acts["b"] = Act(returns="value")
    run = world.run(task("a"), task("b"))
    for tasks in ([task("a")], [task("a"), task("b")]):
        world.dag(*tasks)
        world.wait(1)
        world.act(run, "clear", "a", latestVersion=True)
        world.finish(run)
        world.restart()
    first, second = world.ran("b")
    assert first.pod != second.pod
    assert first.env["DAG_IDEMPOTENCY_KEY"] != second.env["DAG_IDEMPOTENCY_KEY"]
    assert second.try_number == 2


def test_a_lost_database_repeats_no_interval_whose_dagrun_exists(world):
    schedule = {"cron": "@hourly", "start": "2026-03-10T09:00:00Z", "catchup": True}
    world.trigger("other", name="dag-20260310-1000")
    world.dag(task("a"), schedule=schedule)
    world.wait(60)
    assert len(world.ran("a")) == 3
    world.stop()
    world.storage.wipe()
    world.delete("dag", "dags")
    world.dag(task("a"), schedule=schedule)
    world.start()
    world.wait(120)
    assert len(world.ran("a")) == 3
    assert world.condition("dag", "Ready", "dags")["status"] == "True"


def test_a_run_that_fails_before_its_dagrun_is_created_gets_one_after_a_crash(world, monkeypatch):
    create = world.server.create

    def away(plural, body):
        if plural == "dagruns":
            raise ApiError(503, "Unavailable", "try again")
        return create(plural, body)

    with monkeypatch.context() as patch:
        patch.setattr(world.server, "create", away)
        world.dag(task("a"), schedule=HOURLY)
        world.wait(10)
        runs = world.operator.engine.runs
        runs.request_failure(next(iter(runs.live.values())), TaskError("CycleLimit", "Enough"))
        world.wait(1)
        world.stop()
    world.start()
    world.wait(10)
    assert world.status(world.records()[0].name)["phase"] == "Failed"
