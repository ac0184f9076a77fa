"""The process that moves artifacts to and from the operator's volume."""

import asyncio
import socket
from dataclasses import replace

import aiohttp
import psutil
import pytest

from dagwright.core.records import ArtifactRecord
from dagwright.server.transfer_process import TransferProcess
from dagwright.store.artifacts.folder import Folder, new_secret

CONTENT = bytes(16 * 2**20)
ARTIFACT = ArtifactRecord(
    "artifact-" + "0" * 32, "busy", "dag", "pod", "file", len(CONTENT), False, False, new_secret(), 0
)


@pytest.fixture
async def store(tmp_path):
    """Gives a session, and a function that signs an address of the one stored artifact."""

    def address(method, **changes):
        return process.address(replace(ARTIFACT, **changes), 0, len(CONTENT), method)

    listener = socket.create_server(("127.0.0.1", 0))
    process = TransferProcess(listener, f"http://127.0.0.1:{listener.getsockname()[1]}")
    (folder := Folder(tmp_path)).prepare(ARTIFACT.id)
    await process.ensure_running(folder)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), read_bufsize=1024) as session:
        assert (await session.put(address("PUT"), data=aiohttp.BytesPayload(memoryview(CONTENT)))).status == 200
        yield session, address, psutil.Process(process._process.pid)
    await process.close()


async def test_an_address_is_good_only_for_its_method_and_size(store):
    session, address, _ = store
    assert (await session.put(address("GET"), data=b"x")).status == 403
    assert (await session.put(address("PUT"), data=b"x")).status == 400
    assert (await session.get(address("GET")[:-8])).status == 403
    assert await (await session.get(address("GET"))).read() == CONTENT


async def test_a_namespace_whose_downloads_stall_takes_little_memory_and_holds_up_no_other(store):
    session, address, process = store
    before = process.memory_info().rss
    stalled = [asyncio.ensure_future(session.get(address("GET"))) for _ in range(210)]
    while sum(each.done() for each in stalled) < 16:
        await asyncio.sleep(0.01)
    assert sorted(each.result().status for each in stalled if each.done()) == [200] * 6 + [429] * 10
    assert await (await session.get(address("GET", namespace="other"))).read() == CONTENT
    assert process.memory_info().rss - before < 60e6
    for each in stalled:
        each.result().close() if each.done() else each.cancel()
