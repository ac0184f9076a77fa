"""The context's `ti` and `dag_run`, with the attributes and methods that Airflow's have."""

from __future__ import annotations

import os
import time
from collections import namedtuple
from types import SimpleNamespace

from dagwright.runtime.api import segment
from dagwright.runtime.stores import XComs
from dagwright.sdk.context_names import OBJECTS
from dagwright.sdk.exceptions import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from datetime import datetime
    from logging import Logger
    from typing import Any

    from dagwright.runtime.api import Api
    from dagwright.runtime.context import Context


def task_names(tasks: Any) -> list[str]:
    """The ids of tasks that are given as ids or operators: one, several, or None."""
    if isinstance(tasks, str) or hasattr(tasks, "task_id"):
        tasks = [tasks]
    return [getattr(task, "task_id", task) for task in tasks or ()]


def parse_time(text: str | None, zone: str) -> datetime | None:
    """RFC 3339 text as a time in the zone: pendulum's if the image has it, otherwise a `datetime`."""
    from dagwright.runtime import times

    return None if text is None else times.as_pendulum(times.in_zone(text, zone))


def _from_context(name: str) -> Any:
    """A property that follows the context, in which a compiled DAG replaces `task` and `dag` with its own objects."""
    return property(lambda self: self._context[name])


class _ContextObject:
    """Has the attributes that `OBJECTS` lists for it. Each is computed when it is read, and can be assigned to."""

    _attributes: dict[str, str]

    def __init__(self, context: Context) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        if name not in self._attributes:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self._context.value(self._attributes[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._attributes]

    def _log_command(self, task_id: str) -> str:
        """The command that shows a task's log, for `log_url`."""
        return f"dagwright logs -n {self._context.value('namespace')} {self.run_id} {task_id}"


TaskInstanceKey = namedtuple("TaskInstanceKey", "dag_id task_id run_id try_number map_index")


class TaskInstance(_ContextObject):
    _attributes = OBJECTS["ti"]
    state = "running"
    queue = "default"
    task = _from_context("task")
    dag_run = _from_context("dag_run")
    logical_date = execution_date = _from_context("logical_date")

    def __init__(self, api: Api, limit: int, context: Context) -> None:
        super().__init__(context)
        self._xcoms = XComs(api, limit)
        self.log_url = self._log_command(self.task_id)
        self._started = time.time()
        self.sensitive = False
        """Whether the return value is sensitive."""
        self.skips: list[str] = []

    def xcom_push(self, key: str, value: Any, *, sensitive: bool = False) -> None:
        """Returns once the value is committed."""
        self._xcoms.push(key, value, sensitive)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        key: str | None = "return_value",
        default: Any = None,
        map_indexes: int | Iterable[int] | None = None,
        include_prior_dates: bool = False,
        *,
        dag_id: str | None = None,
    ) -> Any:
        if dag_id not in (None, self.dag_id):
            raise Refused(
                "OtherDag", f"a task reads only its own Dag's XComs. Have {dag_id!r} pass the value as a param"
            )
        return self._xcoms.pull(
            default,
            task_ids=task_ids if task_ids is None or isinstance(task_ids, str) else task_names(task_ids),
            key="return_value" if key is None else key,
            map_indexes=map_indexes if map_indexes is None or isinstance(map_indexes, int) else list(map_indexes),
            include_prior_dates=bool(include_prior_dates),
        )

    def skip(self, task_ids: Any) -> None:
        """Skips these downstream tasks, if this try succeeds."""
        self.skips += task_names(task_ids)

    @property
    def key(self) -> TaskInstanceKey:
        return TaskInstanceKey(self.dag_id, self.task_id, self.run_id, self.try_number, self.map_index)

    @property
    def hostname(self) -> str:
        return os.uname().nodename

    @property
    def duration(self) -> float:
        return time.time() - self._started

    @property
    def start_date(self) -> datetime | None:
        return self._at(self._started)

    @property
    def end_date(self) -> datetime | None:
        """The present time, since only callbacks read it, and they run as the try ends."""
        return self._at(time.time())

    def _at(self, seconds: float) -> datetime | None:
        from datetime import datetime, timezone

        return parse_time(datetime.fromtimestamp(seconds, timezone.utc).isoformat(), self._context.value("time_zone"))

    @property
    def operator(self) -> str | None:
        return getattr(self.task, "task_type", None)

    @property
    def pool(self) -> str:
        return getattr(self.task, "pool", None) or "default_pool"

    def is_eligible_to_retry(self) -> bool:
        return bool(self.try_number <= self.max_tries)

    def current_state(self) -> str:
        return self.state

    def get_dagrun(self) -> Any:
        return self.dag_run

    @property
    def log(self) -> Logger:
        import logging

        return logging.getLogger(self.task_id)

    def __repr__(self) -> str:
        return f"<TaskInstance {self.dag_id}.{self.task_id} {self.run_id}>"


def _details(api: Api, task_id: str, map_index: int) -> dict[str, Any]:
    query = "" if map_index < 0 else f"?mapIndex={map_index}"
    found = api.call("GET", f"/tasks/{segment(task_id)}{query}")
    return {"try_number": found["tries"], **{name: found[name] for name in ("state", "reason", "message")}}


class _OtherInstance(SimpleNamespace):
    """Another task of the run. One from a list of all tasks asks for its details when they are first read."""

    __slots__ = ("_api",)

    def __init__(self, api: Api | None = None, **attributes: Any) -> None:
        super().__init__(**attributes)
        self._api = api

    def __getattr__(self, name: str) -> Any:
        if name not in ("try_number", "reason", "message") or self._api is None:
            raise AttributeError(f"a task instance has no attribute {name!r}")
        vars(self).update(_details(self._api, self.task_id, self.map_index))
        return vars(self)[name]


class DagRun(_ContextObject):
    """Serves as both `dag_run` and `run`."""

    _attributes = {**OBJECTS["dag_run"], **OBJECTS["run"]}
    state = "running"
    execution_date = _from_context("logical_date")
    dag = _from_context("dag")

    def __init__(self, api: Api, context: Context) -> None:
        super().__init__(context)
        self._api = api
        self.external_trigger = self.run_type == "manual"

    def get_state(self) -> str:
        return self.state

    def get_task_instance(self, task_id: str, *, map_index: int | None = None) -> SimpleNamespace | None:
        """Another task of the run, with its present state, reason and message. None if the run has no such task."""
        index = -1 if map_index is None else map_index
        try:
            found = _details(self._api, task_id, index)
        except Refused as refusal:
            if refusal.reason != "NoSuchTask":
                raise
            return None
        instance = self._instance(task_id, index, found["state"])
        vars(instance).update(found)
        return instance

    def _instance(self, task_id: str, map_index: int, state: str) -> SimpleNamespace:
        return _OtherInstance(
            self._api,
            dag_id=self.dag_id,
            run_id=self.run_id,
            task_id=task_id,
            map_index=map_index,
            state=state,
            current_state=lambda: state,
            log_url=self._log_command(task_id),
        )

    def get_task_instances(self, state: str | Iterable[str] | None = None) -> list[SimpleNamespace]:
        """The run's tasks, or only those in the given state or states."""
        states = self._api.get("/tasks")
        wanted = [state] if isinstance(state, str) else list(state or states.values())
        # Leaves out the callbacks task that the compiler added, which the user's code does not expect.
        known = getattr(self.dag, "task_dict", states)
        return [self._instance(name, -1, found) for name, found in states.items() if found in wanted and name in known]

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} {self.run_id}>"
