"""The Secret with the keys that stored values are encrypted with.

`key` is the newest. Entries named `key-...` are earlier ones, which a rotation under way or an old backup may need.
"""

import asyncio
import base64
import logging

from dagwright.kube.api import Api, ApiError, path_of
from dagwright.kube.objects import Object
from dagwright.store.encryption import id_of, new_key
from dagwright.store.schema import UnusableDatabaseError

log = logging.getLogger(__name__)


class KeySecret:
    def __init__(self, api: Api, namespace: str, name: str) -> None:
        self._api, self._namespace, self._name = api, namespace, name
        self._path = path_of("secrets", namespace, name)
        self._loop = asyncio.get_running_loop()

    async def provide(self, create: bool) -> list[bytes]:
        """Reads the keys, and may first create the Secret. Helm does not own that one, so it outlives the release."""
        secret = await self._api.retry_until_done("GET", self._path, accept=(404,))
        if secret is None and create:
            body = {"metadata": {"name": self._name}, "stringData": {"key": new_key().decode()}}
            await self._api.retry_until_done("POST", path_of("secrets", self._namespace), body, accept=(409,))
            secret = await self._api.retry_until_done("GET", self._path)
        return self._keys_in(secret or {})

    async def read(self) -> list[bytes]:
        return self._keys_in(await self._api.request("GET", self._path, timeout=5))

    def read_on_thread(self) -> list[bytes]:
        """A blocking `read`, for threads other than the event loop's. Returns no keys if it fails."""
        try:
            return asyncio.run_coroutine_threadsafe(self.read(), self._loop).result(6)
        except (ApiError, UnusableDatabaseError, TimeoutError) as error:
            log.warning("Cannot read the Secret %s/%s: %s", self._namespace, self._name, error)
            return []

    async def renew(self) -> bytes:
        """Adds a new `key` and keeps the one before it, in one write that fails if the Secret has changed."""
        secret = await self._api.request("GET", self._path)
        old, new = self._keys_in(secret)[0], new_key()
        data = {"key": base64.b64encode(new).decode(), f"key-{id_of(old).hex()}": secret["data"]["key"]}
        patch = {"metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]}, "data": data}
        await self._api.request("PATCH", self._path, patch, content_type="application/merge-patch+json")
        return new

    def _keys_in(self, secret: Object) -> list[bytes]:
        data = secret.get("data") or {}
        if "key" not in data:
            raise UnusableDatabaseError(
                f'The Secret {self._namespace}/{self._name} must hold the encryption key under "key". '
                "If the database has been used, restore the Secret that it was used with"
            )
        return [base64.b64decode(data[name]) for name in sorted(data) if name.partition("-")[0] == "key"]
