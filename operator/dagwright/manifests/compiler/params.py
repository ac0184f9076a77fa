"""Compiles the params of a DAG and of its tasks."""

from typing import Any

from dagwright.core.schemas import Check, run_checks
from dagwright.manifests.compiler.templating import plain
from dagwright.sdk.dags import DAG
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.params import NOT_SET, Param, default_of


def dag_params(dag: DAG, airflow: int | None) -> dict[str, Any]:
    """The DAG's own, and those of its tasks that a run must give or that have a schema to meet."""
    params = {name: _param(given, airflow) for name, given in dag.params.items()}
    for name, given in (each for task in dag.tasks for each in task.params.items()):
        if name not in params and isinstance(given, Param) and (given.schema or given.value is NOT_SET):
            fields = _param(given, airflow)
            params[name] = {"optional": True, **fields} if "default" in fields else fields
            params[name].pop("default", None)
    return params


def task_params(task: BaseOperator) -> dict[str, Any]:
    return {name: value for name, given in task.params.items() if (value := default_of(given)) is not NOT_SET}


def _param(given: Any, airflow: int | None) -> dict[str, Any]:
    param = given if isinstance(given, Param) else Param(given)
    description = ": ".join(str(text) for text in (param.title, param.description) if text)
    fields = {name: value for name, value in {"schema": param.schema, "description": description}.items() if value}
    if param.value is NOT_SET or (airflow and _breaks_its_schema(param)):
        return fields
    return ({"optional": True} if param.value is None else {"default": param.value}) | fields


def _breaks_its_schema(param: Param) -> bool:
    """Airflow's way to require a param is a default that is not valid, such as None for a string."""
    if not param.schema:
        return False
    complaints = run_checks([Check(plain(param.schema), [plain(param.value, "the default")], is_new=True)])
    return bool(complaints and complaints[0][1])
