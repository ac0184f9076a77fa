"""Airflow's thin variants of the SDK's operators, and the helpers that its files use to declare operators."""

from __future__ import annotations

from typing import Any, TypeVar

from dagwright.sdk.operators.base import EmptyOperator
from dagwright.sdk.operators.sql import SQLExecuteQueryOperator

_Function = TypeVar("_Function")


class PostgresOperator(SQLExecuteQueryOperator):
    def __init__(self, *, postgres_conn_id: str = "postgres_default", **arguments: Any) -> None:
        super().__init__(**{"conn_id": postgres_conn_id, **arguments})


class MySqlOperator(SQLExecuteQueryOperator):
    def __init__(self, *, mysql_conn_id: str = "mysql_default", **arguments: Any) -> None:
        super().__init__(**{"conn_id": mysql_conn_id, **arguments})


class SqliteOperator(SQLExecuteQueryOperator):
    def __init__(self, *, sqlite_conn_id: str = "sqlite_default", **arguments: Any) -> None:
        super().__init__(**{"conn_id": sqlite_conn_id, **arguments})


class ExternalTaskMarker(EmptyOperator):
    """In Airflow, clearing it also clears a task of another DAG. Here it only joins, as any empty task does."""

    runs_without_python = True

    def __init__(
        self,
        *,
        external_dag_id: str,
        external_task_id: str,
        logical_date: object = None,
        execution_date: object = None,
        recursion_depth: int = 10,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.external_dag_id, self.external_task_id = external_dag_id, external_task_id


def apply_defaults(constructor: _Function) -> _Function:
    """Airflow 1.10 needed this on each constructor. Here they all get `default_args` anyway."""
    return constructor
