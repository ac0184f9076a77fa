"""Configures a standard library module when it is first imported, so that tasks which never use it skip the cost."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def when_imported(name: str, configure: Callable[[Any], None]) -> None:
    if name in sys.modules:
        configure(sys.modules[name])
    else:
        sys.meta_path.insert(0, _OnImport(name, configure))


class _OnImport:
    """An import hook that loads one module in the usual way, and then configures it."""

    def __init__(self, name: str, configure: Callable[[Any], None]) -> None:
        self._name = name
        self._configure = configure

    def find_spec(self, name: str, *_: Any, **__: Any) -> Any:
        if name != self._name:
            return None

        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name)
        self._loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: Any) -> None:
        """Asks for an ordinary module."""

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._configure(module)
