"""Choosing one leader among the replicas, by a Lease.

No clocks are compared between machines. A replica takes the Lease over when it has seen it unchanged for its whole
duration, and the holder trusts it for less than that, counted from before it sent the renewal.
"""

import asyncio
import logging
import time
from datetime import UTC, datetime

from dagwright.core.failures import FatalError
from dagwright.kube.api import Api, ApiError, path_of
from dagwright.kube.objects import Object
from dagwright.resources.base import GROUP

_DURATION = 10
_TRUSTED_FOR = 8
_RENEW_EVERY = 2
_ASK_EVERY = 0.25
_PEER = f"{GROUP}/peer-url"

log = logging.getLogger(__name__)


class LeaseLostError(FatalError):
    """Another replica holds the Lease."""


class Lease:
    def __init__(self, api: Api, namespace: str, name: str, identity: str, own_url: str) -> None:
        """Only one process at a time may have an identity. One that restarts with it need not wait for itself."""
        self._api, self._namespace, self._name = api, namespace, name
        self._identity, self.own_url = identity, own_url
        self._path = path_of("leases", namespace, name)
        self._lease: Object | None = None
        self._trusted_until = 0.0
        self._renewed = asyncio.Event()
        self.leader_url: str | None = None
        """Where to reach the leader, while it is another replica."""
        self.stood_by = False
        self.took_over = False
        """The last holder did not give the Lease up, so it may only be frozen."""

    @property
    def trusted(self) -> bool:
        """Whether the Lease was renewed so recently that no other replica can have taken it."""
        return time.monotonic() < self._trusted_until

    async def acquire(self) -> None:
        version, holder, unchanged_since = None, None, 0.0
        while True:
            try:
                # Deleting the Lease does not stop its holder, so one that has vanished is waited out as well.
                if (lease := await self._read()) and lease["metadata"]["resourceVersion"] != version:
                    version, holder = lease["metadata"]["resourceVersion"], _holder(lease)
                    unchanged_since = time.monotonic()
                if holder in (None, self._identity) or time.monotonic() - unchanged_since > _DURATION:
                    self.took_over |= holder not in (None, self._identity)
                    await self._write(lease)
                    self.leader_url = None
                    return
                if lease:
                    self._stand_by(lease)
            except ApiError as error:
                if error.status != 409:
                    log.warning("Waiting for the Lease: %s", error.message)
                    version = None  # The holder could not renew it either, and gets its time again.
                    await asyncio.sleep(max(_RENEW_EVERY, error.retry_after))
            await asyncio.sleep(_ASK_EVERY)

    async def keep(self) -> None:
        """Ends only by raising LeaseLostError. While the API server is away, `held` blocks and this keeps trying."""
        while True:
            await asyncio.sleep(_RENEW_EVERY if self._lease else _ASK_EVERY)
            try:
                if lease := self._lease:
                    await self._write(lease)
                    continue
                if (lease := await self._read()) and _holder(lease) != self._identity:
                    raise LeaseLostError(f"{_holder(lease) or 'Another replica'} has taken over the Lease")
                await self._write(lease)
                log.info("The Lease is renewed again")
            except ApiError as error:
                if self._lease:
                    log.warning("Cannot renew the Lease: %s", error.message)
                self._lease = None
                await asyncio.sleep(min(error.retry_after, _RENEW_EVERY))

    async def held(self) -> None:
        """Waits until the Lease is trusted."""
        while not self.trusted:
            self._renewed.clear()
            await self._renewed.wait()

    async def release(self) -> None:
        """Lets a standby take over at once."""
        self._trusted_until = 0
        patch = [
            {"op": "test", "path": "/spec/holderIdentity", "value": self._identity},
            {"op": "remove", "path": "/spec/holderIdentity"},
        ]
        try:
            await self._api.request("PATCH", self._path, patch, content_type="application/json-patch+json", timeout=3)
        except ApiError as error:
            if error.transient:
                log.warning("Cannot release the Lease, so a standby waits for it to expire: %s", error.message)

    def _stand_by(self, lease: Object) -> None:
        url = lease["metadata"].get("annotations", {}).get(_PEER, "")
        if url != self.leader_url:
            log.info("Standing by, since %s leads", _holder(lease))
        self.leader_url, self.stood_by = url, True

    async def _read(self) -> Object | None:
        try:
            lease: Object = await self._api.request("GET", self._path, timeout=5)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return lease

    async def _write(self, lease: Object | None) -> None:
        """Fails with 409 if anyone has written since `lease` was read."""
        sent_at = time.monotonic()
        metadata: Object = {"name": self._name, "annotations": {_PEER: self.own_url}}
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": self._identity, "leaseDurationSeconds": _DURATION, "renewTime": now}
        if lease:
            body = {"metadata": metadata | {"resourceVersion": lease["metadata"]["resourceVersion"]}, "spec": spec}
            self._lease = await self._api.request("PUT", self._path, body, timeout=5)
        else:
            body = {"metadata": metadata, "spec": spec}
            self._lease = await self._api.request("POST", path_of("leases", self._namespace), body, timeout=5)
        self._trusted_until = sent_at + _TRUSTED_FOR
        self._renewed.set()


def _holder(lease: Object | None) -> str | None:
    return (lease.get("spec", {}).get("holderIdentity") or None) if lease else None
