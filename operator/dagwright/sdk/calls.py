"""Templates that call a function of the DAG's `user_defined_macros` or `user_defined_filters`.

The operator runs no user code. So the compiler replaces each such `{{ expression }}` with a marker, the operator
renders the rest of the template, and the pod replaces the markers with their values.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dagwright.sdk.fields import SHELL_FIELDS, SQL_FIELDS, field_of, jinja, leaves
from dagwright.sdk.template_text import is_template

if TYPE_CHECKING:
    from dagwright.sdk.dags import DAG
    from dagwright.sdk.operators.base import BaseOperator


def definitions(dag: DAG) -> dict[str, Any]:
    """The DAG's own macros and filters, by name."""
    return {**(dag.user_defined_macros or {}), **(dag.user_defined_filters or {})}


def may_call(task: BaseOperator) -> bool:
    """Whether the task's templates may call one of the DAG's functions.

    A template in a separate file always counts, since the pod cannot read that file to check.
    """
    dag = task.declaration.dag
    names = [name for name, value in definitions(dag).items() if callable(value)] if dag else []
    texts = [leaf for leaf in leaves(task.templated_values).values() if isinstance(leaf, str)] if names else []
    endings = tuple(task.template_ext)
    return any(text.endswith(endings) or (is_template(text) and any(name in text for name in names)) for text in texts)


def evaluate_calls(
    path: str, text: str, calls: Mapping[str, str], task: BaseOperator, context: Mapping[str, Any]
) -> Any:
    """Replaces the markers in the rendered field at `path` with their values. `calls` maps markers to expressions."""
    import re

    from dagwright.sdk.injection import TemplateValue, checked_for_sql, fill_command

    environment = jinja()
    environment.filters.update(task.dag.user_defined_filters or {})
    environment.globals.update(task.dag.user_defined_macros or {})

    def evaluate(marker: str) -> Any:
        return environment.compile_expression(calls[marker], undefined_to_none=False)(context)

    def value_for(marker: str) -> TemplateValue:
        return TemplateValue(f"{{{{ {calls[marker]} }}}}", str(evaluate(marker)))

    if field_of(path) in SHELL_FIELDS:
        return fill_command(text, calls, value_for)
    if field_of(path) in SQL_FIELDS:
        return re.sub("|".join(calls), lambda found: checked_for_sql(value_for(found[0])), text)
    if text in calls and task.keeps_types:
        return evaluate(text)
    return re.sub("|".join(calls), lambda found: str(evaluate(found[0])), text)
