"""Gathering the facts about an instance's try from its run."""

from datetime import UTC, datetime
from typing import Any

from dagwright.core import params
from dagwright.core.context import Facts
from dagwright.core.endings import outcome_of
from dagwright.core.names import digest
from dagwright.core.progress import Progress
from dagwright.core.records import Instance, RunRecord


def gather_facts(run: RunRecord, progress: Progress, instance: Instance, **more: Any) -> Facts:
    """Of the try that is under way, or else of the next one. `more` has the facts that the run does not hold."""
    plan, (name, index) = progress.plan, instance.key
    task, conf = plan.tasks[name], params.typed_values(plan.spec, run.conf)
    return Facts(
        namespace=run.namespace,
        dag_id=plan.spec.dag_id or run.dag,
        run_id=run.name,
        task_id=name,
        logical_date=_iso(run.logical_date),
        interval_start=_iso(run.interval_start),
        interval_end=_iso(run.interval_end),
        run_after=_iso(run.run_after),
        run_type=run.run_type.value,
        time_zone=plan.spec.time_zone,
        started_at=_iso(run.started_at),
        map_index=index,
        try_number=instance.tries + (not instance.in_try),
        retries=task.retries,
        idempotency_key=digest(run.id, run.namespace, name, index, instance.clears, length=32),
        params=params.defaults(plan.spec) | task.params | conf,
        conf=conf,
        upstream_states={
            other: progress.state(other, index if plan.together(name, other) else None).value
            for other in plan.upstream[name]
        },
        outcome=outcome_of(run, progress)[0].value if task.final else None,
        failed_tasks=progress.failed_tasks() if task.final else [],
        asset_events=run.asset_events,
        **more,
    )


def times_of(run: RunRecord) -> dict[str, str]:
    fields = ("interval_start", "interval_end", "started_at", "finished_at")
    return {field: _iso(getattr(run, field)) for field in fields}


def _iso(time: datetime | float | None) -> str:
    assert time is not None, "A run that has started has all its times"
    return (time if isinstance(time, datetime) else datetime.fromtimestamp(time, UTC)).isoformat()
