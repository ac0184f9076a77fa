"""Runs cases under Airflow, in this process. What differs between its versions is in `airflow2` and `airflow3`.

Airflow's own code decides what is due, runs each task and stores its results. This loop stands in only for the
scheduler's and the executor's processes, so tasks run one at a time, and limits on concurrency play no part.
"""

import importlib
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import airflow
from airflow.jobs.job import Job as SchedulerJob
from airflow.jobs.scheduler_job_runner import SchedulerJobRunner
from airflow.models import DagModel, DagRun, Variable
from airflow.utils import db
from airflow.utils.session import create_session
from sqlalchemy import select

from conformance.workers import results
from conformance.workers.serving import Job, Result, serve

version = importlib.import_module(f"conformance.workers.airflow{airflow.__version__[0]}")
_sleep = time.sleep


def prepare() -> Callable[[Job], Result]:
    db.initdb()
    empty = sqlite3.connect(":memory:")
    with _database() as database:
        database.backup(empty)
    return partial(perform, empty)


def _database() -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(Path(os.environ["AIRFLOW_HOME"], "airflow.db")))


def perform(empty: sqlite3.Connection, job: Job) -> Result:
    airflow.settings.Session.remove()
    with _database() as database:
        empty.backup(database)
    with create_session() as session:
        session.add_all(Variable(key=key, val=value) for key, value in job["variables"].items())
    connections = {f"AIRFLOW_CONN_{name.upper()}": uri for name, uri in job["connections"].items()}
    file = Path(job["file"])
    with (
        mock.patch.dict(os.environ, job["env"] | connections),
        mock.patch.object(sys, "path", [*sys.path, str(file.parent)]),
    ):
        try:
            return _observe(job, file)
        finally:
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__dict__", {}).get("__file__")).startswith(job["folder"]):
                    del sys.modules[name]


def _observe(job: Job, file: Path) -> Result:
    bag = version.load(file)
    if bag.import_errors:
        return {"rejected": True, "error": "\n".join(bag.import_errors.values())}
    if job["look"] == "schedule":
        return results.of_schedule(version.scheduled_runs(bag.dags["case"], results.SCHEDULED_RUNS))
    scheduler = Scheduler(bag.dags, job["assets"])
    for run in job["runs"]:
        try:
            version.trigger(bag.dags[run["dag"]], datetime.fromisoformat(run["date"]), run["conf"] or None)
        except (ValueError, version.ParamValidationError) as error:
            return {"rejected": True, "error": str(error)}
        if job["look"] == "pods":
            return {"pod": _pods(bag.dags[run["dag"]])}
        scheduler.finish_runs()
    with create_session() as session:
        return results.of_runs([_seen(run, session) for run in session.scalars(select(DagRun).order_by(DagRun.id))])


class Scheduler:
    def __init__(self, dags: dict[str, Any], assets: bool) -> None:
        self._dags = dags
        self._asset_runs = SchedulerJobRunner(SchedulerJob()) if assets else None
        self._busy: set[int] = set()
        with create_session() as session:
            for model in session.scalars(select(DagModel)):
                model.is_paused = False

    def finish_runs(self) -> None:
        with mock.patch("time.sleep", self._sleep) if len(self._dags) > 1 else nullcontext():
            while self._advance():
                pass

    def _sleep(self, seconds: float) -> None:
        """A task that sleeps may be waiting for another run, so that one goes ahead."""
        if self._busy and threading.current_thread() is threading.main_thread():
            self._advance()
        _sleep(seconds)

    def _advance(self) -> bool:
        """Runs the tasks that are due. False once no run is left."""
        with create_session() as session:
            if self._asset_runs:
                self._asset_runs._create_dagruns_for_dags(session, session)
            unfinished = select(DagRun.id).where(DagRun.state.in_(["queued", "running"])).order_by(DagRun.id)
            runs = [run for run in session.scalars(unfinished) if run not in self._busy]
        if runs and not sum(map(self._advance_run, runs)):
            _sleep(0.1)
        return bool(runs)

    def _advance_run(self, run_id: int) -> int:
        self._busy.add(run_id)
        with create_session() as session:
            run = session.get(DagRun, run_id)
            dag = self._dags[run.dag_id]
            if run.state == "queued":
                run.state = "running"
            run.dag = version.for_scheduler(dag)
            ready, _ = run.update_state(session=session)
            run.schedule_tis(ready, session=session)
            session.commit()
            session.expire_all()
            due = sorted(run.get_task_instances(["scheduled"], session=session), key=version.position)
        for instance in due:
            instance.refresh_from_db()
            if instance.state == "scheduled":
                version.execute(instance, dag.get_task(instance.task_id))
        self._busy.remove(run_id)
        return len(due)


def _seen(run: Any, session: Any) -> results.SeenRun:
    instances = [
        results.SeenInstance(name, index, str(each.state), each.try_number, version.xcoms(each, session))
        for each in run.get_task_instances(session=session)
        for name, index in [version.position(each)]
    ]
    return results.SeenRun(run.dag_id, run.state == "success", instances)


def _pods(dag: Any) -> Result:
    """What each task would ask Kubernetes or Docker for, once its templates are rendered."""
    with create_session() as session:
        instances = session.scalar(select(DagRun)).get_task_instances(session=session)
    pods: Result = {}

    def describe(task: Any, context: Any) -> None:
        pods[task.task_id] = _container(task) if hasattr(task, "docker_url") else _pod(task, context)

    for instance in instances:
        task = dag.get_task(instance.task_id)
        with mock.patch.object(type(task), "execute", describe):
            instance.set_state("scheduled")
            version.execute(instance, task)
    return pods


def _pod(task: Any, context: Any) -> Result:
    from kubernetes.client import ApiClient

    client: Any = ApiClient()
    pod = client.sanitize_for_serialization(task.build_pod_request_obj(context, dry_run=True))
    return results.of_pod(pod, task.base_container_name)


def _container(task: Any) -> Result:
    def words(command: Any) -> Any:
        from docker.utils import split_command

        formatted = task.format_command(command)
        return split_command(formatted) if isinstance(formatted, str) else formatted

    env = [{"name": name, "value": str(value)} for name, value in task.environment.items()]
    main = {"name": "main", "image": task.image, "env": env, "workingDir": task.working_dir}
    main |= {"command": words(task.entrypoint), "args": words(task.command)}
    return results.of_pod({"metadata": {}, "spec": {"containers": [main]}}, "main")


serve(prepare)
