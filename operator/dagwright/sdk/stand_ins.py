"""Lets a DAG file be imported in an image that lacks the packages which it needs only to declare the DAG.

The stand-ins are there during that import alone, and only for what is not installed. The manifest was compiled with
the real packages, so the schedules and pod settings that are built from stand-ins are never read.
"""

from __future__ import annotations

import contextlib
import datetime as dt
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from dagwright.sdk.exceptions import FailTask


class _Time(dt.datetime):
    def add(self, years: int = 0, months: int = 0, **parts: float) -> _Time:
        return self + dt.timedelta(days=365 * years + 30 * months) + dt.timedelta(**parts)

    def subtract(self, **parts: int) -> _Time:
        return self.add(**{name: -amount for name, amount in parts.items()})

    def start_of(self, unit: str) -> _Time:
        return self

    in_timezone = in_tz = start_of


def _zone(name: object = None) -> dt.tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return name if isinstance(name, dt.tzinfo) else ZoneInfo(str(name))
    except ZoneInfoNotFoundError:
        return dt.timezone.utc


def _datetime(*parts: Any, tz: object = "UTC", **named: Any) -> _Time:
    return _Time(*parts, **named).replace(tzinfo=_zone(tz))


def _now(tz: object = "UTC") -> _Time:
    return _Time.now(_zone(tz))


_PENDULUM = {
    "DateTime": _Time,
    "UTC": dt.timezone.utc,
    "timezone": _zone,
    "datetime": _datetime,
    "duration": dt.timedelta,
    "parse": lambda text, tz="UTC": _Time.fromisoformat(text.replace("Z", "+00:00")).replace(tzinfo=_zone(tz)),
    **dict.fromkeys(("now", "today", "yesterday", "tomorrow"), _now),
}


class _Finder:
    """Last on `sys.meta_path`, so it is asked only for what no one else found."""

    def __init__(self) -> None:
        self.open = True
        self.made: list[str] = []

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if name in ("pendulum", "kubernetes") or parent in self.made:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.made.append(module.__name__)
        vars(module)["__getattr__"] = lambda name: self._member(module.__name__.partition(".")[0], name)

    def _member(self, package: str, name: str) -> Any:
        if name.startswith("__") or (package == "kubernetes" and name.islower() and self.open):
            raise AttributeError(name)
        member = _PENDULUM.get(name) if package == "pendulum" else SimpleNamespace
        if member is not None and not callable(member):
            return member

        def call(*args: Any, **kwargs: Any) -> Any:
            if member is None or not self.open:
                raise FailTask(f"{package}.{name} needs the {package} package. Install it in the task's image")
            return member(*args, **kwargs)

        return member if name == "DateTime" else call


@contextlib.contextmanager
def stand_ins() -> Iterator[None]:
    finder = _Finder()
    sys.meta_path.append(finder)
    try:
        yield
    finally:
        finder.open = False
        sys.meta_path.remove(finder)
        for name in finder.made:
            del sys.modules[name]
