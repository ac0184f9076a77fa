"""The queue in front of the workers and of the task API's memory."""

import asyncio

from dagwright.core.fair_queue import FairQueue


async def test_namespaces_are_served_in_rotation():
    queue, order = FairQueue(1), []

    async def use(namespace):
        async with queue.hold(namespace):
            order.append(namespace)
            await asyncio.sleep(0)

    await asyncio.gather(*map(use, "aaaaabbc"))
    assert "".join(order) == "aabcabaa"


async def test_a_namespace_waits_at_its_share_until_it_holds_less():
    queue = FairQueue(100, share=10, amount=40)
    async with queue.hold("a") as lower_to:
        assert (queue.has_room("a"), queue.has_room("b")) == (False, True)
        lower_to(9)
        assert queue.has_room("a")


async def test_a_waiter_that_is_cancelled_before_or_after_its_grant_keeps_nothing():
    queue = FairQueue(1)

    async def use():
        async with queue.hold("b"):
            return "served"

    async with queue.hold("a"):
        before, after, last = (asyncio.create_task(use()) for _ in range(3))
        await asyncio.sleep(0)
        before.cancel()
    after.cancel()
    assert (await last, queue.has_room("a")) == ("served", True)
