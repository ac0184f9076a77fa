"""The client, against a server that turns requests away as the API server does."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from dagwright.client.cluster import ClusterClient
from dagwright.client.errors import UnavailableError
from dagwright.kube.access.configuration import Configuration
from dagwright.kube.api import Api


def page(name, more=""):
    return {"items": [{"metadata": {"name": name}, "spec": {}}], "metadata": {"continue": more}}


@pytest.fixture
def answers():
    """One for each request: a body, or the status of a refusal."""
    return []


@pytest.fixture
def pauses(monkeypatch):
    taken, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: taken.append(seconds) or sleep(0))
    return taken


@pytest.fixture
async def client(answers, pauses):
    async def answer(_):
        if isinstance(given := answers.pop(0), int):
            return web.json_response({"message": "not now"}, status=given, headers={"Retry-After": "3"})
        return web.json_response(given)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with TestServer(app) as server, Api(Configuration(host=str(server.make_url(""))), "default") as api:
        yield ClusterClient(api, "default")


async def test_it_waits_as_long_as_a_busy_server_asks(client, answers, pauses):
    answers += [429, 429, {"metadata": {"name": "made"}}]
    assert await client.resources.create("dagruns", {}, {}) == {"metadata": {"name": "made"}}
    assert pauses == [3, 3]


async def test_a_list_whose_next_page_has_expired_starts_again(client, answers):
    answers += [page("a", "next"), 410, page("a", "next"), page("b")]
    assert [dag.name for dag in await client.all_dags()] == ["a", "b"]


async def test_history_is_read_although_the_token_expires_and_the_proxy_is_busy(client, answers):
    operator = {"data": dict.fromkeys(("namespace", "scheme", "service", "port"), "x")}
    answers += [operator, 401, {"status": {"token": "viewer"}}, 429, {"runs": [], "next": None}]
    assert (await client.runs()).runs == []


@pytest.mark.parametrize(
    ("refusals", "message"), [([429] * 11, "too busy"), ([401] * 2, "Log in again"), ([504], "does not answer")]
)
async def test_it_gives_up_and_never_repeats_a_write_that_may_have_happened(client, answers, refusals, message):
    answers += refusals
    with pytest.raises(UnavailableError, match=message):
        await client.resources.create("dagruns", {}, {})
    assert answers == []
