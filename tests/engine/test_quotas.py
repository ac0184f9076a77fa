"""A namespace's stored values have a quota, at which the writer fails, and which its users can free."""

import asyncio

import pytest

from dagwright.core.failures import TaskError
from dagwright.core.records import Value, ValueKind
from dagwright.engine.background import Background
from dagwright.engine.journal import Journal, on_own_thread
from dagwright.engine.quotas import Quotas
from dagwright.resources.settings import Limits
from dagwright.store.changes import ValueGroup
from dagwright.store.usage import usage_by_namespace
from tests.engine.world import Act, on_both_databases, python, task
from tests.history.seeding import Seeder, open_database
from tests.store.sample import db

QUOTA, LARGE = 100_000, "x" * 60_000
EXCEEDED = "StorageQuotaExceeded"


@pytest.fixture
def world(world):
    world.limit(namespaceValuesBytes=QUOTA)
    world.acts["large"] = Act(returns=LARGE)
    return world


def store_large(world, name="dag", **spec):
    """Runs a task whose result takes over half of the quota. Gives the run, and the reason if it failed."""
    run = world.run(python("large"), name=name, **spec)
    return run, world.instances(run)["large"].reason


@on_both_databases
def test_the_writer_fails_with_the_quota_the_usage_and_the_way_out_also_after_a_restart(world):
    store_large(world)
    world.restart()
    run, reason = store_large(world)
    assert (reason, world.xcom(run, "large")) == (EXCEEDED, None)
    message = world.instances(run)["large"].message
    assert f"uses {usage_by_namespace(world.storage.database)['default']:,} of its 100,000 bytes" in message
    assert "limits.namespaceValuesBytes" in message
    assert "delete finished DagRuns" in message


@pytest.mark.parametrize("write", ["push", "set_state"])
def test_a_task_is_told_and_can_go_on_and_overwriting_takes_no_room(world, write):
    refusals = []

    async def writes(api):
        for _ in range(5):
            await getattr(api, write)("first", LARGE)
        with pytest.raises(TaskError) as refused:
            await getattr(api, write)("second", LARGE)
        refusals.append(refused.value.reason)
        await getattr(api, write)("first", "small")
        await getattr(api, write)("second", LARGE)

    world.acts["a"] = Act(first=writes)
    assert world.states(world.run(python("a"))) == {"a": "success"}
    assert refusals == [EXCEEDED]


@pytest.mark.parametrize(
    "fields",
    [{"env": {"BIG": "{{ ti.xcom_pull('large') }}"}}, {"expand": {"item": [LARGE]}}],
    ids=["rendered fields", "expansion lists"],
)
def test_what_the_operator_stores_for_a_task_counts_too(world, fields):
    run = world.run(python("large"), task("next", "large", **fields))
    assert (world.instances(run)["next"].reason, world.ran("next")) == (EXCEEDED, [])


def test_a_retry_and_a_clear_get_back_the_room_of_the_earlier_try(world):
    def push(api):
        return api.push("part", LARGE)

    world.acts["a"] = [Act(first=push, exit=1), Act(first=push)]
    run = world.run(python("a", retries=1, retryDelay="0s"))
    world.act(run, "clear", "a")
    assert (world.finish(run), len(world.ran("a"))) == ("Succeeded", 3)


@on_both_databases
def test_a_deleted_dagrun_keeps_its_values_until_the_namespace_needs_the_room(world):
    world.acts["small"] = Act(returns="kept")
    world.delete(small := world.run(python("small"), name="other"))
    world.wait(1000)
    assert world.xcom(small, "small") == "kept"

    first, _ = store_large(world)
    assert store_large(world)[1] == EXCEEDED
    world.delete(first)
    world.wait(15)
    assert store_large(world)[1] == ""
    assert (world.xcom(first, "large"), world.states(first)) == (None, {"large": "success"})


@on_both_databases
def test_only_a_user_gives_up_the_values_of_a_scheduled_run_whatever_retention_is_raised_to(world):
    world.acts["a"] = Act(returns="promised")
    schedule = {"cron": "* * * * *", "catchup": True, "start": "2026-03-10T11:55:00Z", "end": "2026-03-10T11:57:00Z"}
    world.dag(task("a"), name="scheduled", schedule=schedule, retention={"runs": 1})
    world.wait(1000)
    world.edit("scheduled", "dags", retention={"runs": 50})
    [latest] = [run.name for run in world.records("scheduled") if not run.removed]
    world.delete(latest)
    store_large(world)
    assert store_large(world)[1] == EXCEEDED
    world.wait(1000)
    values = {run.name: world.xcom(run.name, "a") for run in world.records("scheduled")}
    assert (values.pop(latest), list(values.values())) == (None, ["promised"] * 2)


def test_lowering_retention_frees_the_quota_within_seconds(world):
    store_large(world)
    world.acts["large"] = [Act(), Act(returns=LARGE)]
    store_large(world)
    assert store_large(world)[1] == EXCEEDED
    world.wait(60)
    world.edit("dag", "dags", retention={"history": "1s"})
    world.wait(15)
    assert store_large(world, "other")[1] == ""


@on_both_databases
def test_the_operator_notices_what_db_prune_has_freed(world, monkeypatch):
    store_large(world)
    assert store_large(world)[1] == EXCEEDED
    url = world.storage.database.engine.url.render_as_string(hide_password=False)
    with monkeypatch.context() as patched:
        patched.setattr("time.time", world.now)
        db("prune", url, "--older-than=0s", "--values-only")
    world.wait(15)
    assert store_large(world)[1] == ""


async def test_the_last_quarter_of_the_total_is_for_namespaces_below_an_equal_share(database_url):
    database, background = open_database(database_url), Background()
    seeder, journal = Seeder(database), Journal(database, background, on_own_thread())
    runs = [seeder.run("dag", None, namespace=name) for name in "abcd"]
    seeder.commit()
    quotas = Quotas(journal, background, Limits(allValuesBytes=1_000_000))
    await quotas.restore()

    for run in runs:
        group = ValueGroup(run.id, ValueKind.XCOM, "task", -1)
        with pytest.raises(TaskError, match=f"Namespace {run.namespace} has no room"):
            for key in map(str, range(1000)):
                quotas.reserve(run.namespace, group, {key: "1" * 5000})
                journal.put_value(group, key, Value("1" * 5000, 0))
                await asyncio.sleep(0)
    await quotas.refresh()
    usage = usage_by_namespace(database)
    assert usage == quotas.usage
    assert [usage.get(name, 0) for name in "abcd"] == pytest.approx([500_000, 375_000, 125_000, 0], abs=8000)
    assert quotas.quota == 500_000
    await background.close()
    database.close()


def test_a_namespace_that_is_over_its_quota_is_named_at_the_start(world, caplog):
    store_large(world)
    assert "over its quota" not in caplog.text
    world.limit(namespaceValuesBytes=50_000)
    world.restart()
    world.wait(5)
    assert "Namespace default is over its quota" in caplog.text
