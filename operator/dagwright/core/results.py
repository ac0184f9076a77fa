"""What a return value amounts to: the XComs to store, and the tasks to skip."""

import json
import re
from typing import Any

from dagwright.core.failures import TaskError
from dagwright.core.other_runs import members_of_each
from dagwright.core.plan import Plan
from dagwright.core.progress import ALL_DOWNSTREAM
from dagwright.core.wiring import tasks_named
from dagwright.resources.problems import suggestion
from dagwright.resources.settings import Limits
from dagwright.resources.task import Task
from dagwright.runtime.values import LOST_LINE

RETURN_KEY = "return_value"
_KEY_BYTES = 512


def is_true(value: Any) -> bool:
    """Scripts and templates have only text in which to say no."""
    return value.strip().lower() not in ("", "false") if isinstance(value, str) else bool(value)


def encode(key: str, value: Any, limits: Limits) -> str:
    """The value as the JSON that is stored."""
    if not key or not key.isprintable() or len(key.encode()) > _KEY_BYTES:
        raise TaskError("InvalidKey", f"A key is 1 to {_KEY_BYTES} bytes of printable text, and {key[:40]!r} is not")
    return _as_json(key, value, limits.value_bytes)


def _as_json(what: str, value: Any, largest: int) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except (ValueError, RecursionError) as error:
        raise TaskError("InvalidXCom", f"The value of {what} cannot be stored as JSON: {error}") from None
    if size > largest:
        raise TaskError(
            "XComTooLarge",
            f"The value of {what} is {size:,} bytes, and the limit is {largest:,}. "
            "Store the data elsewhere, and pass a reference to it",
        )
    return text


def xcoms_of(task: Task, value: Any, limits: Limits) -> dict[str, str]:
    if value is None or task.returns == "none":
        return {}
    if task.only_stores_last_line and len(json.dumps(value, ensure_ascii=False).encode()) > limits.value_bytes:
        value = LOST_LINE
    if task.multiple_outputs and not isinstance(value, dict):
        raise TaskError("InvalidXCom", f"multipleOutputs needs an object, and the task returned {type(value).__name__}")
    values = {**value, RETURN_KEY: value} if task.multiple_outputs else {RETURN_KEY: value}
    if len(values) > limits.keys_per_task:
        raise TaskError("TooManyKeys", f"A task may have {limits.keys_per_task:,} XComs, not {len(values):,}")
    return {key: encode(key, item, limits) for key, item in values.items()}


def skips_of(plan: Plan, task: Task, value: Any, asked: list[str]) -> list[str] | None:
    """`asked` has the tasks that the code itself asked to skip."""
    as_airflow = bool(task.python and task.python.airflow)
    if task.short_circuit and not (bool(value) if as_airflow else is_true(value)):
        return [ALL_DOWNSTREAM]
    skips = _downstream_named(plan, task, asked) if asked else set()
    if task.branch:
        followed = _downstream_named(plan, task, _branch_names(value), anywhere=as_airflow)
        others = set(plan.downstream[task.name]) - followed
        skips |= others - plan.lineage.reached(followed, others)
    return sorted(skips) or None


def _branch_names(value: Any) -> list[str]:
    if isinstance(value, str):
        # Names hold none of these characters, so a script may write one a line, or a JSON list.
        return re.findall(r'[^\s,"\[\]]+', value)
    if value is None or (isinstance(value, list) and all(isinstance(name, str) for name in value)):
        return value or []
    raise TaskError("InvalidBranch", f"A branch returns a task's name or a list of names, not {type(value).__name__}")


def _downstream_named(plan: Plan, task: Task, names: list[str], anywhere: bool = False) -> set[str]:
    """A group stands for its tasks. With `anywhere`, a task that does not follow is no error."""
    groups = members_of_each(plan, {name for name in names if name not in plan.tasks})
    named = set(tasks_named(groups, set(names)))
    if strangers := named.difference(plan.tasks if anywhere else plan.lineage.reached([task.name], named)):
        name = min(strangers)[:250]
        raise TaskError(
            "InvalidBranch", f'"{name}" does not follow {task.name}.{suggestion(name, plan.downstream[task.name])}'
        )
    return named
