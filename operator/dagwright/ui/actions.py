"""The buttons. Each POST redirects to the page that it came from, with a notice of the result."""

from collections.abc import Mapping
from typing import Any

from aiohttp import web

from dagwright.api.actions import RETRY, Act, ChangeRun, Done
from dagwright.api.attention import DagChange, GetRunVersion
from dagwright.api.dags import ChangeDag
from dagwright.api.errors import ClientError, RefusedError
from dagwright.api.operation import Operation
from dagwright.api.runs import RunRow
from dagwright.core.records import UNMAPPED
from dagwright.resources.dagrun import ActionType, Seen
from dagwright.ui.notices import Notice
from dagwright.ui.visits import Visit


async def for_buttons(visit: Visit, run: RunRow) -> dict[str, Any]:
    """What `buttons.html` needs to know."""
    rights, change = await visit.rights(), DagChange.NONE
    if rights.act and run.started_at and not run.removed:
        change = (await visit.client.call(GetRunVersion(run=run.exact))).dag_change
    return {"run": run, "rights": rights, "dag_change": change}


async def act_on_run(visit: Visit) -> web.Response:
    run, task, index = visit.required("run"), visit.text("task"), visit.number("index", UNMAPPED)
    form = await visit.form()
    if index == UNMAPPED or "allInstances" in form:
        index = None
    try:
        notice = Notice((await visit.client.call(_request(run, task, index, form))).message)
    except ClientError as error:
        notice = Notice(str(error), failed=True)
    return visit.redirect(notice, "task" if task else "run", run=run, task=task, index=index)


async def act_on_dag(visit: Visit) -> web.Response:
    dag, verb = visit.required("dag"), (await visit.form()).get("do")
    if verb not in ("suspend", "resume"):
        raise RefusedError("A Dag can be suspended or resumed.")
    try:
        await visit.client.call(ChangeDag(dag=dag, suspend=verb == "suspend"))
        notice = Notice("Suspended. Runs that have started go on." if verb == "suspend" else "Resumed.")
    except ClientError as error:
        notice = Notice(str(error), failed=True)
    return visit.redirect(notice, "dag", dag=dag)


def _request(run: str, task: str | None, index: int | None, form: Mapping[str, str]) -> Operation[Done]:
    verb, seen = form.get("do", ""), _seen(form)
    options: dict[str, Any] = {"latest_version": "latestVersion" in form, "note": form.get("note", "").strip()}
    match verb:
        case "cancel":
            return ChangeRun(run=run, seen=seen, cancel=True)
        case "suspend" | "resume":
            return ChangeRun(run=run, seen=seen, suspend=verb == "suspend")
        case "retry":
            return Act(run=run, seen=seen, type=ActionType.CLEAR, **RETRY, **options)
        case _ if verb in list(ActionType):
            options |= {"downstream": "downstream" in form, "only_failed": "onlyFailed" in form}
            options |= {"tasks": (task,) if task else (), "map_indexes": () if index is None else (index,)}
            return Act(run=run, seen=seen, type=ActionType(verb), **options)
    raise RefusedError("There is no such action.")


def _seen(form: Mapping[str, str]) -> Seen:
    try:
        return Seen.parse(form.get("seen", ""))
    except ValueError:
        raise RefusedError("The page did not say which run it showed. Look again, and repeat the action.") from None
