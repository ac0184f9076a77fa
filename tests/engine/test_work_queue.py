"""The order, fairness and isolation of steps."""

import asyncio
from dataclasses import dataclass
from functools import partial

import pytest

from dagwright.core.failures import TaskError
from dagwright.engine.background import Background
from dagwright.engine.work_queue import WorkQueue
from dagwright.store.database import DeposedError


@dataclass(frozen=True)
class Owner:
    name: str
    namespace: str = "default"


A, B = Owner("a"), Owner("b")


@pytest.fixture
async def background():
    background = Background(threaded=False)
    yield background
    await background.close()


@pytest.fixture
def seen():
    return []


@pytest.fixture
def queue(background, seen):
    queue = WorkQueue(background)
    queue.register(Owner, on_error=lambda owner, error: seen.append((owner.name, error.reason)))
    return queue


async def test_steps_run_later_in_order_and_share_one_reconciling(queue, seen):
    queue.register(Owner, on_error=print, reconcile=lambda owner: seen.append("reconciled"))
    for number in range(3):
        queue.add(A, partial(seen.append, number))
    assert seen == []
    await asyncio.sleep(0)
    assert seen == [0, 1, 2, "reconciled"]


async def test_a_step_that_awaits_holds_up_only_its_owner(queue, seen):
    go_on = asyncio.Event()

    async def slow():
        await go_on.wait()
        seen.append("slow")

    queue.add(A, slow)
    queue.add(A, partial(seen.append, "after it"))
    await queue.call(B, partial(seen.append, "other"))
    go_on.set()
    await queue.call(A, list)
    assert seen == ["other", "slow", "after it"]


async def test_a_namespace_with_much_work_neither_starves_another_nor_keeps_the_loop(queue, seen):
    for number in range(1000):
        queue.add(Owner(str(number), "busy"), partial(seen.append, "busy"))
    queue.add(A, partial(seen.append, "quiet"))
    await asyncio.sleep(0)
    assert seen[:2] == ["busy", "quiet"]
    assert len(seen) < 100


async def test_an_error_goes_to_its_owners_handler_and_its_caller(queue, seen, background):
    with pytest.raises(TaskError, match="ZeroDivisionError"):
        await queue.call(A, lambda: 1 / 0)
    assert await queue.call(B, lambda: "fine") == "fine"
    assert (seen, background.failure.done()) == ([("a", "InternalError")], False)


async def test_a_refusal_goes_to_the_caller_alone(queue, seen):
    def refuse():
        raise TaskError("NotLive", "Too late")

    with pytest.raises(TaskError, match="Too late"):
        await queue.call(A, refuse)
    assert seen == []


async def test_a_deposed_replica_stops_whatever_it_was_doing(queue, seen, background):
    def write():
        raise DeposedError

    queue.add(A, write)
    with pytest.raises(DeposedError):
        await background.failure
    assert seen == []
