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
from typing import Any, NoReturn

from dagwright.sdk.exceptions import FailTask


def _needs(package: str, name: str) -> FailTask:
    return FailTask(f"{name} needs the {package} package. Install it in the task's image")


class _Time(dt.datetime):
    """Stands in for pendulum's DateTime. A task may read one, so each method matches pendulum's or raises."""

    def add(self, years: int = 0, months: int = 0, **parts: float) -> _Time:
        from calendar import monthrange

        year, month = divmod((self.year + years) * 12 + self.month - 1 + months, 12)
        moved = self.replace(year, month + 1, min(self.day, monthrange(year, month + 1)[1]))
        # Days and longer move the wall clock, and hours and shorter the instant.
        if years or months or parts.keys() & {"weeks", "days"}:
            return moved + dt.timedelta(**parts)
        return (self.astimezone(dt.timezone.utc) + dt.timedelta(**parts)).astimezone(self.tzinfo)

    def subtract(self, **parts: int) -> _Time:
        return self.add(**{name: -amount for name, amount in parts.items()})

    def in_timezone(self, tz: object) -> _Time:
        return self.astimezone(_zone(tz))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(str(_needs("pendulum", name)))


class _UnknownZone(dt.tzinfo):
    """A zone that the image lacks. It can be stored, as in a `start_date`, and raises when it is used."""

    def _refuse(self, *_: object) -> NoReturn:
        raise _needs("tzdata", "a time zone")

    utcoffset = dst = tzname = _refuse


def _zone(name: object) -> dt.tzinfo:
    if isinstance(name, dt.tzinfo):
        return name
    if name in ("UTC", None):
        return dt.timezone.utc
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(str(name))
    except ZoneInfoNotFoundError:
        return _UnknownZone()


def _datetime(*parts: Any, tz: object = None, tzinfo: object = None, **named: Any) -> _Time:
    return _Time(*parts, **named).replace(tzinfo=_zone(tz or tzinfo))


def _parse(text: str, tz: object = None) -> _Time:
    time = _Time.fromisoformat(text.replace("Z", "+00:00"))
    return time if time.tzinfo else time.replace(tzinfo=_zone(tz))


def _today(tz: object = None) -> _Time:
    return _Time.now(_zone(tz)).replace(hour=0, minute=0, second=0, microsecond=0)


_PENDULUM = {
    "DateTime": _Time,
    "UTC": dt.timezone.utc,
    "timezone": _zone,
    "datetime": _datetime,
    "duration": dt.timedelta,
    "parse": _parse,
    "now": lambda tz=None: _Time.now(_zone(tz)),
    "today": _today,
    "yesterday": lambda tz=None: _today(tz).subtract(days=1),
}


def _model(*_: Any, **fields: Any) -> SimpleNamespace:
    return SimpleNamespace(**fields)


class _Finder:
    """Supplies stand-in modules. It is last on `sys.meta_path`, so installed packages win."""

    def __init__(self) -> None:
        self.open = True
        self.made: list[str] = []

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if name in ("pendulum", "kubernetes", "docker") or parent in self.made:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self.made.append(module.__name__)
        vars(module)["__getattr__"] = lambda name: self._member(module.__name__.partition(".")[0], name)

    def _member(self, package: str, name: str) -> Any:
        if name.startswith("__") or (package != "pendulum" and name.islower() and self.open):
            raise AttributeError(name)
        member = _PENDULUM.get(name) if package == "pendulum" else _model
        if member is not None and not callable(member):
            return member

        def call(*args: Any, **kwargs: Any) -> Any:
            if member is None or not self.open:
                raise _needs(package, f"{package}.{name}")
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
