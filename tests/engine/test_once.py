"""A DagRun that is marked `once` does not run again after retention has removed it."""

import pytest

from dagwright.resources.base import DISPOSABLE_ANNOTATION, ONCE_ANNOTATION
from tests.engine.world import on_both_databases, task


def deliver(world, name="hook-1", marks=(ONCE_ANNOTATION, DISPOSABLE_ANNOTATION)):
    return world.apply("DagRun", name, {"dag": "dag"}, annotations=dict.fromkeys(marks, "true"))


def until_removed(world):
    world.until(lambda: not world.server.objects["dagruns"])


@on_both_databases
def test_a_duplicate_is_deleted_and_not_run(world):
    world.dag(task("a"), retention={"runs": 0})
    for name in ("hook-1", "hook-1", "hook-2"):
        deliver(world, name)
        until_removed(world)
    assert [each.name for each in world.records()] == ["hook-1", "hook-2"]
    deliver(world, marks=[DISPOSABLE_ANNOTATION])
    until_removed(world)
    assert len(world.ran("a")) == 3


def test_a_removal_that_no_operator_has_noted_counts(world):
    world.dag(task("a"))
    world.finish(deliver(world))
    world.stop()
    world.delete("hook-1")
    deliver(world)
    world.start()
    until_removed(world)
    assert (len(world.records()), len(world.ran("a"))) == (1, 1)


@pytest.mark.parametrize("after", [0.001, 0.01, 0.03, 0.1, 0.3, 1])
def test_a_crash_neither_loses_the_first_nor_runs_the_second(world, after):
    world.dag(task("a"), retention={"runs": 0})
    world.wait(5)
    for _ in range(2):
        deliver(world)
        world.wait(after)
        world.restart()
        until_removed(world)
        assert len(world.ran("a")) == 1
