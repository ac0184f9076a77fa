"""Creates DagRuns, Backfills and AssetUpdates. Creating one under a given name is idempotent."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from dagwright.api.actions import Created, Trigger
from dagwright.api.asset_updates import UpdateAsset
from dagwright.api.errors import ConflictError, ForbiddenError, RefusedError
from dagwright.client.resources import Resources, condition, is_name, is_observed, is_suspended, names_of
from dagwright.core.names import kube_name
from dagwright.core.params import resolve_params
from dagwright.kube.objects import Object
from dagwright.resources.asset_update import AssetUpdateSpec
from dagwright.resources.base import DISPOSABLE_ANNOTATION, REQUESTED_BY_ANNOTATION, Model
from dagwright.resources.dag import DagSpec
from dagwright.resources.dagrun import DagRunSpec
from dagwright.resources.problems import InvalidError, Problem, problems_of
from dagwright.resources.status import Phase

ParamCheck = Callable[[DagSpec, dict[str, Any], str], Awaitable[object]]
"""Takes a spec, a run's params and "namespace/dag". Raises `InvalidError`."""


async def spec_of(dag: Object) -> DagSpec:
    try:
        return await asyncio.to_thread(DagSpec.model_validate, dag["spec"])
    except ValidationError as error:
        raise ConflictError(f"Dag {dag['metadata']['name']} is not valid: {InvalidError(problems_of(error))}") from None


async def trigger(resources: Resources, check: ParamCheck, request: Trigger) -> Created:
    dag, name, params = request.dag, request.name, request.params
    names, hindrance = {dag}, ""
    try:
        found = await resources.dag(dag)
    except ForbiddenError:
        pass  # The right to create DagRuns is enough. The operator checks the params in any case.
    else:
        dag = found["metadata"]["name"]
        names, hindrance = names_of(found), _hindrance(found)
        await check_params(check, await spec_of(found), params, f"{resources.namespace}/{dag}")
    spec = checked(
        DagRunSpec, {"dag": dag, "params": params, "logicalDate": request.logical_date, "noCache": request.no_cache}
    )
    # A named run is never disposable: once retention had removed it, the same command would run it again.
    annotations = {} if name else {DISPOSABLE_ANNOTATION: "true"}
    created = await create(resources, "dagruns", name, annotations, spec, names, ("params", "logicalDate", "basedOn"))
    return replace(created, message=hindrance) if created.created else created


def _hindrance(dag: Object) -> str:
    """What keeps a new run from starting, as far as the Dag tells."""
    if (ready := condition(dag, "Ready")).get("status") == "False" and is_observed(dag):
        return f"The Dag is not ready, so the run may wait until it is fixed: {ready['message']}"
    return "The Dag is suspended, so the run waits until it is resumed" if is_suspended(dag) else ""


async def update_asset(resources: Resources, request: UpdateAsset) -> Created:
    spec = checked(AssetUpdateSpec, request.model_dump(exclude={"name"}))
    created = await create(resources, "assetupdates", request.name, {}, spec, {request.asset}, ("extra",))
    found = await resources.once_observed("assetupdates", created.name)
    message = (
        condition(found, "Ready")["message"] if found else "It is not known yet whether the operator has recorded it"
    )
    if found and found["status"].get("phase") == Phase.FAILED:
        raise ConflictError(message)
    return replace(created, message=message)


async def check_here(spec: DagSpec, params: dict[str, Any], owner: str) -> dict[str, Any]:
    """The `ParamCheck` of a process that serves one user, whom alone a slow schema can hold up."""
    return resolve_params(spec, params)


async def check_params(check: ParamCheck, spec: DagSpec, params: dict[str, Any], owner: str) -> None:
    try:
        await check(spec, params, owner)
    except InvalidError as error:
        raise RefusedError.of(error.problems) from None


def checked(model: type[Model], spec: Object) -> Object:
    try:
        return model.model_validate(spec).model_dump(mode="json", exclude_defaults=True)
    except ValidationError as error:
        raise RefusedError.of(problems_of(error)) from None


def check_name(name: str | None) -> None:
    """Each part between dots must be a name by itself."""
    if name is not None and not (is_name(name) and all(map(is_name, name.split(".")))):
        cause = f"{name!r} cannot be a name in Kubernetes. Use lower case, such as {kube_name(name)}"
        raise RefusedError.of([Problem(("name",), cause)])


async def create(
    resources: Resources,
    plural: str,
    name: str | None,
    annotations: dict[str, str],
    spec: Object,
    subjects: set[str],
    defining: tuple[str, ...],
) -> Created:
    """Creates the resource.

    `subjects` are the names of its Dag or asset. If the name is taken by one for the same, with the same values in the
    `defining` fields, that one is returned.
    """
    check_name(name)
    subject = "asset" if "asset" in spec else "dag"
    naming = {"name": name} if name else {"generateName": kube_name(spec[subject], 57) + "-"}
    if requester := await resources.requester():
        annotations = annotations | {REQUESTED_BY_ANNOTATION: requester}
    while not (created := await resources.create(plural, naming | {"annotations": annotations}, spec)):
        if name and (existing := await resources.find(plural, name)):
            other = existing["spec"]
            differing = [field for field in defining if _canonical(other.get(field)) != _canonical(spec.get(field))]
            if differing := differing if other[subject] in subjects else [subject]:
                cause = f"{name} exists, and differs in {' and '.join(differing)}. Choose another name"
                raise ConflictError.of([Problem(("name",), cause)])
            return Created(name, created=False)
    return Created(created["metadata"]["name"], created=True)


def _canonical(value: Any) -> str:
    """The value as JSON for comparing, in the API server's form: with sorted keys, and 1.0 as 1."""

    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.dumps(json.loads(json.dumps(value or None), parse_float=number), sort_keys=True)
