"""A Python task's context. Each value is made when it is first read, so a task pays only for what it uses."""

from __future__ import annotations

from collections.abc import MutableMapping
from types import SimpleNamespace

from dagwright.runtime import values
from dagwright.runtime.instances import DagRun, TaskInstance, moment
from dagwright.runtime.stores import Connections, TaskStateStore, Variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import ModuleType
    from typing import Any

    from dagwright.runtime.api import Api

_TEXTS = ("ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz", "run_id", "task_instance_key_str")
_TIMES = (
    "logical_date",
    "data_interval_start",
    "data_interval_end",
    "prev_data_interval_start_success",
    "prev_data_interval_end_success",
    "prev_start_date_success",
    "prev_end_date_success",
)


class _Later:
    def __init__(self, make: Callable[..., Any], *arguments: Any) -> None:
        self.make = lambda: make(*arguments)


class _Names(SimpleNamespace):
    """Both `var.value` and `var["value"]`, as in a template."""

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]


class Context(MutableMapping):  # type: ignore[type-arg]
    def __init__(self, api: Api, work: dict[str, Any]) -> None:
        facts, limit = work["context"], work["limit"]
        zone = facts["time_zone"]
        self.ti = TaskInstance(api, facts, limit, self)
        run = DagRun(api, facts, self)
        self._values: dict[str, Any] = {
            **{name: facts[name] for name in _TEXTS},
            **{name: _Later(moment, facts[name], zone) for name in _TIMES},
            "ti": self.ti,
            "task_instance": self.ti,
            "dag_run": run,
            "run": run,
            "dag": _Names(dag_id=facts["dag_id"], timezone=zone),
            "task": _Names(
                task_id=facts["task_id"],
                dag_id=facts["dag_id"],
                retries=facts["retries"],
                upstream_task_ids=set(facts["upstream_states"]),
                downstream_task_ids=set(work["downstream"]),
            ),
            "params": facts["params"],
            "item": _Later(values.decode, facts["item"]),
            "try_number": facts["try_number"],
            "test_mode": False,
            "upstream_states": facts["upstream_states"],
            "idempotency_key": facts["idempotency_key"],
            "task_state_store": TaskStateStore(api, limit),
            "var": _Names(value=Variables(api, as_json=False), json=Variables(api, as_json=True)),
            "conn": Connections(),
            "macros": _Later(_macros),
            "triggering_asset_events": _Later(_triggering_events, self, facts["triggering_asset_events"], zone),
            "outlet_events": _Later(_outlet_events, work["outlets"]),
            # The names that only Airflow 1.10 and 2 have.
            "triggering_dataset_events": _Later(self.__getitem__, "triggering_asset_events"),
            "execution_date": _Later(self.__getitem__, "logical_date"),
            "next_execution_date": _Later(self.__getitem__, "data_interval_end"),
            "next_ds": facts["data_interval_end"][:10],
            "next_ds_nodash": facts["data_interval_end"][:10].replace("-", ""),
            "yesterday_ds": _Later(lambda: _macros().ds_add(facts["ds"], -1)),
            "yesterday_ds_nodash": _Later(lambda: self["yesterday_ds"].replace("-", "")),
            "tomorrow_ds": _Later(lambda: _macros().ds_add(facts["ds"], 1)),
            "tomorrow_ds_nodash": _Later(lambda: self["tomorrow_ds"].replace("-", "")),
        }

    def __getitem__(self, name: str) -> Any:
        if isinstance(self._values[name], _Later):
            self._values[name] = self._values[name].make()
        return self._values[name]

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


def _outlet_events(outlets: list[str]) -> Any:
    from dagwright.runtime.asset_events import OutletEvents

    return OutletEvents(outlets)


def _triggering_events(context: Context, events: dict[str, list[dict[str, Any]]], zone: str) -> Any:
    from dagwright.runtime.asset_events import TriggeringEvents

    def event(update: dict[str, Any]) -> _Names:
        source = _Names(dag_id=update["source_dag_id"], run_id=update["source_run_id"])
        made = {"timestamp": moment(update["timestamp"], zone), "extra": values.decode(update["extra"])}
        return _Names(**{**update, **made}, source_dag_run=source)

    uris = {asset.name: asset.uri for asset in getattr(context["dag"], "scheduling_assets", ())}
    return TriggeringEvents({asset: list(map(event, updates)) for asset, updates in events.items()}, uris)
