"""Sends `logging` to the task's log from INFO up, without making every task pay for importing it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def show_logging() -> None:
    if "logging" in sys.modules:
        _configure(sys.modules["logging"])
    else:
        sys.meta_path.insert(0, _OnImport())


def _configure(logging: Any) -> None:
    # The handler of last resort, and not one on the root, so that the task's own `basicConfig` still takes effect.
    logging.root.setLevel(logging.INFO)
    logging.lastResort.setLevel(logging.NOTSET)
    logging.lastResort.setFormatter(logging.Formatter(logging.BASIC_FORMAT))


class _OnImport:
    """A finder and loader of the one module `logging`, which lets the usual ones do the work."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> Any:
        if name != "logging":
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
        _configure(module)
