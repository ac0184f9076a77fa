"""Variables: the keys of the ConfigMaps that are labelled `dagwright.dev/variables`."""

from __future__ import annotations

from dagwright.sdk.context import get_current_context, in_task
from dagwright.sdk.exceptions import NotFound, TaskFailure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_REQUIRED: Any = object()


class Variable:
    @staticmethod
    def get(key: str, default: Any = _REQUIRED, deserialize_json: bool = False, *, default_var: Any = _REQUIRED) -> Any:
        """The variable's present text, or what that text means as JSON. `default_var` is Airflow 2's `default`."""
        if not in_task():
            raise RuntimeError(
                f"the variable {key!r} has no value while the Dag is being compiled. "
                f"Call Variable.get inside a task, or write the template {{{{ var.value.get({key!r}) }}}}"
            )
        default = default_var if default is _REQUIRED else default
        try:
            return get_current_context()["var"]["json" if deserialize_json else "value"][key]
        except NotFound:
            if default is _REQUIRED:
                raise
            return default

    @staticmethod
    def set(key: str, *_value: Any, **_options: Any) -> NoReturn:
        raise TaskFailure(
            f"cannot set the variable {key!r}: variables come from ConfigMaps, and tasks only read them. "
            "Push an XCom, and pull it in a later run with include_prior_dates=True"
        )
