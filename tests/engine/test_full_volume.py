"""With default settings on a real 40 MB volume: values cannot fill it, and when something else has, room is freed."""

import pytest

from tests.engine.world import Act, World, python, task
from tests.engine.world.storage import Storage
from tests.store.sample import db
from tests.support.volumes import fill_up, small_volume

MEGABYTE = "x" * 1_000_000


@pytest.fixture
def volume(tmp_path):
    with small_volume(tmp_path / "volume", 40_000_000) as folder:
        yield folder


@pytest.fixture
def world(volume):
    storage = Storage(f"sqlite:///{volume}/dagwright.db")
    with World(storage) as world:
        yield world
    storage.database.close()


def pushing(megabytes, **act):
    async def push(api):
        for part in range(megabytes):
            await api.push(f"part{part}", MEGABYTE)

    return Act(first=push, **act)


def test_a_task_that_pushes_more_than_the_volume_holds_fails_alone(world):
    world.acts.update(push=pushing(20), ordinary=Act(returns="value"))
    run = world.run(python("push", expand={"i": [0, 1, 2]}))
    assert set(world.states(run).values()) == {"failed"}
    other = world.run(task("ordinary", env={"DAY": "{{ ds }}"}), name="other")
    assert (world.xcom(other, "ordinary"), world.operator.engine.journal.trouble) == ("value", None)


def get_stuck(world, volume):
    """Leaves old history, and a run whose commit has no room. Gives that run."""
    world.limit(allValuesBytes=10**9)
    world.acts.update(old=pushing(4), first=Act(30, returns=MEGABYTE))
    for _ in range(4):
        world.run(python("old"), name="old")
    run = world.begin(python("first"), task("second", "first"))
    world.started("first")
    for _ in range(2):  # The second time takes what the operator has freed by emptying the WAL.
        fill_up(volume)
        with world.storage.database.delete():
            pass
    world.wait(120)
    assert "disk is full" in world.operator.engine.journal.trouble
    assert (len(world.records("old")), world.ran("second")) == (4, [])
    return run


def check_it_went_on(world, run):
    assert world.finish(run) == "Succeeded"
    assert (world.order()[4:], world.xcom(run, "first")) == (["first", "second"], MEGABYTE)
    assert world.operator.engine.journal.trouble is None


@pytest.mark.parametrize("restarts", [False, True], ids=["running", "restarted"])
def test_retention_frees_room_while_a_commit_waits(world, volume, restarts):
    run = get_stuck(world, volume)
    if restarts:
        world.restart()
        world.wait(60)
        assert world.operator.engine.started
        assert "disk is full" in world.operator.engine.journal.trouble
    new = world.trigger(world.dag(task("a", empty=True), name="new"))  # Its handler waits, with a lock.
    world.wait(5)
    world.edit("old", "dags", retention={"history": "1m"})
    check_it_went_on(world, run)
    assert (world.finish(new), len(world.records("old"))) == ("Succeeded", 1)


def test_retention_frees_room_for_an_operator_that_needs_it_to_finish_starting(world, volume):
    run = get_stuck(world, volume)
    world.stop()
    world.dag(task("a", script=MEGABYTE[:100_000]), name="new")
    world.trigger("missing")
    world.start()
    world.wait(60)
    assert not world.operator.engine.catalog.is_loaded("default")
    world.stop()
    world.edit("old", "dags", retention={"history": "1m"})
    world.start()
    check_it_went_on(world, run)


def test_db_prune_frees_room_while_a_commit_waits(world, volume, monkeypatch):
    run = get_stuck(world, volume)
    with monkeypatch.context() as patched:
        patched.setattr("time.time", world.now)
        assert "from 3 runs" in db("prune", f"sqlite:///{volume}/dagwright.db", "--older-than=1m").stderr
    check_it_went_on(world, run)
