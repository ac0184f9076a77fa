"""The watch on task pods.

It does not go through kopf: a pod has about eight events, and kopf's queue, worker and bookkeeping for each cost a
quarter of the operator's CPU. Each watch begins with the state of every pod and lasts a minute, so there is no
resource version to expire, and a connection that has stalled is soon replaced. A deletion between two watches is left
to `PodLauncher.resync`.
"""

import asyncio
import logging
from collections.abc import Callable

from dagwright.core.pauses import pauses
from dagwright.kube.api import Api, ApiError, path_of
from dagwright.kube.objects import Object, decode
from dagwright.resources.base import TASK_LABEL

_SECONDS = 60

log = logging.getLogger(__name__)


async def watch_pods(api: Api, namespace: str | None, on_event: Callable[[Object, bool], None]) -> None:
    """Never returns."""
    options = {"watch": "true", "labelSelector": TASK_LABEL, "timeoutSeconds": str(_SECONDS)}
    delays = pauses()
    while True:
        wait = 0.0
        try:
            async with api.open("GET", path_of("pods", namespace), params=options, timeout=_SECONDS + 10) as response:
                delays, rest = pauses(), b""
                async for chunk in response.content.iter_any():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for event in map(decode, lines):
                        if event["type"] != "ERROR":  # The server ends the watch after one.
                            on_event(event["object"], event["type"] == "DELETED")
        except ApiError as error:
            log.log(logging.DEBUG if error.transient else logging.WARNING, "Cannot watch pods: %s", error.message)
            wait = error.retry_after
        await asyncio.sleep(max(next(delays), wait))
