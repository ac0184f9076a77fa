"""Checking a Dag's params, and the values that a run gives them."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from dagwright.core.budget import OverBudgetError, budget
from dagwright.core.context import variable_name
from dagwright.resources.dag import DagSpec, Param
from dagwright.resources.problems import InvalidError, Problem, suggestion

# Seconds of processor time for all the params of a Dag or a run. The operator does nothing else meanwhile.
_BUDGET = 0.5
_TOO_SLOW = (
    f"checking these against their schemas takes over {_BUDGET} s. "
    "Simplify a pattern such as (a+)+, or pass a smaller value"
)


def check_params(spec: DagSpec) -> list[Problem]:
    return _within_budget(spec, _problems_of_declarations(spec))


def _problems_of_declarations(spec: DagSpec) -> Iterator[Problem]:
    variables: dict[str, str] = {}
    for name, param in spec.params.items():
        path = ("spec", "params", name)
        if (other := variables.setdefault(variable_name(name), name)) != name:
            yield Problem(path, f'this and "{other}" would both be DAG_PARAM_{variable_name(name)}. Rename one')
        if complaint := _schema_complaint(param):
            yield Problem((*path, "schema"), complaint)
        elif param.required and spec.schedule:
            yield Problem(path, "a scheduled run has nobody to give this param. Give it a default")
        elif not param.required and (complaint := _value_complaint(param, _typed(param, param.default))):
            yield Problem((*path, "default"), complaint)


def defaults(spec: DagSpec) -> dict[str, Any]:
    return {name: _typed(param, param.default) for name, param in spec.params.items() if not param.required}


def typed_values(spec: DagSpec, given: dict[str, Any]) -> dict[str, Any]:
    return {name: _typed(spec.params[name], value) if name in spec.params else value for name, value in given.items()}


def resolve_params(spec: DagSpec, given: dict[str, Any]) -> dict[str, Any]:
    """The Dag's defaults, overridden by what a run gives."""
    problems = []
    given = typed_values(spec, given)
    declared = spec.params.keys() | spec.defaults.params.keys()
    if not spec.extra_params and given.keys() - declared:
        declared |= {name for task in spec.tasks for name in task.params}
        for name in sorted(given.keys() - declared):
            message = f"the Dag has no such param.{suggestion(name, declared) or ' Declare it, or set extraParams.'}"
            problems.append(Problem(("spec", "params", name), message))
    problems += _within_budget(spec, _problems_of_values(spec, given))
    if problems:
        raise InvalidError(problems)
    return defaults(spec) | given


def _problems_of_values(spec: DagSpec, given: dict[str, Any]) -> Iterator[Problem]:
    for name, param in spec.params.items():
        missing = "the Dag requires this param" if param.required else None
        if complaint := _value_complaint(param, given[name]) if name in given else missing:
            yield Problem(("spec", "params", name), complaint)


def _within_budget(spec: DagSpec, problems: Iterator[Problem]) -> list[Problem]:
    if not any(param.json_schema for param in spec.params.values()):
        return list(problems)
    import_module("jsonschema")  # That is slow, and not the user's doing.
    try:
        with budget(_BUDGET):
            return list(problems)
    except OverBudgetError:
        return [Problem(("spec", "params"), _TOO_SLOW)]


def _typed(param: Param, value: Any) -> Any:
    """Kubernetes rounds integers past 64 bits, so an integer param may be written in quotes."""
    quoted = isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,1000}", value)
    return int(value) if quoted and param.json_schema.get("type") == "integer" else value


def _schema_complaint(param: Param) -> str | None:
    if not param.json_schema:
        return None
    from jsonschema import Draft202012Validator, SchemaError  # Slow to import, and most Dags have no schema.

    try:
        Draft202012Validator.check_schema(param.json_schema)
    except SchemaError as error:
        return f"not a JSON Schema: {error.message}"
    except (OverflowError, RecursionError) as error:
        return f"not a usable JSON Schema: {error}"
    return None


def _value_complaint(param: Param, value: Any) -> str | None:
    if not param.json_schema:
        return None
    from jsonschema import Draft202012Validator as Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of its own, the validator never fetches a `$ref` from the network.
    validator = Validator(param.json_schema, registry=Registry(), format_checker=Validator.FORMAT_CHECKER)
    try:
        error = best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError):
        return "its schema has a $ref that leads outside the schema, or only to itself"
    except (ArithmeticError, re.error) as cause:
        return f"it cannot be checked against its schema: {cause}"
    return error.message[:500] if error else None
