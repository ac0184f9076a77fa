"""A Python task's context. Each value is made when it is first read, so a task pays only for what it uses."""

from __future__ import annotations

from collections.abc import MutableMapping
from types import SimpleNamespace

from dagwright.runtime import values
from dagwright.runtime.instances import DagRun, TaskInstance, parse_time
from dagwright.runtime.stores import Connections
from dagwright.sdk.context_names import NAMES, OBJECTS, VALUES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import ModuleType
    from typing import Any

    from dagwright.runtime.api import Api
    from dagwright.sdk.context_names import Kind

# Airflow 3 dropped these. They stay in a Python task's context, since no compiler can rewrite its code.
_AIRFLOW_2_NAMES: dict[str, Callable[[Context], Any]] = {
    "triggering_dataset_events": lambda context: context["triggering_asset_events"],
    "execution_date": lambda context: context["logical_date"],
    "next_execution_date": lambda context: context[_next_name(context)],
    "next_ds": lambda context: context.as_json[_next_name(context)][:10],
    "prev_execution_date_success": lambda context: context["prev_data_interval_start_success"],
    "next_ds_nodash": lambda context: context["next_ds"].replace("-", ""),
    "yesterday_ds": lambda context: _macros().ds_add(context.value("ds"), -1),
    "yesterday_ds_nodash": lambda context: context["yesterday_ds"].replace("-", ""),
    "tomorrow_ds": lambda context: _macros().ds_add(context.value("ds"), 1),
    "tomorrow_ds_nodash": lambda context: context["tomorrow_ds"].replace("-", ""),
}


def _next_name(context: Context) -> str:
    """In a run that someone has asked for, Airflow's next date is the run's own."""
    return "logical_date" if context.airflow and context["dag_run"].external_trigger else "data_interval_end"


class _Lazy:
    """A value of the context that has not been computed yet."""

    def __init__(self, make: Callable[..., Any], *arguments: Any) -> None:
        self.make = lambda: make(*arguments)


class _Namespace(SimpleNamespace):
    """Has its values both as attributes and as items, so that `var.value` and `var["value"]` work as in a template."""

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]


class Context(MutableMapping):  # type: ignore[type-arg]
    """The names of `sdk/context_names.py`, and those that only running Python code can have."""

    requirements: tuple[str, ...] = ()
    """The task's, for an operator that installs them itself."""

    def __init__(self, api: Api, work: dict[str, Any]) -> None:
        """`work` is the operator's answer to the claim."""
        self.as_json: dict[str, Any] = work["context"]
        self.airflow: int | None = work.get("settings", {}).get("airflow")
        limit = work["limit"]
        self._converted: dict[str, Any] = {}
        self.ti = TaskInstance(api, limit, self)
        run = DagRun(api, self)
        self._values: dict[str, Any] = {
            **{name: _Lazy(self.value, name) for name in NAMES},
            "ti": self.ti,
            "task_instance": self.ti,
            "dag_run": run,
            "run": run,
            "dag": self._object("dag", timezone=self.value("time_zone")),
            "task": self._object("task", downstream_task_ids=set(work["downstream"])),
            "var": _Lazy(_variables, api),
            "macros": _Lazy(_macros),
            "conn": Connections(),
            "expanded_ti_count": work.get("itemCount"),
            "task_state_store": _Lazy(lambda: _state_stores().TaskStateStore(api, limit)),
            "asset_state_store": _Lazy(lambda: _state_stores().AssetStateStore(api, limit, self._own_assets)),
            "outlet_events": _Lazy(lambda: _asset_events().OutletEvents(work["outlets"])),
            "inlet_events": _Lazy(lambda: _asset_events().inlet_events(api, self)),
            **{name: _Lazy(derive, self) for name, derive in _AIRFLOW_2_NAMES.items()},
        }

    def _own_assets(self) -> list[Any]:
        """The task's inlets and outlets, aliases aside."""
        return [each for name in ("inlets", "outlets") for each in self.get(name, ()) if hasattr(each, "uri")]

    def value(self, name: str) -> Any:
        """One of `VALUES` as a Python object, which is made on first use."""
        if name not in self._converted:
            self._converted[name] = self._convert(self.as_json[name], VALUES[name].kind)
        return self._converted[name]

    def _convert(self, data: Any, kind: Kind) -> Any:
        if kind == "time":
            return parse_time(data, self.value("time_zone"))
        if kind == "set":
            return set(data)
        if kind == "item":
            return values.decode(data)
        if kind == "events":
            return _asset_events().TriggeringEvents(self, data)
        return data

    def _object(self, name: str, **more: Any) -> _Namespace:
        return _Namespace(**{attribute: self.value(key) for attribute, key in OBJECTS[name].items()}, **more)

    def __getitem__(self, name: str) -> Any:
        if isinstance(self._values[name], _Lazy):
            self._values[name] = self._values[name].make()
        return self._values[name]

    def was_read(self, name: str) -> bool:
        return name in self._values and not isinstance(self._values[name], _Lazy)

    def __setitem__(self, name: str, value: Any) -> None:
        self._values[name] = value

    def __delitem__(self, name: str) -> None:
        del self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def __repr__(self) -> str:
        return repr(dict(self))


def _macros() -> ModuleType:
    from dagwright.runtime import macros

    return macros


def _variables(api: Api) -> _Namespace:
    from dagwright.runtime.variables import Variables

    return _Namespace(value=Variables(api, as_json=False), json=Variables(api, as_json=True))


def _state_stores() -> Any:
    from dagwright.runtime import state_stores

    return state_stores


def _asset_events() -> Any:
    from dagwright.runtime import asset_events

    return asset_events
