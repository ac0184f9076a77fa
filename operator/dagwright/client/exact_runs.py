"""Operations on a DagRun, for a run that is given as NAME~ID. Only the history knows which DagRun that is."""

from typing import TypeVar

from dagwright.api.actions import Act, ChangeRun, GetDagRun
from dagwright.api.errors import ConflictError, MissingError
from dagwright.api.runs import GetRunRow
from dagwright.client.base import History
from dagwright.client.resources import Resources
from dagwright.core.staleness import ANOTHER_RUN
from dagwright.kube.objects import Object
from dagwright.resources.dagrun import Seen

Request = TypeVar("Request", Act, ChangeRun)

_GONE = "The DagRun of {} is gone, and only its history is left. Trigger a new run"


async def by_name(history: History, request: Request) -> Request:
    """The same request with the DagRun's name. Its `seen` keeps it from reaching another run of that name."""
    if "~" not in request.run:
        return request
    row = await history(GetRunRow(run=request.run))
    if not row.seen:
        raise ConflictError(_GONE.format(request.run))
    if request.seen and request.seen.uid != row.uid:
        raise ConflictError(ANOTHER_RUN)
    return request.model_copy(update={"run": row.name, "seen": request.seen or Seen.parse(row.seen)})


async def get_dag_run(resources: Resources, history: History, query: GetDagRun) -> Object:
    if "~" not in query.run:
        return await resources.get("dagruns", query.run)
    row = await history(GetRunRow(run=query.run))
    found = None if row.removed else await resources.find("dagruns", row.name)
    if not found or found["metadata"]["uid"] != row.uid:
        raise MissingError(_GONE.format(query.run))
    return found
