"""The one form in which all workers report."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from conformance.workers.serving import Result

# How many runs of a schedule are compared.
SCHEDULED_RUNS = 5


class SeenInstance(NamedTuple):
    task: str
    map_index: int
    state: str
    tries: int
    xcoms: dict[str, Any]


class SeenRun(NamedTuple):
    dag: str
    succeeded: bool
    instances: list[SeenInstance]


def of_runs(runs: Iterable[SeenRun]) -> Result:
    """Takes the runs oldest first. Tasks of any but the first have a prefix, such as `child#2/` for a second run."""
    result: Result = {"run": {}, "state": {}, "tries": {}, "xcom": {}, "rendered": {}}
    counts = Counter[str]()
    for place, run in enumerate(runs):
        counts[run.dag] += 1
        label = f"{run.dag}#{counts[run.dag]}"
        result["run"][label] = "success" if run.succeeded else "failed"
        for each in run.instances:
            name = (f"{label}/" if place else "") + each.task + (f"[{each.map_index}]" if each.map_index >= 0 else "")
            result["state"][name] = each.state
            if each.tries > 1:
                result["tries"][name] = each.tries
            for key, value in each.xcoms.items():
                if key == "rendered":
                    result["rendered"][name] = typed(value)
                else:
                    result["xcom"].setdefault(name, {})[key] = typed(value)
    return {part: values for part, values in result.items() if values}


def of_schedule(runs: Iterable[Iterable[datetime]]) -> Result:
    """Each run is its logical date, its interval's start and end, and when it is due."""
    times = [[each.astimezone(UTC).strftime("%Y-%m-%d %H:%M") for each in run] for run in runs]
    columns = ("date", "start", "end", "due")
    return {"schedule": {column: [run[place] for run in times] for place, column in enumerate(columns)}}


def of_pod(pod: dict[str, Any], container: str) -> Result:
    """The fields of the pod and of its main container, side by side. Lists of named things become tables."""
    main = next(each for each in pod["spec"]["containers"] if each["name"] == container)
    fields = pod["metadata"] | pod["spec"] | main | {"podSecurityContext": pod["spec"].get("securityContext")}
    fields["words"] = [*(main.get("command") or ()), *(main.get("args") or ())]
    fields["env"] = {each["name"]: each.get("valueFrom") or each.get("value", "") for each in main.get("env") or ()}
    volumes = {each["name"]: each for each in fields.get("volumes") or ()}
    fields["mounts"] = {
        each["mountPath"]: {key: value for key, value in (volumes[each["name"]] | each).items() if key != "name"}
        for each in main.get("volumeMounts") or ()
    }
    fields["containers"] = {each["name"]: each for each in pod["spec"]["containers"] if each is not main}
    fields["initContainers"] = {each["name"]: each for each in fields.get("initContainers") or ()}
    return dict(fields)


def typed(value: Any) -> Any:
    """An XCom as JSON, in which two values are equal only if their types are. An object counts as its fields."""
    if isinstance(value, Enum):
        return typed(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key if isinstance(key, str) else repr(key): typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, tuple):
        return {"a tuple": typed(list(value))}
    if isinstance(value, set | frozenset):
        return {f"a {type(value).__name__}": sorted(typed(list(value)), key=repr)}
    for kind in (datetime, date, time, timedelta, Decimal, UUID, PurePath, bytes):
        if isinstance(value, kind):
            return {f"a {kind.__name__}": str(value)}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = [field.name for field in getattr(value, "__attrs_attrs__", ())] or list(vars(value))
    return {name: typed(getattr(value, name)) for name in names}
