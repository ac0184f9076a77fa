"""The real kopf and its handlers, against a small server that stands in for the API server."""

import asyncio
import json
import signal
import threading
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from dagwright.engine.background import Background
from dagwright.kube.access.configuration import Configuration
from dagwright.kube.api import Api
from dagwright.kube.streams import ApiStreams
from dagwright.resources.base import API_VERSION, GROUP, VERSION

DAGS = f"/apis/{API_VERSION}/namespaces/default/dags"


def discovered(kind, namespaced):
    names = {"name": f"{kind.lower()}s", "singularName": kind.lower(), "kind": kind}
    return {"resources": [names | {"namespaced": namespaced, "verbs": ["list", "watch"]}]}


DISCOVERY = {
    "/api": {"versions": ["v1"]},
    "/api/v1": discovered("Namespace", False),
    "/apis": {
        "groups": [{"name": GROUP, "preferredVersion": {"version": VERSION}, "versions": [{"version": VERSION}]}]
    },
    f"/apis/{API_VERSION}": discovered("Dag", True),
}


def dag(name, spec=None, **metadata):
    metadata |= {"name": name, "namespace": "default", "uid": name, "resourceVersion": "2"}
    return {"metadata": metadata, "spec": spec}


def encode(body):
    """Each "?" becomes a value that is too deep for any JSON reader."""
    return json.dumps(body).replace('"?"', "[" * 5000 + "]" * 5000)


class Server:
    def __init__(self):
        self.events, self.heard, self.requests = asyncio.Queue(), asyncio.Queue(), []
        self.mirror = SimpleNamespace(
            on_listed=self.heard.put_nowait, on_event=lambda *event: self.heard.put_nowait(event)
        )

    def send(self, kind, body):
        self.events.put_nowait(encode({"type": kind, "object": body}))

    async def handle(self, request):
        self.requests.append(request)
        if request.path != DAGS:
            return web.json_response(DISCOVERY[request.path])
        if "watch" not in request.query:
            # Two pages, of which the second is empty.
            items = (
                None if "continue" in request.query else [dag("listed", annotations={"bulky": "x"}, managedFields="?")]
            )
            page = {"metadata": {"resourceVersion": "1", "continue": items and "1"}, "items": items}
            return web.json_response(text=encode(page))
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(f"{await self.events.get()}\n".encode())


@pytest.fixture
async def server():
    made, app = Server(), web.Application()
    app.router.add_route("*", "/{rest:.*}", made.handle)
    async with TestServer(app) as served, Api(Configuration(host=str(served.make_url(""))), "default") as api:
        background = Background()
        made.watching = background.spawn(ApiStreams(api, background).resources(["default"], {"dags": made.mirror}))
        made.listed = await made.heard.get()
        yield made
        await background.close()


async def test_kopf_lists_only_metadata_and_leaves_signals_alone(server):
    listing = next(request for request in server.requests if "limit" in request.query)

    assert "PartialObjectMetadataList" in listing.headers["Accept"]
    assert server.listed["metadata"] == dag("listed")["metadata"]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@pytest.mark.parametrize(("spec", "abridged"), [("small", False), ("x" * 2**20, True), ("?", True)], ids=range(3))
async def test_a_large_or_deep_object_reaches_the_mirror_as_a_summary(server, spec, abridged):
    server.send("ADDED", dag("new", spec))
    server.send("DELETED", dag("new", spec))

    for deleted in (False, True):
        body, *flags = await server.heard.get()
        assert (body["metadata"]["uid"], body.get("spec")) == ("new", None if abridged else spec)
        assert flags == [deleted, abridged]


@pytest.mark.parametrize("fields", ["?", json.loads('{"f:a":' * 700 + "{}" + "}" * 700)], ids=["too deep", "deep"])
async def test_deep_managed_fields_do_not_end_a_watch(server, fields):
    server.send("ADDED", dag("deep", managedFields=[{"fieldsV1": fields}]))
    server.send("ADDED", dag("next"))

    assert {(await server.heard.get())[0]["metadata"]["name"] for _ in range(2)} == {"deep", "next"}


async def test_a_failed_watch_ends_kopf_and_no_task_of_the_operator(server, caplog):
    bystander = asyncio.create_task(asyncio.Event().wait())
    server.send("ERROR", {"code": 500, "message": "etcd is away"})

    await server.watching
    for thread in [thread for thread in threading.enumerate() if thread.name == "kopf"]:
        await asyncio.to_thread(thread.join)
    assert "etcd is away" in caplog.text
    assert bystander.cancel()
