"""The watch on task pods.

It does not go through kopf: a pod has about eight events, and kopf's queue, worker and bookkeeping for each cost a
quarter of the operator's CPU. Each watch lasts half a minute, and goes on from a list that is taken just before it. So
a connection that has stalled is soon replaced, and a watch that has fallen behind skips what is out of date.
"""

import asyncio
import logging
import time
from contextlib import suppress

from dagwright.core.pauses import pauses
from dagwright.kube.api import Api, ApiError, path_of
from dagwright.kube.objects import decode
from dagwright.kube.pods import PodLauncher
from dagwright.resources.base import TASK_LABEL

_SECONDS = 30

log = logging.getLogger(__name__)


async def watch_pods(api: Api, namespace: str | None, pods: PodLauncher) -> None:
    """Never returns."""
    delays = pauses()
    while True:
        wait, began = 0.0, time.monotonic()
        options = {"watch": "true", "labelSelector": TASK_LABEL, "timeoutSeconds": str(_SECONDS)}
        # A busy API server refuses lists first. Without a version, the watch begins with the state of every pod.
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(_SECONDS):
                options["resourceVersion"] = await pods.resync(namespace)
        try:
            async with api.open("GET", path_of("pods", namespace), params=options, timeout=_SECONDS + 5) as response:
                rest = b""
                async for chunk in response.content.iter_any():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for event in map(decode, lines):
                        if event["type"] != "ERROR":  # The server ends the watch after one.
                            pods.on_event(event["object"], event["type"] == "DELETED")
        except ApiError as error:
            log.log(logging.DEBUG if error.transient else logging.WARNING, "Cannot watch pods: %s", error.message)
            wait = error.retry_after
        if time.monotonic() - began > _SECONDS / 2:
            delays = pauses()
        else:
            wait = max(next(delays), wait)
        await asyncio.sleep(wait)
