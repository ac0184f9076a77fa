"""Lets Kubernetes' models take positional arguments, as in `V1LocalObjectReference("registry")`.

Airflow files are written for clients in which they do. The newer client's models take only keywords, in the same order.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

_MODELS = "kubernetes.client.models."


def _take_positional(model: Any) -> None:
    by_keyword = model.__init__

    def initialise(self: Any, /, *args: Any, **kwargs: Any) -> None:
        names = list(model.model_fields)
        if len(args) > len(names):
            raise TypeError(f"{model.__name__} takes at most {len(names)} arguments")
        by_keyword(self, **dict(zip(names, args)), **kwargs)

    model.__init__ = initialise


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for member in vars(module).values():
            if isinstance(member, type) and member.__module__ == module.__name__ and hasattr(member, "model_fields"):
                _take_positional(member)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_MODELS) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


_finder = _Finder()


def install() -> None:
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
