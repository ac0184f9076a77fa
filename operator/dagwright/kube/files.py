"""What a run's pods need to exist first: the ConfigMap with its Dag's files, and the claim of its workspace."""

import asyncio
from weakref import WeakValueDictionary

from cachetools import LRUCache

from dagwright.core.launches import Launch
from dagwright.core.records import RunRecord
from dagwright.kube.api import METADATA_ONLY, Api, path_of
from dagwright.kube.isolation import isolated
from dagwright.kube.pod_specs import build_files, files_name
from dagwright.kube.workspaces import build_claim, claim_name
from dagwright.resources.dag import Workspace


class RunFiles:
    """A ConfigMap exists only while its run goes on."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._present: set[str] = set()
        # A run that is reopened may need its files while they are still being removed.
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def provide(self, launch: Launch) -> None:
        name, path = files_name(launch.run), path_of("configmaps", launch.run.namespace)
        async with self._locks.setdefault(name, asyncio.Lock()):
            if name not in self._present:
                await self._api.retry_until_done(
                    "POST", path, build_files(launch), accept=(409,), headers=METADATA_ONLY
                )
                self._present.add(name)

    async def remove(self, run: RunRecord) -> None:
        name = files_name(run)
        async with self._locks.setdefault(name, asyncio.Lock()):
            self._present.discard(name)
            with isolated(f"delete the ConfigMap {run.namespace}/{name}"):  # It still goes with its DagRun.
                path = path_of("configmaps", run.namespace, name)
                await self._api.retry_until_done("DELETE", path, accept=(400, 403, 404))


class Workspaces:
    """A claim goes with its DagRun, so the operator needs no right to delete it."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._present: LRUCache[str | None, bool] = LRUCache(10_000)

    async def provide(self, run: RunRecord, workspace: Workspace) -> None:
        if run.uid not in self._present:
            path, claim = path_of("persistentvolumeclaims", run.namespace), build_claim(run, workspace)
            # A quota refuses a create before its name is checked, so a claim that exists must not be sent again.
            if not await self._api.retry_until_done(
                "GET", f"{path}/{claim_name(run)}", accept=(404,), headers=METADATA_ONLY
            ):
                await self._api.retry_until_done("POST", path, claim, accept=(409,), headers=METADATA_ONLY)
            self._present[run.uid] = True
