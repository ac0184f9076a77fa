"""Requests to the API server. A small server stands in for it, to rotate tokens and push back on demand."""

import asyncio
import ssl
from dataclasses import replace

import aiohttp
import pytest
import trustme
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from dagwright.engine.background import Background
from dagwright.kube.api import ApiError, connect
from dagwright.kube.load_budget import LoadBudget
from dagwright.kube.pods import PodLauncher
from dagwright.kube.streams import ApiStreams
from dagwright.kube.watching import Watcher
from dagwright.resources.settings import Limits


class Server:
    def __init__(self):
        self.token, self.answers, self.asked = "first", [], []

    async def handle(self, request):
        self.asked.append(request)
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return web.json_response({"message": "Unauthorized"}, status=401)
        return self.answers.pop(0) if self.answers else web.json_response({"kind": "Pod"})


@pytest.fixture
def server():
    return Server()


@pytest.fixture
async def api(server, tmp_path, monkeypatch):
    app = web.Application()
    app.router.add_route("*", "/{rest:.*}", server.handle)
    authority, tls, served = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), TestServer(app)
    authority.issue_cert(served.host).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.crt")
    await served.start_server(ssl=tls)
    async with served:
        (tmp_path / "token").write_text("first\n")
        config = {
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [
                {"name": "only", "cluster": {"server": str(served.make_url("")), "certificate-authority": "ca.crt"}}
            ],
            "users": [{"name": "only", "user": {"tokenFile": str(tmp_path / "token")}}],
        }
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        async with await connect() as api:
            yield api


def page(*names, rest=None):
    return web.json_response({"items": list(names), "metadata": {"continue": rest, "resourceVersion": "7"}})


async def test_a_rotated_token_is_taken_up(api, server, tmp_path):
    await api.request("GET", "/pod")
    server.token = "second"
    (tmp_path / "token").write_text("second")

    assert await api.retry_until_done("GET", "/pod") == {"kind": "Pod"}
    assert api.errors == {401: 1}


async def test_a_session_that_kopf_holds_follows_the_token_and_may_be_closed(api, server, tmp_path):
    server.token = "second"
    (tmp_path / "token").write_text("second")
    async with api.new_session() as session:
        statuses = [(await session.get(f"{api.configuration.host}/pods")).status for _ in range(2)]

    assert statuses == [401, 200]
    assert await api.request("GET", "/pod") == {"kind": "Pod"}


async def test_the_token_follows_no_redirect_to_another_server(api, server):
    other, app = Server(), web.Application()
    app.router.add_get("/", other.handle)
    async with TestServer(app) as elsewhere, api.new_session() as session:
        server.answers = [web.Response(status=302, headers={"Location": str(elsewhere.make_url("/"))})]
        with pytest.raises(aiohttp.InvalidURL):
            await session.get(f"{api.configuration.host}/pods")

    assert not other.asked


async def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(api, server, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(0, pauses.append(seconds)))
    server.answers = [web.Response(status=429, headers={"Retry-After": "7"}), web.Response(status=503)]

    assert await api.retry_until_done("POST", "/pods", {}) == {"kind": "Pod"}
    assert [pause for pause in pauses if pause] == [7, 0.2]


async def test_a_list_has_every_page_even_an_empty_one(api, server):
    server.answers = [page("a", rest="1"), page(rest="2"), page("b")]

    assert [item async for item in api.list("/pods")] == ["a", "b"]
    assert [request.query.get("continue") for request in server.asked] == [None, "1", "2"]


async def test_a_page_that_is_too_large_is_asked_for_again_with_fewer_items(api, server):
    large = "x" * 1_500_000
    server.answers = [page("a", rest="1"), *(page(large, large) for _ in range(3)), page(large, rest="2"), page("b")]

    assert [item async for item in api.list("/pods")] == ["a", large, "b"]
    asked = [(request.query.get("continue"), int(request.query["limit"])) for request in server.asked]
    assert asked == [(None, 100), ("1", 200), ("1", 25), ("1", 3), ("1", 1), ("2", 1)]


async def test_an_answer_that_is_not_json_is_asked_for_again(api, server):
    server.answers = [web.Response(text="<html>A proxy's page</html>")]

    assert await api.retry_until_done("GET", "/pod") == {"kind": "Pod"}


async def test_a_list_whose_place_has_expired_is_never_taken_for_whole(api, server):
    server.answers = [page("a", rest="1"), web.json_response({"reason": "Expired"}, status=410)]

    with pytest.raises(ApiError, match="Expired"):
        [item async for item in api.list("/pods")]


@pytest.mark.parametrize(("listed", "version"), [(page, "7"), (lambda: web.Response(status=429), None)])
async def test_pods_are_watched_from_the_list_or_else_from_their_present_state(api, server, listed, version):
    server.answers = [listed(), web.Response(text='{"type": "DELETED", "object": "pod"}\n')]
    pods, heard = PodLauncher(api, None, Limits(), None, None), asyncio.Queue()
    pods.on_event = lambda *event: heard.put_nowait(event)
    streams = ApiStreams(api, background := Background())
    streams.resources = lambda *_: asyncio.Event().wait()
    background.spawn(Watcher(api, streams, [], LoadBudget(background), pods, ["default"], None, background, 30).run())

    assert await heard.get() == ("pod", True)
    assert server.asked[1].query.get("resourceVersion") == version
    await background.close()


async def test_a_bearer_goes_alone_and_its_refusal_is_not_the_operators(api, server):
    api.configuration = replace(api.configuration, impersonation=(("Impersonate-User", "admin"),))
    with pytest.raises(ApiError, match="Unauthorized"):
        await api.request("GET", "/api/v1/pods", bearer="of-a-task")
    [request] = server.asked
    assert request.headers["Authorization"] == "Bearer of-a-task" and "Impersonate-User" not in request.headers
    assert not api.errors
