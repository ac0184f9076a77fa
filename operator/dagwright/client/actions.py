"""Actions on a run. Each is one write to its DagRun, so that RBAC and the audit log cover it."""

import asyncio
import secrets
import time
from collections.abc import Callable

from pydantic import ValidationError

from dagwright.client.errors import RefusedError, UnavailableError
from dagwright.client.resources import Resources, is_observed
from dagwright.client.views import Request
from dagwright.kube.objects import Object
from dagwright.resources.dagrun import MOST_ACTIONS, Action, ActionType
from dagwright.resources.problems import InvalidError, problems_of
from dagwright.resources.status import FINISHED, Phase

ACKNOWLEDGE_SECONDS = 30
# How many acknowledged actions stay in the spec. The admission policy compares every pair of entries, so the list is
# kept short. The history keeps them all.
_ANSWERS_KEPT = 10


async def act(resources: Resources, run: str, action: ActionType, request: Request) -> str:
    """Adds the action to the DagRun, waits for the operator's answer, and returns its message."""
    seen = await dag_run(resources, run)
    entry = _entry(action, request, await _signature(resources, run, action))
    while not await resources.change("dagruns", seen, _with_action(seen, entry)):
        seen = await dag_run(resources, run)
    answer = _answers(await _until(resources, run, lambda now: entry["id"] in _answers(now)))[entry["id"]]
    if answer["result"] != "Applied":
        raise RefusedError(answer.get("message") or f"The operator refused to {action}")
    return str(answer.get("message", ""))


async def cancel(resources: Resources, run: str) -> None:
    seen = await dag_run(resources, run)
    phase = seen.get("status", {}).get("phase")
    if phase == Phase.CANCELLED:
        return
    if phase in FINISHED:
        raise RefusedError(f"Run {run} has already ended as {phase}")
    if seen["spec"].get("cancel") and _answers(seen):
        # A run that was retried may still have `cancel: true`, and only a change to true cancels it.
        await resources.set("dagruns", run, cancel=False)
        await _until(resources, run, is_observed)
    await resources.set("dagruns", run, cancel=True)


async def dag_run(resources: Resources, run: str) -> Object:
    if "~" in run:
        raise RefusedError(f"The DagRun of {run} is gone, and only its history is left. Trigger a new run")
    return await resources.get("dagruns", run)


async def _signature(resources: Resources, run: str, action: ActionType) -> str:
    """The user name for the action's `by`, or nothing.

    Setting `by` needs the RBAC verb `approve`. Marking an ordinary task does not, so a mark is signed only if allowed.
    """
    if action is ActionType.CLEAR:
        return ""
    signs = action in (ActionType.APPROVE, ActionType.REJECT) or await resources.may("approve", "dagruns", run)
    return await resources.user() if signs else ""


def _entry(action: ActionType, request: Request, by: str) -> Object:
    given = {
        "id": f"{action}-{secrets.token_hex(5)}",
        "type": action,
        "tasks": list(request.tasks),
        "mapIndexes": list(request.map_indexes),
        "downstream": request.downstream,
        "onlyFailed": request.only_failed,
        "latestVersion": request.latest_version,
        "note": request.note,
        "by": by,
    }
    try:
        return Action.model_validate(given).model_dump(mode="json", exclude_defaults=True)
    except ValidationError as error:
        raise RefusedError(str(InvalidError(problems_of(error)))) from None


def _with_action(run: Object, entry: Object) -> Object:
    actions = run["spec"].get("actions", [])
    if len(actions) >= 2 * _ANSWERS_KEPT:
        answered = _answers(run)
        old = [each["id"] for each in actions if each["id"] in answered][:-_ANSWERS_KEPT]
        actions = [each for each in actions if each["id"] not in old]
    if len(actions) >= MOST_ACTIONS:
        raise RefusedError(f"The run has {MOST_ACTIONS} actions, and no operator is handling them. Check that one runs")
    restarts = entry["type"] == ActionType.CLEAR and run["spec"].get("cancel")
    return {"actions": [*actions, entry]} | ({"cancel": False} if restarts else {})


def _answers(run: Object) -> dict[str, Object]:
    return {answer["id"]: answer for answer in run.get("status", {}).get("actions", [])}


async def _until(resources: Resources, run: str, holds: Callable[[Object], bool]) -> Object:
    give_up, pause = time.monotonic() + ACKNOWLEDGE_SECONDS, 0.05
    while not holds(now := await resources.get("dagruns", run)):
        if time.monotonic() > give_up:
            raise UnavailableError(
                f"No operator has answered in {ACKNOWLEDGE_SECONDS} s. The request stays in the DagRun, and is "
                f"carried out when one does. Check that one runs, and that it watches namespace {resources.namespace}"
            )
        await asyncio.sleep(pause := min(1.5 * pause, 0.5))
    return now
