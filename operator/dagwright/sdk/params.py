"""`Param`, which declares a value that can be given to a run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

NOT_SET: Any = object()
# These lay out Airflow's form, and are not JSON Schema.
_DISPLAY_ONLY = ("section", "values_display", "custom_html_form", "description_html")


class Param:
    """A param without a default is required. Further keyword arguments are JSON Schema, such as `minimum=1`."""

    def __init__(
        self,
        default: Any = NOT_SET,
        description: str | None = None,
        *,
        schema: Mapping[str, Any] | None = None,
        description_md: str | None = None,
        **keywords: Any,
    ) -> None:
        self.value = default
        self.title = keywords.get("title")
        self.description = description or description_md
        self.schema = {name: value for name, value in (schema or keywords).items() if name not in _DISPLAY_ONLY}


def default_of(param: Any) -> Any:
    return param.value if isinstance(param, Param) else param
