"""Late, unreadable and overwhelming events from the cluster."""

import asyncio
import json

import pytest

from dagwright.core.nesting import is_deeper
from dagwright.engine.background import Background
from dagwright.kube.lease import LeaseLostError
from dagwright.kube.load_budget import LoadBudget
from dagwright.kube.mirroring import Kind, Mirror
from dagwright.kube.objects import DEEPEST, decode, key_of
from dagwright.store.database import DeposedError


class Server:
    """Both sides of a mirror: the API server that it fetches from, and the engine that it tells."""

    def __init__(self):
        self.objects, self.fetched, self.told = {}, [], []
        self.before_apply = lambda body: asyncio.sleep(0)
        self.background = Background()
        self.mirror = Mirror(
            self, Kind("dags", self._apply, self._gone, self._failed), {}, LoadBudget(self.background), self.background
        )

    def write(self, name, namespace="default", generation=1, spec=None):
        metadata = {"namespace": namespace, "name": name, "uid": name, "generation": generation, "resourceVersion": "1"}
        body = {"metadata": metadata, "spec": spec}
        self.objects[key_of(body)] = body
        self.mirror.on_event(body)
        return body

    async def settle(self):
        for _ in range(500):
            await asyncio.sleep(0)

    async def retry_until_done(self, method, path, accept):
        namespace, _, name = path.split("/")[-3:]
        self.fetched.append(name)
        return self.objects.get((namespace, name))

    async def _apply(self, body):
        await self.before_apply(body)
        self.told.append(f"+{body['metadata']['uid']}@{body['metadata']['generation']}")

    async def _gone(self, metadata):
        self.told.append(f"-{metadata.uid}")

    def _failed(self, body, cause):
        self.told.append(cause)


@pytest.fixture
async def server():
    yield (made := Server())
    await made.background.close()


async def test_a_watch_that_catches_up_does_not_replace_an_object_by_an_earlier_namesake(server):
    for uid, version, deleted in [("b", 3, False), ("a", 1, False), ("a", 2, True), ("b", 3, False), ("c", 5, False)]:
        metadata = {"namespace": "default", "name": "same", "uid": uid, "generation": 1}
        server.mirror.on_event({"metadata": metadata | {"resourceVersion": str(version)}}, deleted)
        await server.settle()
    assert server.told == ["+b@1", "-b", "+c@1"]


async def test_a_listed_object_is_fetched_only_if_it_has_changed(server):
    bodies = [server.write("same"), server.write("edited")]
    await server.settle()
    bodies[1]["metadata"]["generation"] = 2
    for body in bodies:
        server.mirror.on_listed({"metadata": body["metadata"]})
    await server.settle()
    assert (server.fetched, server.told) == (["edited"], ["+same@1", "+edited@1", "+edited@2"])


async def test_a_slow_namespace_delays_no_other_and_its_backlog_is_kept_by_name(server):
    released = asyncio.Event()
    server.before_apply = lambda body: released.wait() if key_of(body)[0] == "slow" else asyncio.sleep(0)
    for number in range(30):
        server.write(f"large-{number}", "slow", spec="x" * 2**20)
    server.write("quick")
    await server.settle()
    assert server.told == ["+quick@1"]

    server.write("large-28", "slow", generation=2)
    del server.objects["slow", "large-29"]
    released.set()
    await server.settle()
    assert set(server.told) == {"+quick@1", "+large-28@2", *(f"+large-{number}@1" for number in range(28))}
    assert server.fetched == [f"large-{number}" for number in range(7, 30)]


@pytest.mark.parametrize("error", [DeposedError, LeaseLostError])
async def test_an_error_about_the_replica_stops_it(server, error):
    def fail(_):
        raise error

    server.before_apply = fail
    server.write("any")
    with pytest.raises(error):
        await server.background.failure


@pytest.mark.parametrize("depth", [DEEPEST, DEEPEST + 1, 9000])
async def test_a_deep_object_is_told_apart_and_spoils_no_other(depth):
    other = {"text": '[{"\\' * 500, "list": [[], {}]}
    deep = '{"]":' * depth + "1" + "}" * depth
    first, second, third = await decode(f"[{deep},{json.dumps(other)},{deep}]".encode(), asyncio.to_thread)
    assert second == other
    assert is_deeper(first, DEEPEST) == is_deeper(third, DEEPEST) == (depth > DEEPEST)
