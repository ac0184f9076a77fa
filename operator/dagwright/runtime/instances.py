"""The context's `ti` and `dag_run`, with the attributes and methods that Airflow's have."""

from __future__ import annotations

import os
import time
from collections import namedtuple
from types import SimpleNamespace

from dagwright.runtime.api import segment
from dagwright.runtime.stores import XComs
from dagwright.sdk.exceptions import Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from datetime import datetime
    from logging import Logger
    from typing import Any

    from dagwright.runtime.api import Api


def task_names(tasks: Any) -> list[str]:
    """Takes names or operators: one, several, or None."""
    if isinstance(tasks, str) or hasattr(tasks, "task_id"):
        tasks = [tasks]
    return [getattr(task, "task_id", task) for task in tasks or ()]


def moment(text: str | None, zone: str) -> datetime | None:
    from dagwright.runtime import times

    return None if text is None else times.as_pendulum(times.in_zone(text, zone))


def _log_command(facts: dict[str, Any], task: str) -> str:
    """What stands in for Airflow's link to a log."""
    return f"dagwright logs -n {facts['namespace']} {facts['run_id']} {task}"


def _from_context(name: str) -> Any:
    return property(lambda self: self._context[name])


TaskInstanceKey = namedtuple("TaskInstanceKey", "dag_id task_id run_id try_number map_index")


class TaskInstance:
    state = "running"
    queue = "default"
    task = _from_context("task")
    dag_run = _from_context("dag_run")
    logical_date = execution_date = _from_context("logical_date")

    def __init__(self, api: Api, facts: dict[str, Any], limit: int, context: Mapping[str, Any]) -> None:
        self._xcoms = XComs(api, limit)
        self._context = context
        self.dag_id: str = facts["dag_id"]
        self.run_id: str = facts["run_id"]
        self.task_id: str = facts["task_id"]
        self.map_index: int = facts["map_index"]
        self.try_number: int = facts["try_number"]
        self.max_tries: int = facts["retries"]
        self.log_url = _log_command(facts, self.task_id)
        self._zone: str = facts["time_zone"]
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
        """Now: it is read by callbacks, which run as the try ends."""
        return self._at(time.time())

    def _at(self, seconds: float) -> datetime | None:
        from datetime import datetime, timezone

        return moment(datetime.fromtimestamp(seconds, timezone.utc).isoformat(), self._zone)

    @property
    def operator(self) -> str | None:
        return getattr(self.task, "task_type", None)

    @property
    def pool(self) -> str:
        return getattr(self.task, "pool", None) or "default_pool"

    def is_eligible_to_retry(self) -> bool:
        return self.try_number <= self.max_tries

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


class DagRun:
    state = "running"
    logical_date = execution_date = _from_context("logical_date")
    dag = _from_context("dag")
    data_interval_start = _from_context("data_interval_start")
    data_interval_end = _from_context("data_interval_end")

    def __init__(self, api: Api, facts: dict[str, Any], context: Mapping[str, Any]) -> None:
        self._api = api
        self._facts = facts
        self._context = context
        self.dag_id: str = facts["dag_id"]
        self.run_id: str = facts["run_id"]
        self.run_type: str = facts["run_type"]
        self.external_trigger = self.run_type == "manual"
        self.is_latest: bool = facts["is_latest"]
        self.conf: dict[str, Any] = facts["conf"]
        self.outcome: str | None = facts["outcome"]
        self.failed_tasks: list[str] = facts["failed_tasks"]

    @property
    def run_after(self) -> datetime | None:
        return moment(self._facts["run_after"], self._facts["time_zone"])

    @property
    def start_date(self) -> datetime | None:
        return moment(self._facts["started_at"], self._facts["time_zone"])

    def get_state(self) -> str:
        return self.state

    def get_task_instance(self, task_id: str, *, map_index: int | None = None) -> SimpleNamespace | None:
        """With the task's state as it is now. None if the run has no such task."""
        query = "" if map_index is None or map_index < 0 else f"?mapIndex={map_index}"
        try:
            found = self._api.call("GET", f"/tasks/{segment(task_id)}{query}")
        except Refused as refusal:
            if refusal.reason != "NoSuchTask":
                raise
            return None
        instance = self._instance(task_id, -1 if map_index is None else map_index, found["state"])
        instance.try_number = found["tries"]
        return instance

    def _instance(self, task_id: str, map_index: int, state: str) -> SimpleNamespace:
        return SimpleNamespace(
            dag_id=self.dag_id,
            run_id=self.run_id,
            task_id=task_id,
            map_index=map_index,
            state=state,
            current_state=lambda: state,
            log_url=_log_command(self._facts, task_id),
        )

    def get_task_instances(self, state: str | Iterable[str] | None = None) -> list[SimpleNamespace]:
        """One for each task of the run, or for those that are in this state or these."""
        states = self._api.get("/tasks")
        wanted = [state] if isinstance(state, str) else list(state or states.values())
        # Code that checks the state of every task knows nothing of the one that was added to call its callbacks.
        known = getattr(self.dag, "task_dict", states)
        return [self._instance(name, -1, found) for name, found in states.items() if found in wanted and name in known]

    def __repr__(self) -> str:
        return f"<DagRun {self.dag_id} {self.run_id}>"
