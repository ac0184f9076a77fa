"""The client, against a server that turns requests away as the API server does."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from dagwright.api.errors import UnavailableError
from dagwright.client.cluster import ClusterClient
from dagwright.kube.access.configuration import Configuration
from dagwright.kube.access.errors import AccessError
from dagwright.kube.api import Api

OPERATOR = {"data": dict.fromkeys(("namespace", "scheme", "service", "port"), "x")}
TOKEN, NO_RUNS = {"status": {"token": "viewer"}}, {"runs": [], "next": None}
DEAD_REPLICA = [OPERATOR, TOKEN, 503]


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
    answers += [OPERATOR, 401, TOKEN, 429, NO_RUNS]
    assert (await client.runs()).runs == []


async def test_history_is_asked_again_with_a_new_token_if_a_replica_is_dead(client, answers):
    answers += [*DEAD_REPLICA * 2, OPERATOR, TOKEN, NO_RUNS]
    assert (await client.runs()).runs == []


async def test_history_that_stays_out_of_reach_is_asked_only_once_until_it_has_answered(client, answers):
    for tries in (3, 1):
        answers += DEAD_REPLICA * tries
        with pytest.raises(UnavailableError, match="firewall"):
            await client.runs()
        assert answers == []
    answers += [OPERATOR, TOKEN, NO_RUNS, 503, OPERATOR, TOKEN, NO_RUNS]
    assert await client.runs() == await client.runs()


@pytest.mark.parametrize(
    ("refusals", "message"), [([429] * 11, "too busy"), ([401] * 2, "Log in again"), ([504], "does not answer")]
)
async def test_it_gives_up_and_never_repeats_a_write_that_may_have_happened(client, answers, refusals, message):
    answers += refusals
    with pytest.raises(UnavailableError, match=message):
        await client.resources.create("dagruns", {}, {})
    assert answers == []


async def test_a_login_that_fails_before_history_is_read_is_not_blamed_on_a_firewall(client, answers, monkeypatch):
    async def fail():
        raise AccessError("the credential plugin has failed")

    answers += [OPERATOR, TOKEN, NO_RUNS]
    await client.runs()
    monkeypatch.setattr(client.resources.api.configuration.credentials, "get", fail)
    with pytest.raises(UnavailableError, match=r"^Cannot use the kubeconfig: the credential plugin has failed$"):
        await client.runs()
