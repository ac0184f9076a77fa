"""The steps of `under_airflow` in Airflow 3."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from airflow.dag_processing.bundles.manager import DagBundlesManager
from airflow.dag_processing.dagbag import DagBag, sync_bag_to_db
from airflow.jobs.scheduler_job_runner import SchedulerJobRunner
from airflow.models.asset import AssetModel
from airflow.models.serialized_dag import SerializedDagModel
from airflow.models.xcom import XComModelV2
from airflow.sdk import timezone
from airflow.sdk.definitions.dag import _run_task
from airflow.sdk.exceptions import ParamValidationError as ParamValidationError
from airflow.sdk.serde import deserialize
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType, DagRunType
from sqlalchemy import select

_BUNDLE = "dags-folder"
_serialized: dict[str, Any] = {}


def load(file: Path) -> Any:
    DagBundlesManager().sync_bundles_to_db()
    bag = DagBag(str(file), safe_mode=False, bundle_path=file.parent, bundle_name=_BUNDLE)
    sync_bag_to_db(bag, _BUNDLE, None)
    _serialized.clear()
    with create_session() as session:
        SchedulerJobRunner._activate_referenced_assets(select(AssetModel).cte(), session=session)
    return bag


def trigger(dag: Any, date: datetime, conf: dict[str, Any] | None) -> None:
    stored, date = for_scheduler(dag), timezone.coerce_datetime(date).in_timezone("UTC")
    stored.create_dagrun(
        run_id=f"manual__{date.isoformat()}",
        state="queued",
        run_type=DagRunType.MANUAL,
        triggered_by=DagRunTriggeredByType.CLI,
        logical_date=date,
        data_interval=stored.timetable.infer_manual_data_interval(run_after=date),
        run_after=timezone.utcnow(),
        conf=conf,
    )


def for_scheduler(dag: Any) -> Any:
    """The serialized DAG, with the callbacks that the DAG processor would call."""
    if dag.dag_id not in _serialized:
        stored = _serialized[dag.dag_id] = SerializedDagModel.get_dag(dag.dag_id)
        stored.on_success_callback, stored.on_failure_callback = dag.on_success_callback, dag.on_failure_callback
    return _serialized[dag.dag_id]


def position(instance: Any) -> tuple[str, int]:
    return instance.task_id, instance.region_index


def execute(instance: Any, task: Any) -> None:
    _run_task(ti=instance, task=task, run_triggerer=True)


def xcoms(instance: Any, session: Any) -> dict[str, Any]:
    rows = session.execute(select(XComModelV2.key, XComModelV2.value).filter_by(task_instance_id=instance.id))
    return {row.key: deserialize(row.value) for row in rows}


def scheduled_runs(dag: Any, count: int) -> Iterator[tuple[datetime, ...]]:
    info = None
    for _ in range(count):
        if (info := for_scheduler(dag).next_dagrun_info(last_automated_run_info=info)) is None:
            return
        yield info.logical_date, info.data_interval.start, info.data_interval.end, info.run_after
