"""The pages about what is applied in the namespace: its Dags, one Dag's grid of runs, and its trigger form."""

import asyncio
import time
from contextlib import suppress
from secrets import token_hex

from aiohttp import web

from dagwright.api.actions import Trigger
from dagwright.api.dags import DagDetail, ListDags
from dagwright.api.errors import ClientError, MissingError, RefusedError
from dagwright.api.runs import GetGrid
from dagwright.core.names import kube_name
from dagwright.resources.dag import DagSpec
from dagwright.resources.values import parse_time
from dagwright.ui import param_form
from dagwright.ui.notices import Notice
from dagwright.ui.visits import PAGE_SIZE, Visit

_RUNS_IN_GRID = 25
_ROWS_IN_GRID = 50
_WAIT_FOR_NEW_RUN_SECONDS = 5


async def dags(visit: Visit) -> web.Response:
    page = await visit.client.call(
        ListDags(search=visit.text("search") or "", recent=True, offset=visit.offset, limit=PAGE_SIZE)
    )
    return visit.render("dags.html", page=page)


async def grid(visit: Visit) -> web.Response:
    name, dag = visit.required("dag"), None
    with suppress(MissingError):  # A deleted Dag still has its history.
        dag = await visit.client.dag(name, spec=False)
        name = dag.name
    found = await visit.client.call(
        GetGrid(
            dag=name, before=visit.number("before"), limit=_RUNS_IN_GRID, first_row=visit.offset, rows=_ROWS_IN_GRID
        )
    )
    if dag is None and not found.runs:
        raise MissingError(f'There is no Dag "{name}" in the namespace {visit.client.namespace}.')
    seconds = [(run.finished_at or time.time()) - run.started_at if run.started_at else 0 for run in found.runs]
    shares = [max(0, took) / max(*seconds, 1e-3) for took in seconds]
    rights = await visit.rights()
    return visit.render(
        "dag.html", name=name, dag=dag, grid=found, shares=shares, rows_in_grid=_ROWS_IN_GRID, rights=rights
    )


async def trigger_form(visit: Visit) -> web.Response:
    detail = await visit.client.dag(visit.required("dag"))
    # The form carries the run's name, so that sending it twice starts one run.
    name = kube_name(f"{detail.name}-{token_hex(3)}")
    return await _form(visit, detail, {"name": name}, {})


async def trigger(visit: Visit) -> web.Response:
    detail, form = await asyncio.gather(visit.client.dag(visit.required("dag")), visit.form())
    params, errors = param_form.read_params(_spec(detail), form)
    if logical_date := form.get("logicalDate", "").strip():
        try:
            parse_time(logical_date)
        except ValueError as error:
            errors["logicalDate"] = str(error)
    if errors:
        return await _form(visit, detail, form, errors)
    dag = detail.name
    try:
        request = Trigger(
            dag=dag, params=params, name=form.get("name", "").strip() or None, logical_date=logical_date or None
        )
        run = (await visit.client.call(request)).name
    except ClientError as error:
        return await _form(visit, detail, form, {"": str(error)})
    if await _wait_until_in_history(visit, run):
        return visit.redirect(Notice(f"Started {run}."), "run", run=run)
    text = f"Created {run}, but no operator has taken it up yet. `kubectl describe dagrun {run}` says why."
    return visit.redirect(Notice(text, failed=True), "dag", dag=dag)


async def _form(visit: Visit, detail: DagDetail, form: dict[str, str], errors: dict[str, str]) -> web.Response:
    spec = _spec(detail)
    return visit.render(
        "trigger.html",
        400 if errors else 200,
        dag=detail,
        zone=spec.time_zone,
        fields=param_form.fields_of(spec),
        extra=param_form.EXTRA if param_form.takes_more(spec) else None,
        form=form,
        errors=errors,
        rights=await visit.rights(),
    )


def _spec(detail: DagDetail) -> DagSpec:
    if detail.spec is None:
        raise RefusedError(f"{detail.name} cannot run: {detail.problem}")
    return detail.spec


async def _wait_until_in_history(visit: Visit, run: str) -> bool:
    """Waits a few seconds for a new run to appear in the history, and returns whether it did."""
    with suppress(TimeoutError, ClientError):
        async with asyncio.timeout(_WAIT_FOR_NEW_RUN_SECONDS):
            while True:
                with suppress(MissingError):
                    # An older run of the same name may be in the history.
                    if not (await visit.client.run_row(run)).removed:
                        return True
                await asyncio.sleep(0.1)
    return False
