"""Answers imports of `airflow` from the table of names, whether or not Airflow is installed."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

from dagwright.airflow.names import ALTERNATIVES, MODULES, OTHER_NAMES
from dagwright.sdk.declaring import UnsupportedName

_PACKAGES = {name.rsplit(".", up)[0] for name in MODULES for up in range(name.count(".") + 1)}


class UnsupportedImport(UnsupportedName, ModuleNotFoundError):
    """Also a ModuleNotFoundError, so that a file which tries the import paths of several versions can catch it."""


def is_module(path: str) -> bool:
    return path in _PACKAGES


def unsupported(path: str) -> str | None:
    """Why a module, or a name in one, cannot be used. None if it can."""
    module, _, name = path.rpartition(".")
    if path in _PACKAGES or name in MODULES.get(module, ()):
        return None
    alternative = next(advice for word, advice in ALTERNATIVES.items() if word in path.lower())
    return f"{path} is not supported. {alternative}"


class _Aliases:
    """An import finder and loader for all modules under `airflow`. Their members are resolved on first use."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "airflow":
            return None
        if name not in _PACKAGES:
            problem = unsupported(name)
            if not (problem and _is_unguarded_import()):
                raise UnsupportedImport(problem or f"{name} is not a module. Import it with `from`")
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__all__"] = MODULES.get(module.__name__, [])
        vars(module)["__getattr__"] = lambda name: _member(module.__name__, name)


def _member(module: str, name: str) -> object:
    if name in MODULES.get(module, ()):
        home, _, attribute = OTHER_NAMES.get(name, f"dagwright:{name}").partition(":")
        return getattr(import_module(home), attribute) if attribute else import_module(home)
    path = f"{module}.{name}"
    problem = unsupported(path)
    if not problem:
        return import_module(path)
    if name.startswith("__") or not _is_unguarded_import():
        raise AttributeError(problem)
    from dagwright.airflow.absent import absent

    return absent(path, problem)


def _is_unguarded_import() -> bool:
    # Only a file that imports what is not supported pays for having its text parsed.
    from dagwright.airflow.absent import is_unguarded_import

    return is_unguarded_import()


_aliases = _Aliases()


def install() -> None:
    if _aliases not in sys.meta_path:
        sys.meta_path.insert(0, _aliases)
