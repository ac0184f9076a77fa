"""Templates that call a function of the DAG's `user_defined_macros` or `user_defined_filters`.

The operator runs no user's code. So the compiler puts a marker in the place of each such `{{ expression }}`, the
operator renders the rest as it does any template, and the pod puts in the values.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dagwright.sdk.exceptions import FailTask
from dagwright.sdk.fields import SHELL_FIELDS, SQL_FIELDS, field_of, is_template, is_word, jinja, leaves

if TYPE_CHECKING:
    from dagwright.sdk.dags import DAG
    from dagwright.sdk.operators.base import BaseOperator


def definitions(dag: DAG) -> dict[str, Any]:
    return {**(dag.user_defined_macros or {}), **(dag.user_defined_filters or {})}


def may_call(task: BaseOperator) -> bool:
    """A template in a file of its own may, since only the compiler reads it."""
    dag = task.declaration.dag
    names = [name for name, value in definitions(dag).items() if callable(value)] if dag else []
    texts = [leaf for leaf in leaves(task.templated_values).values() if isinstance(leaf, str)] if names else []
    endings = tuple(task.template_ext)
    return any(text.endswith(endings) or (is_template(text) and any(name in text for name in names)) for text in texts)


def with_values(path: str, text: str, calls: Mapping[str, str], task: BaseOperator, context: Mapping[str, Any]) -> Any:
    """`calls` has the expression for each marker."""
    import re

    environment = jinja()
    environment.filters.update(task.dag.user_defined_filters or {})
    environment.globals.update(task.dag.user_defined_macros or {})
    is_sql = field_of(path) in SQL_FIELDS

    def value_of(marker: str) -> Any:
        return environment.compile_expression(calls[marker], undefined_to_none=False)(context)

    def write(found: re.Match[str]) -> str:
        value, expression = str(value_of(found[0])), calls[found[0]]
        if is_sql and last_filter(expression) != "safe" and not _is_sql_data(value):
            raise FailTask(
                f"the value of {{{{ {expression} }}}} could be read as code. Pass it through `parameters`. "
                "If it is meant to be code and you trust it, add `| safe`"
            )
        return value

    if field_of(path) in SHELL_FIELDS:
        from dagwright.sdk.shell.words import Word, with_words  # Slow to import, and seldom needed.

        def word_for(marker: str) -> Word:
            return Word(f"{{{{ {calls[marker]} }}}}", str(value_of(marker)), last_filter(calls[marker]) == "safe")

        return with_words(text, calls, word_for)
    if text in calls and task.keeps_types and not is_sql:
        return value_of(text)
    return re.sub("|".join(calls), write, text)


def last_filter(expression: str) -> str | None:
    """Raises Jinja's error if it is no expression."""
    from jinja2 import nodes

    [output] = jinja().parse(f"{{{{ {expression} }}}}").find_all(nodes.Output)
    return output.nodes[0].name if isinstance(output.nodes[0], nodes.Filter) else None


def _is_sql_data(value: str) -> bool:
    # These would add a column, compare, name a variable or start a comment.
    return is_word(value) and not any(part in value for part in (",", "=", "@", "--")) and value == value.strip("-")
