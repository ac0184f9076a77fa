"""The ConfigMap that carries a Dag's files to the pods of one run. It exists only while the run goes on."""

import asyncio
from weakref import WeakValueDictionary

from dagwright.core.launches import Launch
from dagwright.core.records import RunRecord
from dagwright.kube.api import METADATA_ONLY, Api, path_of
from dagwright.kube.isolation import isolated
from dagwright.kube.pod_specs import build_files, files_name


class RunFiles:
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
