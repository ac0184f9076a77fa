"""What Jinja makes of a template's text in Airflow, for the values that a pod or a template has to convert itself."""

from __future__ import annotations

from typing import Any


def native(value: Any, empty: Any = "") -> Any:
    """Text that is a Python literal becomes that value, as under `render_template_as_native_obj`."""
    if not isinstance(value, str):
        return value
    import ast

    try:
        # Parsed first, since `literal_eval` would strip leading spaces.
        return ast.literal_eval(ast.parse(value, mode="eval")) if value else empty
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return value


def rendered_constant(text: str, is_native: bool) -> Any:
    """Airflow renders text without tags too. That unifies its line endings, and drops one at its end."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    return native(text, empty=None) if is_native else text
