"""The steps of `under_airflow` in Airflow 2."""

import asyncio
import logging
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest import mock

from airflow.exceptions import ParamValidationError as ParamValidationError
from airflow.models import DagBag, Trigger, XCom
from airflow.utils import task_instance_session, timezone
from airflow.utils.module_loading import import_string
from airflow.utils.session import create_session
from airflow.utils.types import DagRunType
from sqlalchemy import select


def load(file: Path) -> Any:
    logging.getLogger("airflow.task").propagate = True
    bag = DagBag(str(file), include_examples=False, safe_mode=False)
    bag.sync_to_db()
    return bag


def trigger(dag: Any, date: datetime, conf: dict[str, Any] | None) -> None:
    date = timezone.coerce_datetime(date).in_timezone("UTC")
    dag.create_dagrun(
        state="queued",
        run_type=DagRunType.MANUAL,
        execution_date=date,
        data_interval=dag.timetable.infer_manual_data_interval(run_after=date),
        conf=conf,
        external_trigger=True,
    )


def for_scheduler(dag: Any) -> Any:
    return dag


def position(instance: Any) -> tuple[str, int]:
    return instance.task_id, instance.map_index


def execute(instance: Any, task: Any) -> None:
    instance.refresh_from_task(task)
    try:
        # A task may run within the sleep of one that waits for it, whose session Airflow keeps in a global.
        with mock.patch.object(task_instance_session, "__current_task_instance_session", None):
            instance.run(ignore_all_deps=True)
    except BaseException:  # A timeout is not an Exception. Airflow has recorded the failure.
        logging.exception("The task failed")
    instance.refresh_from_db()
    if instance.state == "deferred":
        with create_session() as session:
            stored = session.get(Trigger, instance.trigger_id)
            waiting = import_string(stored.classpath)(**stored.kwargs)
        Trigger.submit_event(instance.trigger_id, asyncio.run(_first_event(waiting)))


async def _first_event(waiting: Any) -> Any:
    return await anext(waiting.run())


def xcoms(instance: Any, session: Any) -> dict[str, Any]:
    where = {name: getattr(instance, name) for name in ("dag_id", "run_id", "task_id", "map_index")}
    rows = session.execute(select(XCom.key, XCom.value).filter_by(**where))
    return {row.key: XCom.deserialize_value(row) for row in rows}


def scheduled_runs(dag: Any, count: int) -> Iterator[tuple[datetime, ...]]:
    interval = None
    for _ in range(count):
        if (info := dag.next_dagrun_info(interval)) is None:
            return
        interval = info.data_interval
        yield info.logical_date, interval.start, interval.end, info.run_after
