"""Handles the buttons' POST requests. Each redirects to the page that it came from, with a notice of the result."""

from collections.abc import Mapping

from aiohttp import web

from dagwright.client.errors import ClientError, RefusedError
from dagwright.client.views import Request
from dagwright.core.records import UNMAPPED
from dagwright.resources.dagrun import ActionType, Seen
from dagwright.ui.visits import Notice, Visit


async def act_on_run(visit: Visit) -> web.Response:
    run, task, index = visit.required("run"), visit.text("task"), visit.number("index", UNMAPPED)
    form = await visit.form()
    if index == UNMAPPED or "allInstances" in form:
        index = None
    try:
        notice = Notice(await _act(visit, run, _request(task, index, form), form.get("do", "")))
    except ClientError as error:
        notice = Notice(str(error), failed=True)
    return visit.redirect(notice, "task" if task else "run", run=run, task=task, index=index)


async def act_on_dag(visit: Visit) -> web.Response:
    dag, verb = visit.required("dag"), (await visit.form()).get("do")
    if verb not in ("suspend", "resume"):
        raise RefusedError("A Dag can be suspended or resumed.")
    try:
        await visit.client.suspend_dag(dag, verb == "suspend")
        notice = Notice("Suspended. Runs that have started go on." if verb == "suspend" else "Resumed.")
    except ClientError as error:
        notice = Notice(str(error), failed=True)
    return visit.redirect(notice, "dag", dag=dag)


def _request(task: str | None, index: int | None, form: Mapping[str, str]) -> Request:
    return Request(
        tasks=(task,) if task else (),
        map_indexes=() if index is None else (index,),
        downstream="downstream" in form,
        only_failed="onlyFailed" in form,
        latest_version="latestVersion" in form,
        note=form.get("note", "").strip(),
        seen=_seen(form),
    )


def _seen(form: Mapping[str, str]) -> Seen:
    try:
        return Seen.parse(form.get("seen", ""))
    except ValueError:
        raise RefusedError("The page did not say which run it showed. Look again, and repeat the action.") from None


async def _act(visit: Visit, run: str, request: Request, verb: str) -> str:
    match verb:
        case "retry":
            return await visit.client.retry(run, request.latest_version, request.note, request.seen)
        case "cancel":
            await visit.client.cancel(run, request.seen)
            return "Cancelling. Teardowns and finally tasks still run."
        case "suspend":
            await visit.client.suspend_run(run, True, request.seen)
            return "Suspended. Tasks that are running go on."
        case "resume":
            await visit.client.suspend_run(run, False, request.seen)
            return "Resumed."
        case _ if verb in list(ActionType):
            return await visit.client.act(run, ActionType(verb), request)
    raise RefusedError("There is no such action.")
