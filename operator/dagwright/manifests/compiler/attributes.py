"""Writes the attributes of `dag`, `task`, `ti` and `dag_run` that the operator lacks as expressions that it knows.

What the file has declared becomes a constant. Anything else is left for the task's pod to evaluate.
"""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo
from enum import Enum
from math import isfinite
from typing import Any

from dagwright.airflow.defaults import attribute_of
from dagwright.sdk.context_names import OBJECTS
from dagwright.sdk.dags import DAG
from dagwright.sdk.dates import make_aware
from dagwright.sdk.groups import TaskGroup
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.params import NOT_SET, Param
from dagwright.sdk.states import airflow_run_types
from dagwright.sdk.template_text import is_template
from dagwright.sdk.zones import zone_of

_STEP = r"""\.(\w+)|\[(?:'(\w+)'|"(\w+)")\]"""
_CHAINS = re.compile(
    rf"""'[^']*'|"[^"]*"|(?<![\w.])(?P<root>dag_run|dag|task_instance|task|ti)(?P<steps>(?:{_STEP})+)"""
)
_EXTERNAL = '(dag_run.run_type in ["manual", "triggered"])'
# By object, the attributes that are other names, or that follow from those.
_OF_INSTANCE = {
    **{name: name for name in ("task", "dag_run")},
    **{
        name: f"task.{name}"
        for name in ("operator_name", "pool_slots", "priority_weight", "queue", "task_display_name")
    },
    "operator": "task.task_type",
    "pool": "task.pool",
    "execution_date": "logical_date",
    "state": '"running"',
    "is_mapped": "(ti.map_index >= 0)",
    "prev_attempted_tries": "ti.try_number",
    "next_try_number": "(ti.try_number + 1)",
}
_SAME_AS = {
    "ti": _OF_INSTANCE,
    "task_instance": _OF_INSTANCE,
    "task": {"params": "params", "dag": "dag"},
    "dag_run": {
        "dag": "dag",
        "execution_date": "logical_date",
        "external_trigger": _EXTERNAL,
        "is_backfill": '(dag_run.run_type == "backfill")',
        "state": '"running"',
        "end_date": "none",
    },
}
_METHODS = ("xcom_pull", "get_task_instance")


class _NotConstantError(Exception):
    pass


def with_attributes(tag: str, task: BaseOperator, hidden: set[str], airflow: int | None) -> tuple[str, list[str]]:
    """The tag rewritten, and the attributes in it that only a pod has. `hidden` are names with another meaning."""
    left: list[str] = []

    def rewrite(found: re.Match[str]) -> str:
        root = found["root"]
        if root is None or root in hidden:
            return found[0]
        steps = list(re.finditer(_STEP, found["steps"]))
        names = [step[step.lastindex or 0] for step in steps]
        rests = [found["steps"][step.end() :] for step in steps]
        if airflow and (root, names[0]) == ("dag_run", "run_type"):
            rest = rests[0].removeprefix(".value")
            return f"{airflow_run_types(airflow)!r}.get(dag_run.run_type, dag_run.run_type){rest}"
        if names[0] in OBJECTS[root] or names[0] in _METHODS:
            return found[0]
        if same := _SAME_AS.get(root, {}).get(names[0]):
            return _CHAINS.sub(rewrite, same + rests[0]) if same.isidentifier() or "task." in same else same + rests[0]
        try:
            count, text = _constant_at({"dag": task.dag, "task": task}.get(root), names, task.dag, airflow)
        except _NotConstantError:
            left.append(f"{root}.{names[0]}")
            return found[0]
        return text + rests[count - 1]

    return _CHAINS.sub(rewrite, tag), left


def _constant_at(holder: Any, names: list[str], dag: DAG, airflow: int | None) -> tuple[int, str]:
    """How many of the names lead to a value, and that value as an expression."""
    for count, name in enumerate(names):
        if isinstance(holder, DAG | BaseOperator | TaskGroup):
            holder = _attribute(holder, name, airflow)
        elif isinstance(holder, Mapping) and name in holder:
            holder = holder[name]
        elif isinstance(holder, tzinfo) and name == "name":
            holder = zone_of(dag, holder)
        elif count:
            return count, _expression(holder, dag)
        else:
            raise _NotConstantError
    return len(names), _expression(holder, dag)


def _attribute(holder: Any, name: str, airflow: int | None) -> Any:
    expansion = holder.declaration.expansion if isinstance(holder, BaseOperator) else None
    # An instance of a mapped task has arguments of its own, and its constructor may have changed the others.
    if name.startswith("_") or not hasattr(holder, name) or (expansion and not hasattr(BaseOperator, name)):
        raise _NotConstantError
    return attribute_of(holder, name, airflow)


def _expression(value: Any, dag: DAG) -> str:
    if isinstance(value, Enum | Param):
        return _expression(None if value.value is NOT_SET else value.value, dag)
    if value is None or type(value) in (bool, int) or (type(value) is float and isfinite(value)):
        return f"({value!r})"
    if type(value) is str and not is_template(value):
        return f"({value!r})"
    if isinstance(value, timedelta):
        return f"macros.timedelta(seconds={value.total_seconds():.15g})"
    if isinstance(value, tzinfo):
        return f"logical_date.in_timezone({zone_of(dag, value)!r}).timezone"
    if isinstance(value, datetime):
        utc = make_aware(value).utctimetuple()
        parts = zip(("year", "month", "day", "hour", "minute", "second"), utc, strict=False)
        given = ", ".join(f"{name}={number}" for name, number in (*parts, ("microsecond", value.microsecond)))
        return f"logical_date.in_timezone('UTC').replace({given})"
    if isinstance(value, Mapping):
        entries = (f"{_expression(key, dag)}: {_expression(each, dag)}" for key, each in value.items())
        return f"({{{', '.join(entries)} }})"
    if isinstance(value, list | tuple | set | frozenset):
        items = [_expression(each, dag) for each in value]
        return f"[{', '.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
    raise _NotConstantError
