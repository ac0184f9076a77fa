"""Airflow's enums. Each member is also a string, and equals its value."""

from enum import Enum


class _Text(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class TriggerRule(_Text):
    ALL_SUCCESS = "all_success"
    ALL_FAILED = "all_failed"
    ALL_DONE = "all_done"
    ALL_DONE_MIN_ONE_SUCCESS = "all_done_min_one_success"
    ALL_SKIPPED = "all_skipped"
    ONE_SUCCESS = "one_success"
    ONE_FAILED = "one_failed"
    ONE_DONE = "one_done"
    NONE_FAILED = "none_failed"
    NONE_FAILED_MIN_ONE_SUCCESS = "none_failed_min_one_success"
    NONE_SKIPPED = "none_skipped"
    ALWAYS = "always"
    # What Airflow 1.10 called two of them.
    NONE_FAILED_OR_SKIPPED = NONE_FAILED_MIN_ONE_SUCCESS
    DUMMY = ALWAYS


class State(_Text):
    PENDING = "pending"
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    UP_FOR_RETRY = "up_for_retry"
    SUCCESS = "success"
    FAILED = "failed"
    UPSTREAM_FAILED = "upstream_failed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


# Airflow's sets of states. In the class's body they would become members.
_FAILED = frozenset((State.FAILED, State.UPSTREAM_FAILED))
_SUCCEEDED = frozenset((State.SUCCESS, State.SKIPPED))
_FINISHED = _FAILED | _SUCCEEDED | {State.CANCELLED}
for _name, _states in (
    ("failed_states", _FAILED),
    ("success_states", _SUCCEEDED),
    ("finished", _FINISHED),
    ("unfinished", frozenset(State) - _FINISHED),
):
    setattr(State, _name, _states)


class WeightRule(_Text):
    ABSOLUTE = "absolute"
    DOWNSTREAM = "downstream"
    UPSTREAM = "upstream"


class RunType(_Text):
    MANUAL = "manual"
    SCHEDULED = "scheduled"
    BACKFILL_JOB = "backfill"
    ASSET_TRIGGERED = "asset_triggered"
    DATASET_TRIGGERED = "dataset_triggered"


def airflow_run_types(airflow: int) -> dict[str, str]:
    """The types of run that this version of Airflow has another name for."""
    return {"triggered": "manual"} | ({"asset_triggered": "dataset_triggered"} if airflow == 2 else {})
