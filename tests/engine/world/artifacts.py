"""The store for artifacts, and the part of a pod that moves files. A file's content is one string."""

import asyncio
import hashlib
import uuid
from collections import Counter

from dagwright.core.failures import TaskError
from dagwright.engine.artifacts import Upload
from dagwright.runtime.references import ID_PREFIX, reference_to


class Store:
    """It outlives every operator. An address is the artifact's id."""

    uses_bucket = True

    def __init__(self):
        self.contents = {}
        self.is_away = False
        self.counts = Counter()

    def check_usable(self):
        pass

    def volume_size(self):
        return 0

    async def sign(self, artifacts, method):
        await asyncio.sleep(0.001)
        return [{"addresses": [each.id]} for each in artifacts]

    async def are_whole(self, artifacts):
        await asyncio.sleep(0.01)
        return [len(self.contents.get(each.id, "")) == each.size for each in artifacts]

    async def delete(self, artifacts):
        await asyncio.sleep(0.01)
        if self.is_away:
            return []
        self.counts["artifacts deleted"] += sum(self.contents.pop(each.id, None) is not None for each in artifacts)
        return list(artifacts)

    async def upload(self, api, name, content):
        """Gives the reference."""
        artifact, digest = ID_PREFIX + uuid.uuid4().hex, f"sha256:{hashlib.sha256(content.encode()).hexdigest()}"
        await api.begin_artifacts([Upload(artifact, name, len(content), False)])
        await asyncio.sleep(0.2)
        self.contents[artifact] = content
        self.counts["artifacts stored"] += 1
        await api.finish_artifacts({artifact: digest})
        return reference_to(artifact, name, len(content), digest, False, False)

    async def download(self, api, value):
        """The value with each file's content in place of its reference."""
        if isinstance(value, list):
            return [await self.download(api, each) for each in value]
        if not isinstance(value, dict):
            return value
        [signed] = await api.open_artifacts([(value["id"], value["name"])])
        await asyncio.sleep(0.2)
        if signed["addresses"][0] not in self.contents:
            raise TaskError("ArtifactDamaged", f"{value['name']} is gone")
        self.counts["artifacts read"] += 1
        return self.contents[signed["addresses"][0]]

    async def fetch_inputs(self, api):
        return {name: await self.download(api, value) for name, value in (await api.inputs(2**30)).items()}

    async def store_outputs(self, api, names, files):
        if missing := [name for name in names if name not in files]:
            raise TaskError("MissingOutput", f"The task has not written {missing[0]}")
        await api.put_outputs({name: await self.upload(api, name, files[name]) for name in names})
