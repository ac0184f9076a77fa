"""Compiles `.expand()` and `.expand_kwargs()` to a manifest's `expand` and `expandItems`."""

from typing import Any

from dagwright.manifests.compiler.templating import Templates
from dagwright.sdk.declaring import DeclarationError
from dagwright.sdk.mapping import Expansion, ItemValue, Source, have_same_keys
from dagwright.sdk.references import Reference


def for_python(expansion: Expansion) -> dict[str, Any]:
    """The mapping fields of a Python task or a group, whose pods can look values up by position."""
    if expansion.kwargs is None:
        return {"expand": {s.position_key if s.by_position else s.key: _listed(s) for s in expansion.named.values()}}
    if expansion.kwargs.by_position:
        return {"expand": {expansion.kwargs.position_key: expansion.kwargs.positions()}}
    return {"expandItems": _listed(expansion.kwargs)}


def _listed(source: Source) -> Any:
    if source.by_position:
        return source.positions()
    return source.values if isinstance(source.values, list) else _template(source.values)


def _template(values: Reference | str) -> str:
    return values.template(None) if isinstance(values, Reference) else str.__str__(values)


def for_templates(expansion: Expansion, templates: Templates) -> tuple[dict[str, Any], dict[str, Any]]:
    """The mapping fields of an operator that runs no Python, and a placeholder for each mapped argument."""
    if expansion.kwargs is None:
        lists = {name: source.values for name, source in expansion.named.items()}
        fields = {
            "expand": {
                expansion.named[name].key: templates.items(v) if isinstance(v, list) else _template(v)
                for name, v in lists.items()
            }
        }
    else:
        items = expansion.kwargs.values
        if not isinstance(items, list) or not have_same_keys(items):
            raise DeclarationError(
                "expand_kwargs() of this operator needs a list of dicts that all have the same keys. "
                "Use expand() for another task's result, or map a @task_group that holds the operator"
            )
        lists = {name: [item[name] for item in items] for name in items[0]}
        fields = {"expandItems": templates.items(items)}
    return fields, {name: _placeholder(values, expansion, name) for name, values in lists.items()}


def _placeholder(values: object, expansion: Expansion, *path: str | int) -> Any:
    """Stands for one instance's value in the operator's arguments.

    It is a dict or a list if all the values have that shape, since the names in `env` and the number of `args` must be
    known when compiling.
    """
    if isinstance(values, list) and have_same_keys(values):
        return {key: _placeholder([value[key] for value in values], expansion, *path, key) for key in values[0]}
    if isinstance(values, list) and all(isinstance(value, list | tuple) for value in values):
        lengths = {len(value) for value in values}
        if len(lengths) == 1:
            return [_placeholder([value[at] for value in values], expansion, *path, at) for at in range(lengths.pop())]
    return ItemValue(expansion, *path)
