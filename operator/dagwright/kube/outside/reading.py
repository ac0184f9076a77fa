"""Reading one object and having it judged, within a budget of memory. Nothing of it is kept between two looks."""

import asyncio
from itertools import islice

from dagwright.core.fair_queue import FairQueue
from dagwright.core.json_text import JsonText
from dagwright.core.outcomes import Report
from dagwright.core.pacing import Pacer
from dagwright.core.records import Outcome
from dagwright.core.resource.port import Judge, Sighting, Submission
from dagwright.core.resource.targets import Target
from dagwright.core.resource.verdicts import field_at, one_line
from dagwright.core.resource.workloads import verdict_on
from dagwright.kube.api import TooLargeError
from dagwright.kube.objects import Object, encoded
from dagwright.kube.outside.access import Access
from dagwright.kube.outside.watching import ObjectWatch
from dagwright.kube.owned_pods import OwnedPods
from dagwright.resources.settings import KIB, MIB

_SMALLEST_READ = 64 * KIB
_BYTES_PER_SECOND = MIB
_MOST_STATUS_FIELDS = 100


class Reader:
    def __init__(
        self,
        submission: Submission,
        access: Access,
        watch: ObjectWatch,
        pods: OwnedPods,
        reads: FairQueue,
        pacer: Pacer,
    ) -> None:
        self._target, self._namespace = submission.target, submission.run.namespace
        self._access, self._watch, self._pods, self._reads, self._pacer = access, watch, pods, reads, pacer
        self.progress = ""
        """What the object last said of how it is doing."""
        self.status = ""
        """A sentence that quotes its last status."""

    async def look(self, uid: str | None, judge: Judge) -> Report | None:
        size = 0

        async def before_decoding(length: int) -> None:
            nonlocal size
            size = length
            await self._pacer.wait(self._namespace)
            self._pacer.charge(2 * length)

        async with self._reads.hold(self._namespace) as lower_to:
            self._watch.is_stale = False
            seen = self._sighting_of(uid, await self._access.read(before_decoding))
            if not isinstance(seen, Sighting):
                return seen
            # A large object keeps its share for a while, which bounds the rate at which a namespace's are read.
            if size < _SMALLEST_READ:
                lower_to(_SMALLEST_READ)
            if (report := await judge(seen)) is None and size >= _SMALLEST_READ:
                await asyncio.sleep(size / _BYTES_PER_SECOND)
            return report

    def _sighting_of(self, uid: str | None, body: Object | None) -> Sighting | Report | None:
        """None if it has not changed."""
        if body is None or body["metadata"]["uid"] != uid:
            return lost(self._target)
        if body["metadata"]["resourceVersion"] == self._watch.version:
            return None
        self._watch.version = body["metadata"]["resourceVersion"]
        body = body | {"metadata": {key: value for key, value in body["metadata"].items() if key != "managedFields"}}
        if (text := encoded(body)) is None:
            raise TooLargeError
        verdict = verdict_on(body, self._access.collection.has_status)
        if field_at(body, "metadata.deletionTimestamp") and not verdict.is_final:
            return lost(self._target)
        self.progress, self.status = verdict.message, _status_of(body)
        self._pods.join(body)
        return Sighting(JsonText.of_chunks([text]), verdict, status=self.status)


def lost(target: Target) -> Report:
    message = f"The {target} was deleted before the task had seen its end"
    return Report(Outcome.DISRUPTED, reason="ResourceDeleted", message=message)


def _status_of(body: Object) -> str:
    """Short fields come first, so that a long list of conditions is cut and not the counts or the phase."""
    status, title = body.get("status"), f"The {body['kind']} {body['metadata']['name']}"
    if not status:
        return f"{title} had no status"
    if isinstance(status, dict):
        fields = islice(status.items(), _MOST_STATUS_FIELDS)
        status = dict(sorted(fields, key=lambda each: len(encoded(dict([each])) or b"")))
    return f"{title} had the status {one_line((encoded(status) or b'').decode())}"
