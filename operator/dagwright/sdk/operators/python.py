"""Tasks that call a Python function."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dagwright.sdk.context import call_with_context
from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.operators.base import BaseOperator

if TYPE_CHECKING:
    from typing import Unpack

    from dagwright.sdk.options import TaskOptions


class PythonOperator(BaseOperator):
    """Parameters of the function that are named after context values, such as `ds` or `ti`, are filled in."""

    template_fields: Sequence[str] = ("op_args", "op_kwargs", "templates_dict")
    passes_all_kwargs = False
    """True for a `@task`. Otherwise, as in Airflow, the function gets only those of `op_kwargs` that it takes."""

    def __init__(
        self,
        *,
        task_id: str,
        python_callable: Callable[..., Any],
        op_args: Sequence[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        templates_dict: Mapping[str, Any] | None = None,
        templates_exts: Sequence[str] | None = None,
        provide_context: bool = True,
        show_return_value_in_logs: bool = False,
        **options: Unpack[TaskOptions],
    ) -> None:
        if not callable(python_callable):
            raise DeclarationError(
                f"python_callable must be a function, not {type(python_callable).__name__}. Pass it without calling it"
            )
        super().__init__(task_id=task_id, **options)
        self.python_callable = python_callable
        self.op_args = () if op_args is None else op_args
        self.op_kwargs = {} if op_kwargs is None else op_kwargs
        self.templates_dict = templates_dict
        self.template_ext = templates_exts or self.template_ext

    def operator_to_execute(self, fields: Mapping[str, Any], item: Mapping[str, Any]) -> BaseOperator:
        super().operator_to_execute(fields, item)
        self.op_kwargs = {**self.op_kwargs, **item}
        return self

    def execute(self, context: Any) -> Any:
        return self.execute_callable(context)

    def execute_callable(self, context: Any) -> Any:
        context["templates_dict"] = self.templates_dict
        if self.passes_all_kwargs:
            return call_with_context(self.python_callable, self.op_args, self.op_kwargs, context)
        return call_with_context(self.python_callable, self.op_args, {}, ChainMap(dict(self.op_kwargs), context))
