"""A standby's part in the task API, between real HTTP servers."""

import asyncio
import gzip
from types import SimpleNamespace

import pytest
from aiohttp import ClientPayloadError, web
from aiohttp.test_utils import TestClient, TestServer

from dagwright.resources.settings import MIB, Limits
from dagwright.server import forwarding
from dagwright.server.bodies import read_json
from dagwright.server.forwarding import Forwarder
from tests.support.machine import free_port

PATH = "/task/v1/xcoms/key"


@pytest.fixture
async def standby():
    """Its leader is frozen. Once it leads itself, it answers with the body that it was sent."""
    state = SimpleNamespace(leads=False, asked=asyncio.Event(), over=asyncio.Event())

    async def frozen(_):
        state.asked.set()
        await state.over.wait()
        return web.Response(status=503)

    async def halting(request):
        response = web.StreamResponse(headers={"Content-Length": str(2 * MIB)})
        await response.prepare(request)
        await response.write(bytes(MIB))
        await state.over.wait()
        await response.write(bytes(MIB))
        return response

    async def echo(request):
        return web.json_response(await read_json(request, MIB))

    @web.middleware
    async def middleware(request, handler):
        return await forwarder.handle(request, handler)

    leader, own = web.Application(), web.Application(middlewares=[middleware])
    leader.router.add_put(PATH, frozen)
    leader.router.add_get(PATH, halting)
    own.router.add_put(PATH, echo)
    async with TestServer(leader) as other, TestClient(TestServer(own)) as state.client:
        urls = [str(each.make_url("")) for each in (other, state.client)]
        state.leader = urls[0]
        forwarder = Forwarder(lambda: state.leads, lambda: state.leader, urls[1], Limits(), None)
        yield state
        state.over.set()
        await forwarder.close()


async def test_a_request_that_a_frozen_leader_holds_keeps_its_body_across_the_takeover(standby):
    answer = asyncio.ensure_future(standby.client.put(PATH, json={"a": 1}))
    await standby.asked.wait()
    standby.leads = True
    assert await (await answer).json() == {"a": 1}


@pytest.mark.parametrize("is_known", [True, False])
async def test_a_request_is_held_while_the_leader_is_dead_or_there_is_none(standby, is_known):
    standby.leader = f"http://127.0.0.1:{free_port()}" if is_known else None
    answer = asyncio.ensure_future(standby.client.put(PATH, json={"a": 1}))
    await asyncio.sleep(0.5)
    standby.leads = True
    assert await (await answer).json() == {"a": 1}


async def test_a_body_past_the_limit_is_refused_by_name(standby):
    answer = await standby.client.put(PATH, data=gzip.compress(bytes(3 * MIB)), headers={"Content-Encoding": "gzip"})
    assert (answer.status, (await answer.json())["reason"]) == (413, "XComTooLarge")
    assert not standby.asked.is_set()


async def test_the_bodies_that_it_holds_are_bounded_together(standby, monkeypatch):
    monkeypatch.setattr(forwarding, "_BODIES_HELD", 1)
    text = "a" * (MIB - 2)
    puts = [asyncio.ensure_future(standby.client.put(PATH, json=text)) for _ in range(3)]
    [refused], held = await asyncio.wait(puts, return_when=asyncio.FIRST_COMPLETED)
    assert (refused.result().status, refused.result().headers["Retry-After"]) == (503, "1")
    standby.leads = True
    assert [await (await put).json() == text for put in held] == [True, True]


async def test_a_large_answer_is_passed_on_as_it_arrives(standby):
    answer = await standby.client.get(PATH)
    assert (answer.content_length, await answer.content.readexactly(MIB)) == (2 * MIB, bytes(MIB))
    standby.over.set()
    assert await answer.content.read() == bytes(MIB)


async def test_an_answer_is_cut_off_if_its_leader_freezes_halfway(standby):
    answer = await standby.client.get(PATH)
    standby.leads = True
    with pytest.raises(ClientPayloadError):
        await answer.read()
