"""Tasks whose work is a Kubernetes object, such as a Job. They hold no pod of Dagwright's while they wait."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dagwright.sdk.operators.base import BaseOperator

if TYPE_CHECKING:
    from typing import Literal, Unpack

    from dagwright.sdk.options import TaskOptions


class ResourceOperator(BaseOperator):
    """Sends `manifest` as the task's `service_account_name`, and waits for the object.

    `manifest` is a dict, a model of the `kubernetes` package, YAML text, or the name of a YAML file. `success`,
    `failure` and `result` are templates on `resource`, the object as it is then.
    """

    runs_without_python = True
    template_fields: Sequence[str] = ("manifest", "success", "failure", "result")
    template_ext: Sequence[str] = (".yaml", ".yml", ".json")

    def __init__(
        self,
        *,
        task_id: str,
        manifest: Mapping[str, Any] | str | object,
        action: Literal["create", "apply", "patch"] = "create",
        success: str | None = None,
        failure: str | None = None,
        result: Any = None,
        keep: Literal["never", "onSuccess", "always"] | None = None,
        **options: Unpack[TaskOptions],
    ) -> None:
        super().__init__(task_id=task_id, **options)
        self.manifest = manifest
        self.action = action
        self.success = success
        self.failure = failure
        self.result = result
        self.keep = keep
