"""What Airflow tells a DAG file's top-level code about the import that is under way."""

from __future__ import annotations

from typing import NamedTuple

from dagwright.sdk.context import get_current_context, in_task
from dagwright.sdk.declaring import current_dag


class DagContext:
    """Finds the DAG that is being declared. The method has one name in Airflow 2, and another in Airflow 3."""

    get_current = get_current_dag = staticmethod(current_dag)


class ParsingContext(NamedTuple):
    dag_id: str | None = None
    task_id: str | None = None


def get_parsing_context() -> ParsingContext:
    """In a pod, the task for which the file is being imported. A factory can then leave out its other DAGs."""
    if not in_task():
        return ParsingContext()
    ti = get_current_context()["ti"]
    return ParsingContext(ti.dag_id, ti.task_id)
