"""The namespace's Pools, and one Pool with its queue."""

import asyncio

from aiohttp import web

from dagwright.api.pools import GetPoolQueue, ListPools
from dagwright.ui.visits import PAGE_SIZE, Visit


async def pools(visit: Visit) -> web.Response:
    return visit.render("pools.html", pools=await visit.client.call(ListPools()))


async def pool(visit: Visit) -> web.Response:
    """Tasks can be queued for a Pool that does not exist, so that has a page too."""
    name = visit.required("pool")
    query = GetPoolQueue(pool=name, offset=visit.offset, limit=PAGE_SIZE)
    found, queue = await asyncio.gather(visit.client.call(ListPools()), visit.client.call(query))
    its_row = next((each for each in found if each.name == name), None)
    return visit.render("pool.html", name=name, pool=its_row, queue=queue)
