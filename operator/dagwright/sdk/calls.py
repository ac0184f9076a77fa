"""Templates that only a pod can evaluate: calls of the DAG's own macros and filters, `conn`, and `task`'s fields.

The operator runs no user code and reads no Secret. So the compiler replaces each such `{{ expression }}` with a
marker, the operator renders the rest of the template, and the pod replaces the markers with their values.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dagwright.sdk.fields import SHELL_FIELDS, SQL_FIELDS, field_of, fields_of, leaves, replace
from dagwright.sdk.native import native
from dagwright.sdk.template_text import is_template

if TYPE_CHECKING:
    from dagwright.sdk.dags import DAG
    from dagwright.sdk.operators.base import BaseOperator

# The names of the context that the operator lacks.
POD_NAMES = ("conn", "inlets", "outlets", "expanded_ti_count")
_CONNECTION = r"""(?<![\w.])conn(?:\.get\(\s*['"]|\[\s*['"]|\.(?!get\b))((?<=\.)\w+|[\w.-]+)"""


def connections_in(expression: str) -> list[str]:
    """The ids of the connections that a template's expression names."""
    return re.findall(_CONNECTION, expression)


def definitions(dag: DAG) -> dict[str, Any]:
    """The DAG's own macros and filters, by name."""
    return {**(dag.user_defined_macros or {}), **(dag.user_defined_filters or {})}


def may_call(task: BaseOperator) -> bool:
    """Whether the task's templates may call one of the DAG's functions, read a connection or push an XCom.

    A template in a separate file always counts, since the pod cannot read that file to check.
    """
    dag = task.declaration.dag
    names = [name for name, value in definitions(dag).items() if callable(value)] if dag else []
    texts = [leaf for leaf in leaves(task.templated_values).values() if isinstance(leaf, str)]
    tags = [tag for text in texts if is_template(text) for tag in re.findall(r"(?s)\{[{%].*?[}%]\}", text)]
    has_file = bool(names) and any(text.endswith(tuple(task.template_ext)) for text in texts)
    return has_file or any(connections_in(tag) or any(name in tag for name in (*names, ".xcom_push")) for tag in tags)


def evaluate_calls(
    path: str, text: str, calls: Mapping[str, str], task: BaseOperator, context: Mapping[str, Any]
) -> Any:
    """Replaces the markers in the rendered field at `path` with their values. `calls` maps markers to expressions."""
    from dagwright.sdk.injection import TemplateValue, checked_for_sql, fill_command

    environment = task.dag.get_template_env()

    def evaluate(marker: str) -> Any:
        return environment.compile_expression(calls[marker], undefined_to_none=False)(context)

    def value_for(marker: str) -> TemplateValue:
        return TemplateValue(f"{{{{ {calls[marker]} }}}}", str(evaluate(marker)))

    if field_of(path) in SHELL_FIELDS:
        return fill_command(text, calls, value_for)
    if field_of(path) in SQL_FIELDS:
        return re.sub("|".join(calls), lambda found: checked_for_sql(value_for(found[0])), text)
    is_whole = text in calls and task.keeps_types
    value = evaluate(text) if is_whole else re.sub("|".join(calls), lambda found: str(evaluate(found[0])), text)
    return native(value) if task.keeps_types and getattr(context, "airflow", None) else value


def reads_task(calls: Mapping[str, str]) -> bool:
    """Whether the expressions read the operator, which then has to be built before they are evaluated."""
    return any(re.search(r"\btask\b", expression) for expression in calls.values())


def evaluate_in_fields(calls: Mapping[str, str], task: BaseOperator, context: Mapping[str, Any]) -> None:
    """Evaluates the markers in an operator's fields. As in Airflow, a field sees the final values of earlier ones."""

    def evaluate(path: str, leaf: Any) -> Any:
        has_marker = isinstance(leaf, str) and any(marker in leaf for marker in calls)
        return evaluate_calls(path, leaf, calls, task, context) if has_marker else leaf

    for name, value in fields_of(task).items():
        if (evaluated := replace(value, evaluate, name)) is not value:
            setattr(task, name, evaluated)
