"""Without a cluster there are no resources to write. The database alone has the run."""

import uuid

from dagwright.core.records import RunRecord
from dagwright.engine.ports import Ref
from dagwright.resources.status import Status


class NoCluster:
    async def create_run(self, run: RunRecord) -> str:
        return str(uuid.uuid4())

    async def delete(self, ref: Ref) -> None:
        return None

    async def write_status(self, ref: Ref, status: Status) -> None:
        return None

    def announce(self, ref: Ref, reason: str, message: str, warning: bool) -> None:
        return None
