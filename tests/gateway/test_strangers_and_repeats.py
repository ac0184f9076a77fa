"""Webhooks and writes before a fake Kubernetes and history, for what is hard to bring about in real ones."""

import asyncio
import base64
import io
import json
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from dagwright.api.errors import MissingError, RefusedError
from dagwright.app.team_server import Options, application
from dagwright.gateway import webhooks
from dagwright.gateway.deliveries import Delivery
from dagwright.gateway.uploads import LARGEST_BODY
from dagwright.kube.access.configuration import Configuration
from dagwright.kube.api import Api
from dagwright.resources.settings import Limits
from dagwright.templates.renderer import Renderer

KEY = {"Authorization": "Bearer key"}


class World:
    def __init__(self):
        self.objects, self.history, self.reads = {}, {}, 0
        for namespace in "ab":
            self.put(namespace, "secrets", "dagwright-webhooks", data={"d.push": base64.b64encode(b"key").decode()})
            spec = {"tasks": [{"name": "a", "empty": True}], "triggers": [{"name": "push"}]}
            self.put(namespace, "dags", "d", spec=spec)

    def put(self, namespace, plural, name, **fields):
        metadata = {"name": name, "uid": "u", "generation": 1, "creationTimestamp": "2026-01-01T00:00:00Z"}
        self.objects[namespace, plural, name] = {"metadata": metadata, **fields}

    async def kubernetes(self, request):
        if request.path.endswith("reviews"):
            return web.json_response({"status": {"allowed": True, "authenticated": True, "user": {"username": "ann"}}})
        namespace, plural, *name = request.path.partition("/namespaces/")[2].split("/")
        if namespace == "closed":
            return web.json_response({"message": 'User "the-server" cannot get it'}, status=403)
        if request.method == "POST":
            body = await request.json()
            if (namespace, plural, *(name := [body["metadata"]["name"]])) in self.objects:
                return web.json_response({"message": "exists"}, status=409)
            self.put(namespace, plural, *name, spec=body["spec"])
        self.reads += request.method == "GET"
        found = self.objects.get((namespace, plural, *name))
        return web.json_response(found or {"message": "not found"}, status=200 if found else 404)

    async def ask(self, query):
        if query.run not in self.history:
            raise MissingError("No such run")
        return self.history[query.run]


@pytest.fixture
async def world():
    made, kubernetes = World(), web.Application()
    kubernetes.router.add_route("*", "/{path:.*}", made.kubernetes)
    async with (
        TestServer(kubernetes) as host,
        Api(Configuration(host=str(host.make_url(""))), "default") as api,
        Renderer(Limits()) as renderer,
        TestClient(TestServer(application(api, lambda _: made.ask, renderer, Options()))) as made.http,
    ):
        yield made


async def test_a_repeat_is_known_from_the_history_across_the_end_of_a_period(world, monkeypatch):
    clock = SimpleNamespace(time=lambda: 3_000_299)
    monkeypatch.setattr(webhooks, "time", clock)
    first = await (await world.http.post("/hooks/a/d/push", headers=KEY)).json()
    del world.objects["a", "dagruns", first["name"]]
    world.history[first["name"]] = SimpleNamespace(created_at=3_000_299)
    for now, is_new in ((3_000_299.5, False), (3_000_310, False), (3_000_599.5, True)):
        clock.time = lambda now=now: now
        answer = await (await world.http.post("/hooks/a/d/push", headers=KEY)).json()
        assert (answer["created"], answer["name"] != first["name"]) == (is_new, is_new)


async def test_made_up_namespaces_share_one_limit(world):
    await world.http.post("/hooks/a/d/push", headers=KEY)
    before = world.reads
    answers = await asyncio.gather(*(world.http.post(f"/hooks/n{number}/d/push") for number in range(300)))
    assert world.reads - before == sum(answer.status == 401 for answer in answers) < 300
    assert (await world.http.post("/hooks/a/d/push", headers=KEY)).ok


async def test_unfinished_uploads_keep_no_other_namespace_from_its_deliveries(world):
    writers = [(await asyncio.open_connection(world.http.host, world.http.port))[1] for _ in range(13)]
    for writer in writers:
        writer.write(b"POST /hooks/a/d/push HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % LARGEST_BODY)
        writer.write(b" " * (LARGEST_BODY - 1))
        await writer.drain()
    large = b"{}" + b" " * (LARGEST_BODY - 2)
    answers = [await world.http.post(f"/hooks/{each}/d/push", data=io.BytesIO(large), headers=KEY) for each in "ab"]
    assert [answer.status for answer in answers] == [503, 201]
    for writer in writers:
        writer.close()


async def test_a_stranger_is_not_told_what_kubernetes_has_said(world):
    answer = await world.http.post("/hooks/closed/d/push")
    assert (answer.status, "the-server" in await answer.text()) == (503, False)


async def test_a_body_that_is_too_large_does_not_tell_which_webhooks_exist(world):
    hooks = "a/d/push", "a/d/absent", "absent/d/push"
    answers = [await world.http.post(f"/hooks/{hook}", data=io.BytesIO(b" " * (LARGEST_BODY + 1))) for hook in hooks]
    assert [answer.status for answer in answers] == [413] * 3


async def test_a_first_burst_of_deliveries_is_taken(world):
    answers = await asyncio.gather(*(world.http.post("/hooks/a/d/push", headers=KEY) for _ in range(90)))
    assert sorted(answer.status for answer in answers) == [200] * 89 + [201]


def test_a_form_is_decoded():
    with pytest.raises(RefusedError, match="%25"):
        Delivery({}, {}, b'payload="50% off"').json.decode()
    text = json.dumps({"a": "ü =3D %41 + \\ _\n"}, ensure_ascii=False, indent=1)
    assert Delivery({}, {}, urlencode({"payload": text}, safe="=").encode()).json.decode() == text


async def test_an_asset_update_that_the_operator_refuses_is_an_error(world):
    status = {"phase": "Failed", "observedGeneration": 1, "conditions": [{"type": "Ready", "message": "Too many"}]}
    world.put("a", "assetupdates", "one", spec={"asset": "orders"}, status=status)
    body = {"asset": "orders", "name": "one"}
    answer = await world.http.post("/api/v1/namespaces/a/asset-updates", json=body, headers=KEY)
    assert (answer.status, (await answer.json())["message"]) == (409, "Too many")


@pytest.mark.parametrize(("uid", "statuses"), [("u", [200, 200]), ("earlier", [404, 409])])
async def test_a_name_with_an_id_reaches_only_that_runs_dagrun(world, uid, statuses):
    world.put("a", "dagruns", "r", spec={"dag": "d"}, status={"phase": "Running"})
    world.history["r~7"] = SimpleNamespace(name="r", uid=uid, removed=False, seen=f"{uid}:3")
    read = await world.http.get("/api/v1/namespaces/a/runs/r~7/resource", headers=KEY)
    cancelled = await world.http.patch("/api/v1/namespaces/a/runs/r~7", json={"cancel": True}, headers=KEY)
    assert [read.status, cancelled.status] == statuses
