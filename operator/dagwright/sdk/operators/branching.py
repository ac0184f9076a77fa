"""Tasks that choose which of the following ones run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dagwright.sdk.context import get_current_context
from dagwright.sdk.exceptions import TaskFailure
from dagwright.sdk.operators.base import BaseOperator
from dagwright.sdk.operators.python import PythonOperator


def _chosen(choice: Any, context: Any) -> list[str]:
    """The tasks that a branch names. A group stands for its first tasks."""
    if not isinstance(choice, (str, Iterable)) and choice is not None:
        raise TaskFailure(f"a branch returns a task's id, a list of them or None, and not {type(choice).__name__}")
    groups = getattr(context["dag"], "task_group_dict", {})
    names = [choice] if isinstance(choice, str) else list(choice or ())
    return [each for name in names for each in ([t.task_id for t in groups[name].roots] if name in groups else [name])]


class SkipMixin:
    """For operators that skip tasks themselves. It takes the arguments of each version of Airflow."""

    def skip(self, *arguments: Any, tasks: Iterable[Any] | None = None, **_: Any) -> None:
        get_current_context()["ti"].skip(arguments[-1] if tasks is None else tasks)

    def skip_all_except(self, ti: Any, branch_task_ids: str | Iterable[str] | None) -> None:
        context = get_current_context()
        task, followed = context["task"], _chosen(branch_task_ids, context)
        spared = set(followed)
        if isinstance(task, BaseOperator):
            spared.update(*(task.dag.get_task(name).get_flat_relative_ids() for name in followed))
        ti.skip(sorted(task.downstream_task_ids - spared))


class BaseBranchOperator(BaseOperator, SkipMixin):
    """Subclass it and write `choose_branch`."""

    def choose_branch(self, context: Any) -> str | Iterable[str] | None:
        raise NotImplementedError(f"{type(self).__name__} needs a choose_branch(self, context)")

    @property
    def branches_by_result(self) -> bool:
        """Whether the engine can take the return value as the choice. It cannot if a subclass overrides `execute`."""
        return type(self).execute is BaseBranchOperator.execute and self.has_dag()

    def execute(self, context: Any) -> Any:
        return self.do_branch(context, self.choose_branch(context))

    def do_branch(self, context: Any, branches_to_execute: str | Iterable[str] | None) -> str | list[str] | None:
        choice = branches_to_execute
        choice = list(choice) if isinstance(choice, Iterable) and not isinstance(choice, str) else choice
        followed = _chosen(choice, context)
        if not (self.branches_by_result and context["task"] is self):
            self.skip_all_except(context["ti"], followed)
        return choice


class BranchPythonOperator(BaseBranchOperator, PythonOperator):
    """The function returns the ids of the tasks or groups to follow. The other tasks right after it are skipped."""

    def choose_branch(self, context: Any) -> Any:
        return self.execute_callable(context)


class ShortCircuitOperator(PythonOperator, SkipMixin):
    """A false result skips all that follows, or with `ignore_downstream_trigger_rules=False` only the next tasks."""

    def __init__(self, *, ignore_downstream_trigger_rules: bool = True, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.ignore_downstream_trigger_rules = ignore_downstream_trigger_rules

    @property
    def stops_by_result(self) -> bool:
        """Whether the engine reads the decision from the result."""
        return type(self).execute is ShortCircuitOperator.execute and self.ignore_downstream_trigger_rules

    def execute(self, context: Any) -> Any:
        condition = self.execute_callable(context)
        task = context["task"]
        if not condition and not (self.stops_by_result and task is self):
            everything = self.ignore_downstream_trigger_rules and isinstance(task, BaseOperator)
            context["ti"].skip(sorted(task.get_flat_relative_ids() if everything else task.downstream_task_ids))
        return condition


class LatestOnlyOperator(BaseBranchOperator):
    """Skips the tasks right after it in a scheduled run that is not the latest one due."""

    def choose_branch(self, context: Any) -> list[str]:
        return sorted(context["task"].downstream_task_ids) if context["dag_run"].is_latest else []
