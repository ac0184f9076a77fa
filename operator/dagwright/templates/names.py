"""The names that a template can use, as Airflow spells them. Each is worked out only when it is used."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib import import_module
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import StrictUndefined

from dagwright.core.context import Facts
from dagwright.runtime.macros import DATE_FORMATS
from dagwright.runtime.values import encode
from dagwright.templates.inputs import PARSED, decoded

# Takes the name of a method of `Lookups` and its arguments, and gives what that returns.
Ask = Callable[[str, dict[str, Any]], Any]


@dataclass(frozen=True)
class Scope:
    facts: Facts
    ask: Ask

    def time(self, text: str | None) -> datetime | None:
        """With pendulum's methods, as Airflow's templates expect. Its import is left to those that need it."""
        if text is None:
            return None
        import pendulum

        return pendulum.instance(datetime.fromisoformat(text)).in_timezone(self.facts.time_zone)

    def formatted(self, name: str) -> str:
        time = datetime.fromisoformat(self.facts.logical_date).astimezone(ZoneInfo(self.facts.time_zone))
        return DATE_FORMATS[name](time)

    def previous(self, name: str) -> datetime | None:
        return self.time((self.facts.previous_success or {}).get(name))

    def xcom_pull(
        self,
        task_ids: Any = None,
        key: str | None = None,
        default: Any = None,
        map_indexes: Any = None,
        include_prior_dates: bool = False,
        *,
        dag_id: str | None = None,
    ) -> Any:
        if dag_id not in (None, self.facts.dag_id):
            raise ValueError("a task reads only the XComs of its own Dag. Pass the value as a param of a trigger")
        pull = {
            "task_ids": _one_or_many(task_ids, str, "task_ids"),
            "key": "return_value" if key is None else str(key),
            "default": encode(default),
            "map_indexes": _one_or_many(map_indexes, int, "map_indexes"),
            "include_prior_dates": bool(include_prior_dates),
        }
        return decoded(self.ask("pull", pull))

    def get_task_instance(self, task_id: str, map_index: int = -1) -> dict[str, Any] | None:
        state = self.ask("task_state", {"task": str(task_id), "map_index": None if map_index < 0 else int(map_index)})
        return None if state is None else {"task_id": task_id, "map_index": map_index, "state": state}

    def asset_events(self) -> dict[str, list[dict[str, Any]]]:
        return {
            asset: [event | {"timestamp": self.time(event["timestamp"])} for event in events]
            for asset, events in self.facts.asset_events.items()
        }

    def item(self) -> Any:
        if self.facts.item is None:
            return StrictUndefined("only a mapped task, or a task of a mapped group, has an item")
        return decoded(self.facts.item)


def _one_or_many(value: Any, kind: type, name: str) -> Any:
    if value is None or isinstance(value, kind):
        return value
    values = list(value)
    if not all(isinstance(each, kind) for each in values):
        raise TypeError(f"{name} must be one {kind.__name__}, or a list of them")
    return values


class _Variables:
    # Or Python would iterate by asking for the variables 0, 1, 2 and so on without end.
    __iter__ = None

    def __init__(self, scope: Scope, as_json: bool) -> None:
        self._scope = scope
        self._as_json = as_json

    def get(self, key: str, default: Any = None) -> Any:
        text = self._scope.ask("variable", {"name": str(key)})
        if text is None:
            return default
        try:
            return json.loads(text) if self._as_json else text
        except ValueError as error:
            raise ValueError(f'the variable "{key}" is not JSON: {error}. For its text, use var.value') from None

    def __getitem__(self, key: str) -> Any:
        hint = f'no variable "{key}". Add it to a ConfigMap with the label dagwright.dev/variables, or give a default'
        return self.get(key, StrictUndefined(hint))

    def __contains__(self, key: str) -> bool:
        return self._scope.ask("variable", {"name": str(key)}) is not None


Members = Mapping[str, Callable[[Scope], Any]]


class _Record:
    def __init__(self, name: str, scope: Scope) -> None:
        self._name = name
        self._scope = scope

    def __getattr__(self, member: str) -> Any:
        if member not in RECORDS[self._name]:
            raise AttributeError(member)
        return RECORDS[self._name][member](self._scope)

    def __repr__(self) -> str:
        return f"<{self._name}>"


def _facts(*names: str) -> Members:
    return {name: attrgetter(f"facts.{name}") for name in names}


_TIMES: Members = {
    "logical_date": lambda scope: scope.time(scope.facts.logical_date),
    "data_interval_start": lambda scope: scope.time(scope.facts.interval_start),
    "data_interval_end": lambda scope: scope.time(scope.facts.interval_end),
}
_INSTANCE: Members = {
    **_facts("dag_id", "run_id", "task_id", "map_index", "try_number"),
    "max_tries": attrgetter("facts.retries"),
    "xcom_pull": attrgetter("xcom_pull"),
}
RECORDS: Mapping[str, Members] = {
    "dag": _facts("dag_id"),
    "task": {
        **_facts("dag_id", "task_id", "retries"),
        "upstream_task_ids": lambda scope: list(scope.facts.upstream_states),
    },
    "ti": _INSTANCE,
    "task_instance": _INSTANCE,
    "dag_run": {
        **_facts("dag_id", "run_id", "run_type", "conf", "is_latest"),
        **_TIMES,
        "run_after": lambda scope: scope.time(scope.facts.run_after),
        "start_date": lambda scope: scope.time(scope.facts.started_at),
        "get_task_instance": attrgetter("get_task_instance"),
    },
    "run": _facts("outcome", "failed_tasks"),
    "var": {"value": partial(_Variables, as_json=False), "json": partial(_Variables, as_json=True)},
}
NAMES: Members = {
    **{name: partial(_Record, name) for name in RECORDS},
    **{name: partial(Scope.formatted, name=name) for name in DATE_FORMATS},
    **_facts("run_id", "params", "try_number"),
    **_TIMES,
    "item": Scope.item,
    "macros": lambda _: import_module("dagwright.templates.macros").MACROS,
    "task_instance_key_str": lambda scope: (
        f"{scope.facts.dag_id}__{scope.facts.task_id}__{scope.formatted('ds_nodash')}"
    ),
    "prev_data_interval_start_success": partial(Scope.previous, name="interval_start"),
    "prev_data_interval_end_success": partial(Scope.previous, name="interval_end"),
    "prev_start_date_success": partial(Scope.previous, name="started_at"),
    "prev_end_date_success": partial(Scope.previous, name="finished_at"),
    "triggering_asset_events": lambda scope: PARSED.derived(
        scope.facts.asset_events, f"times in {scope.facts.time_zone}", scope.asset_events
    ),
    "test_mode": lambda _: False,
}
