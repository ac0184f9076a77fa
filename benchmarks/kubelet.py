"""A simulated kubelet: a Node whose pods end as soon as they exist, each with one line of log.

The API server is real. A real kubelet writes a pod's status about four times where this one writes it once, so each
task brings the operator fewer events than on a real node.
"""

import asyncio
import os
import ssl
import threading
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import orjson
from aiohttp import web

from benchmarks.contestant import Arena
from dagwright.kube.api import METADATA_ONLY, Api, ApiError, connect, path_of
from dagwright.kube.objects import Object
from dagwright.resources.values import format_time
from tests.support.machine import HOST_IP, free_port, unique


class SimulatedKubelet:
    def __init__(self, arena: Arena) -> None:
        self.name = unique("simulated")
        self.holding = False
        """While true, new pods start and never end."""
        self.last_pod_at = 0.0
        self._port, self._removed = free_port(), False
        status = {
            "addresses": [{"type": "InternalIP", "address": HOST_IP}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._port}},
        }
        arena.cluster.create(
            {"kind": "Node", "metadata": {"name": self.name}, "spec": {"unschedulable": True}, "status": status}
        )
        arena.cleanup.callback(arena.cluster.delete, "Node", self.name)
        arena.cleanup.callback(setattr, self, "_removed", True)
        threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True).start()

    @property
    def pod_template(self) -> Object:
        return {"spec": {"nodeName": self.name, "tolerations": [{"operator": "Exists"}]}}

    async def _serve(self) -> None:
        async def log(_: web.Request) -> web.Response:
            return web.Response(text=f"{datetime.now(UTC):%FT%T.%f}000Z done\n")

        app, tls, state = (
            web.Application(),
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH),
            Path(os.environ["CLUSTER_STATE"]),
        )
        app.router.add_get("/containerLogs/{rest:.*}", log)
        tls.load_cert_chain(state / "tls.crt", state / "tls.key")
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, HOST_IP, self._port, ssl_context=tls).start()
        async with await connect() as api, asyncio.TaskGroup() as writes:
            while not self._removed:
                with suppress(ApiError):
                    async for pod in self._new_pods(api):
                        self.last_pod_at = time.perf_counter()
                        writes.create_task(self._run(api, pod))
        await runner.cleanup()

    async def _new_pods(self, api: Api) -> AsyncIterator[Object]:
        waiting = f"spec.nodeName={self.name},status.phase=Pending"
        options = {"watch": "true", "fieldSelector": waiting, "timeoutSeconds": "60"}
        async with api.open("GET", path_of("pods", None), params=options, headers=METADATA_ONLY, timeout=70) as events:
            async for line in events.content:
                if (event := orjson.loads(line))["type"] == "ADDED":
                    yield event["object"]["metadata"]

    async def _run(self, api: Api, pod: Object) -> None:
        now = format_time(time.time())
        ended = {"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}}
        state = {"running": {"startedAt": now}} if self.holding else ended
        container = {"name": "main", "state": state, "image": "", "imageID": "", "ready": False, "restartCount": 0}
        status = {"phase": "Running" if self.holding else "Succeeded", "containerStatuses": [container]}
        path = path_of("pods", pod["namespace"], pod["name"]) + "/status"
        kind = "application/merge-patch+json"
        await api.retry_until_done(
            "PATCH", path, {"status": status}, content_type=kind, headers=METADATA_ONLY, accept=(404,)
        )
