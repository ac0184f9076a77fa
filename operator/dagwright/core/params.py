"""Checking a Dag's params, and the values that a run gives them.

A check has three steps, so that the operator can run the costly one in a worker process: list the `Check`s, run them
with `schemas.run_checks`, and turn their complaints into problems.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from dagwright.core.context import variable_name
from dagwright.core.schemas import SECONDS, Check, Complaints, run_checks
from dagwright.resources.dag import DagSpec
from dagwright.resources.params import Param
from dagwright.resources.problems import InvalidError, Problem, suggestion

# The complaints by the param's name, or None if the checks ran into a limit.
Findings = dict[str, Complaints] | None

# Suggesting a name is slow, and a run may give any number of unknown ones.
_MOST_UNKNOWN = 10
_MOST_PROBLEMS = 1000
_TOO_COSTLY = Problem(
    ("spec", "params"),
    f"checking these against their schemas takes over {SECONDS} s, or too much memory. "
    "Simplify a pattern such as (a+)+, or pass a smaller value",
)


def declaring(params: dict[str, Param]) -> DagSpec:
    """A spec that has only these params, so that a TaskTemplate's are checked as a Dag's are."""
    return DagSpec.model_construct(tasks=[], params=params)


def defaults(spec: DagSpec) -> dict[str, Any]:
    return {name: _typed(param, param.default) for name, param in spec.params.items() if not param.required}


def typed_values(spec: DagSpec, given: dict[str, Any]) -> dict[str, Any]:
    return {name: _typed(spec.params[name], value) if name in spec.params else value for name, value in given.items()}


def still_declared(spec: DagSpec, given: dict[str, Any]) -> dict[str, Any]:
    """Those of an earlier run's params that this version of the Dag takes."""
    declared = {*spec.params, *spec.defaults.params, *(name for task in spec.tasks for name in task.params)}
    return {name: value for name, value in given.items() if spec.extra_params or name in declared}


def resolve_params(spec: DagSpec, given: dict[str, Any]) -> dict[str, Any]:
    """The Dag's defaults, overridden by what a run gives. This blocks, so the engine uses `Renderer.check_params`."""
    checks = checks_of_values(spec, given)
    return resolved(spec, given, findings_of(checks, run_checks(list(checks.values()))))


def findings_of(checks: dict[str, Check], complaints: Sequence[Complaints] | None) -> Findings:
    return None if complaints is None else dict(zip(checks, complaints, strict=True))


def checks_of_declarations(spec: DagSpec) -> dict[str, Check]:
    return {
        name: Check(param.json_schema, [] if param.required else _to_check(param, param.default), is_new=True)
        for name, param in spec.params.items()
        if param.json_schema
    }


def problems_of_declarations(spec: DagSpec, findings: Findings) -> Iterator[Problem]:
    if findings is None:
        yield _TOO_COSTLY
        return
    variables: dict[str, str] = {}
    for name, param in spec.params.items():
        path = ("spec", "params", name)
        of_schema, of_default = findings.get(name, (None, None))
        if (other := variables.setdefault(variable_name(name), name)) != name:
            yield Problem(path, f'this and "{other}" would both be DAG_PARAM_{variable_name(name)}. Rename one')
        if of_schema:
            yield Problem((*path, "schema"), of_schema)
        elif param.required and spec.schedule:
            yield Problem(path, "a scheduled run has nobody to give this param. Give it a default")
        elif of_default:
            yield Problem((*path, "default"), of_default)


def checks_of_values(spec: DagSpec, given: dict[str, Any]) -> dict[str, Check]:
    return {
        name: Check(param.json_schema, _to_check(param, value))
        for name, value in given.items()
        if (param := spec.params.get(name)) and param.json_schema
    }


def resolved(spec: DagSpec, given: dict[str, Any], findings: Findings) -> dict[str, Any]:
    """The last step of `resolve_params`. Raises InvalidError."""
    if problems := _problems(spec, given, findings):
        raise InvalidError(problems)
    return defaults(spec) | typed_values(spec, given)


def problems_of_names(spec: DagSpec, given: dict[str, Any]) -> list[Problem]:
    """The params that are unknown or left out, whatever the values will be."""
    return _problems(spec, given, {})


def _problems(spec: DagSpec, given: dict[str, Any], findings: Findings) -> list[Problem]:
    return [*_unknown_params(spec, given), *islice(_problems_of_values(spec, given, findings), _MOST_PROBLEMS)]


def _unknown_params(spec: DagSpec, given: dict[str, Any]) -> Iterator[Problem]:
    declared = spec.params.keys() | spec.defaults.params.keys()
    if not spec.extra_params and given.keys() - declared:
        declared |= {name for task in spec.tasks for name in task.params}
        for name in sorted(given.keys() - declared)[:_MOST_UNKNOWN]:
            hint = suggestion(name, islice(declared, _MOST_PROBLEMS)) or " Declare it, or set extraParams."
            yield Problem(("spec", "params", name), f"the Dag has no such param.{hint}")


def _problems_of_values(spec: DagSpec, given: dict[str, Any], findings: Findings) -> Iterator[Problem]:
    if findings is None:
        yield _TOO_COSTLY
        return
    for name, param in spec.params.items():
        if name in findings and (complaint := findings[name][1]):
            yield Problem(("spec", "params", name), complaint)
        elif name not in given and param.required:
            yield Problem(("spec", "params", name), "the Dag requires this param")


def _to_check(param: Param, value: Any) -> list[Any]:
    """Null is how an optional param is left out, so the schema has no say in it."""
    return [] if value is None and param.optional else [_typed(param, value)]


def _typed(param: Param, value: Any) -> Any:
    """Kubernetes rounds integers past 64 bits, so an integer param may be written in quotes."""
    quoted = isinstance(value, str) and param.json_schema.get("type") == "integer"
    return int(value) if quoted and re.fullmatch(r"-?[0-9]{1,1000}", value) else value
