"""`task_state_store` and `asset_state_store`: values that outlive a try, and values that outlive a run."""

from __future__ import annotations

import json

from dagwright.runtime import values
from dagwright.runtime.api import Api
from dagwright.runtime.stores import ABSENT, path_of, with_stored_files, within_limit, without_files
from dagwright.sdk.exceptions import FailTask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

NEVER_EXPIRE = None
"""As a `retention`. A task's state is kept as long as its run."""


class _Store:
    def __init__(self, api: Api, limit: int) -> None:
        self._api, self._limit = api, limit

    def _path(self, key: str) -> str:
        raise NotImplementedError

    def _read(self, data: Any) -> Any:
        return values.decode(data)

    def _written(self, value: Any) -> Any:
        return with_stored_files(self._api, values.encode(value))

    def get(self, key: str, default: Any = None) -> Any:
        data = self._api.get(self._path(key), ABSENT)
        return default if data is ABSENT else self._read(data)

    def set(self, key: str, value: Any, *, retention: object = None) -> None:
        """Returns once the value is committed."""
        if retention is not NEVER_EXPIRE:
            raise FailTask("state cannot expire. Leave out retention, and store the time with the value")
        self._api.call("PUT", self._path(key), within_limit(self._written(value), self._limit, f"the state {key!r}"))

    def delete(self, key: str) -> None:
        self._api.call("DELETE", self._path(key))

    async def aget(self, key: str, default: Any = None) -> Any:
        return self.get(key, default)

    async def aset(self, key: str, value: Any, *, retention: object = None) -> None:
        self.set(key, value, retention=retention)

    async def adelete(self, key: str) -> None:
        self.delete(key)


class TaskStateStore(_Store):
    """Lets a retry find what an earlier try began."""

    def _path(self, key: str) -> str:
        return path_of("state", key)


class AssetStateStore(_Store):
    """Each value is a variable of the namespace. Without `[asset]` it is that of the task's only inlet or outlet."""

    def __init__(self, api: Api, limit: int, assets: Callable[[], Sequence[Any]]) -> None:
        super().__init__(api, limit)
        self._assets = assets

    def __getitem__(self, asset: Any) -> AssetStateStore:
        found = [each for each in self._assets() if asset.name == each.name or asset.uri == each.uri]
        if not found:
            raise KeyError(f"{asset} is neither an inlet nor an outlet of the task")
        return AssetStateStore(self._api, self._limit, lambda: found[:1])

    def _path(self, key: str) -> str:
        if len(names := {each.name for each in self._assets()}) != 1:
            raise ValueError(f"the task has {len(names)} assets. Write asset_state_store[ASSET]")
        return path_of("variables", f"asset:{names.pop()}:{key}")

    def _read(self, data: Any) -> Any:
        return values.decode(json.loads(data))

    def _written(self, value: Any) -> Any:
        return json.dumps(without_files(values.encode(value), "an asset's state"))
