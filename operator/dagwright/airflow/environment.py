"""What a file written for Airflow expects of its process: that `airflow` can be imported, its context and variables."""

from __future__ import annotations

import os
from collections.abc import Mapping, MutableMapping
from datetime import timedelta
from typing import Any

from dagwright.airflow import imports, pod_models
from dagwright.airflow.defaults import fill_defaults
from dagwright.runtime.stores import ByName
from dagwright.sdk.operators.constructing import configured_defaults

# The environment variables that Airflow sets for a task's programs, each with the path of its value in the context.
AIRFLOW_ENVIRONMENT = {
    "AIRFLOW_CTX_DAG_ID": "dag.dag_id",
    "AIRFLOW_CTX_DAG_OWNER": "task.owner",
    "AIRFLOW_CTX_TASK_ID": "task.task_id",
    "AIRFLOW_CTX_DAG_RUN_ID": "run_id",
    "AIRFLOW_CTX_EXECUTION_DATE": "ts",
    "AIRFLOW_CTX_LOGICAL_DATE": "ts",
    "AIRFLOW_CTX_TRY_NUMBER": "ti.try_number",
}


def install_import_hooks(providers_sql: bool = False) -> None:
    """Call it before importing a DAG file. With `providers_sql`, an installed provider's SQL operators are used."""
    imports.install(providers_sql)
    pod_models.install()
    for name in ("retries", "retry_delay", "execution_timeout"):
        if number := float(os.environ.get(f"AIRFLOW__CORE__DEFAULT_TASK_{name.upper()}") or 0):
            configured_defaults[name] = int(number) if name == "retries" else timedelta(seconds=number)


def adapt_context(context: MutableMapping[str, Any], airflow: int) -> None:
    """Gives the context of a declared task the values that are Airflow's own."""
    fill_defaults(context["dag"], airflow)
    context.update(conn=_Connections(), map_index_template=context["task"].map_index_template)


class _Connections(ByName):
    def __getitem__(self, name: str) -> Any:
        from dagwright.airflow.connections import Connection

        return Connection.get(name)


def export_context(context: Mapping[str, Any]) -> None:
    """Sets the variables of `AIRFLOW_ENVIRONMENT` in this process, for the programs that the task starts."""
    os.environ.update(context_variables(context))


def context_variables(context: Mapping[str, Any]) -> dict[str, str]:
    def read(holder: str, attribute: str = "") -> Any:
        # The task of a YAML file has no owner.
        return getattr(context[holder], attribute, "") if attribute else context[holder]

    return {name: str(read(*path.split("."))) for name, path in AIRFLOW_ENVIRONMENT.items()}
