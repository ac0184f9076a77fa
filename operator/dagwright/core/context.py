"""The facts about a try, which its environment, its templates and its Python context all come from."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Facts:
    """Plain JSON throughout, so that they can cross to a pod or a rendering process. Times are RFC 3339 in UTC.

    Instances share the dicts in their facts, so nobody may change one.
    """

    namespace: str
    dag_id: str
    run_id: str
    task_id: str
    logical_date: str
    interval_start: str
    interval_end: str
    run_after: str
    run_type: str = "manual"
    run_name: str | None = None
    """The DagRun's. It is the `run_id`, unless a `trigger` task or `runIds` has chosen that."""
    run_row_id: int | None = None
    server_url: str = ""
    """What links are made from. See `sdk/links.py`."""
    time_zone: str = "UTC"
    started_at: str | None = None
    is_latest: bool = True
    """False once the schedule's next interval is due as well."""
    map_index: int = -1
    try_number: int = 1
    retries: int = 0
    uncounted_tries: int = 0
    """The earlier tries that use up no retry, since they were disrupted or came before a clear."""
    tried_at: str | None = None
    """When this try began."""
    first_started_at: str | None = None
    """When the instance first ran. None until then."""
    idempotency_key: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    """The Dag's defaults, then the task's params, then `conf`."""
    conf: dict[str, Any] = field(default_factory=dict)
    """What the DagRun itself gave."""
    item: dict[str, Any] | None = None
    """This instance's values, in a mapped task or group."""
    upstream_states: dict[str, str] = field(default_factory=dict)
    """Of each direct upstream task. A mapped one has the state that sums up its instances."""
    outcome: str | None = None
    """For `finally` tasks: `Succeeded`, `Failed` or `Cancelled`."""
    failed_tasks: list[str] = field(default_factory=list)
    """For `finally` tasks of a failed run, and then never empty: the tasks that failed, or that its timeout stopped."""
    reason: str | None = None
    message: str | None = None
    """For `finally` tasks: why the run has that outcome."""
    failures: Sequence[Mapping[str, Any]] = field(default_factory=list)
    """For `finally` tasks: some of the instances that failed, and why. See `failure_details.py`."""
    previous_success: dict[str, str] | None = None
    """Of the last earlier run that succeeded: `interval_start`, `interval_end`, `started_at` and `finished_at`."""
    asset_events: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """Per asset, the updates that started the run: `source_dag_id`, `source_run_id`, `source_task_id`,
    `source_map_index`, `timestamp` and `extra`. One from outside has no source, and has `requested_by`."""


def variable_name(name: str) -> str:
    """A param's name, as it appears in the name of an environment variable."""
    return re.sub(r"[^A-Z0-9]", "_", name.upper())


def as_text(value: Any) -> str:
    """Text stays as it is, and any other value is written as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
