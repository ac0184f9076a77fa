"""What a task costs in calls of the database."""

import pytest
import sqlalchemy as sa

from tests.engine.world import Act, python, task


def calls(world, length, kind):
    """Of a run that passes a value along a chain."""
    counted = []

    def count(*_):
        counted.append(None)

    links = [kind(f"t{n + 1}", f"t{n}", env={"GOT": f"{{{{ ti.xcom_pull('t{n}') }}}}"}) for n in range(length)]
    world.acts.update({f"t{n}": Act(0.1, returns="value") for n in range(length + 1)})
    world.dag(kind("t0"), *links)
    world.wait(20)
    sa.event.listen(world.storage.database.engine, "checkout", count)
    world.finish(world.trigger())
    sa.event.remove(world.storage.database.engine, "checkout", count)
    return len(counted)


@pytest.mark.parametrize(("kind", "each"), [(task, 1), (python, 2)])
def test_a_hand_off_is_one_commit_and_a_claim_another(world, kind, each):
    calls(world, 1, kind)
    assert calls(world, 11, kind) - calls(world, 1, kind) == 10 * each


def test_what_was_only_observed_is_stored_within_a_second(world):
    world.acts["a"] = Act(60)
    run = world.begin(task("a"))
    world.started("a")
    world.wait(1.1)
    assert world.states(run) == {"a": "running"}
