"""How many small XComs a second the task API reads and writes, for one running task with many connections."""

import asyncio
import time

import aiohttp

from benchmarks.with_dagwright import Dagwright
from tests.support.machine import eventually

CONNECTIONS = 32
SECONDS = 3


def measure(dagwright: Dagwright) -> dict[str, list[float]]:
    kube = dagwright.kube
    kube.dag("task-api", {"name": "hold", "script": "sleep 600"})
    run = kube.trigger("task-api")
    pod = eventually(lambda: kube.list("Pod", fields="status.phase=Running"), "the task's pod")[0]["metadata"]
    bound = {"apiVersion": "v1", "kind": "Pod", "name": pod["name"], "uid": pod["uid"]}
    token = kube.token("default", audiences=["dagwright"], boundObjectRef=bound)
    api = f"{dagwright.operator.url}/task/v1"
    figures = {
        "writes a second": [asyncio.run(_rate("PUT", f"{api}/xcoms/key", token, b'{"rows": 1}'))],
        "reads a second": [asyncio.run(_rate("GET", f"{api}/tasks/hold/xcoms/key", token, None))],
    }
    kube.delete("DagRun", run)
    dagwright.settle()
    return figures


async def _rate(method: str, url: str, token: str, body: bytes | None) -> float:
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}, raise_for_status=True) as session:

        async def ask() -> None:
            async with session.request(method, url, data=body) as response:
                await response.read()

        async def keep_asking() -> int:
            answered = 0
            while time.perf_counter() - started < SECONDS:
                await ask()
                answered += 1
            return answered

        # The first request pays for the token's review.
        await ask()
        started = time.perf_counter()
        counts = await asyncio.gather(*(keep_asking() for _ in range(CONNECTIONS)))
        return sum(counts) / (time.perf_counter() - started)
