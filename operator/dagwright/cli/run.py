"""`dagwright run`."""

import asyncio
import contextlib
import secrets
import shlex
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

from dagwright.app.home import open_local_database
from dagwright.app.killed_runs import owning_runs
from dagwright.app.local_run import SETTINGS, local_engine
from dagwright.cli.errors import RUN_FAILED, BadInputError
from dagwright.cli.files import checked, dag_option, explained, files_argument, load_files, pick_dag, templates_in
from dagwright.cli.live import LiveView
from dagwright.cli.options import no_cache_option, output_option, params_option, parse_params
from dagwright.cli.printing import plain, print_json
from dagwright.cli.settings import settings_options
from dagwright.core.context import as_text
from dagwright.core.names import kube_name
from dagwright.core.params import resolve_params
from dagwright.core.plan import Plan
from dagwright.core.records import Instance, Stop, instance_name
from dagwright.core.timetable import parse_logical_date
from dagwright.engine.actions import Actions
from dagwright.engine.runs import Runs
from dagwright.engine.state import Run
from dagwright.engine.work_queue import WorkQueue
from dagwright.local.pools import check_room, make_pools_on_demand, missing_pools, needs_of
from dagwright.manifests.loading import Manifests
from dagwright.resources.base import API_VERSION, Metadata
from dagwright.resources.dag import Dag
from dagwright.resources.dagrun import Action, ActionType, BasedOn, DagRun, DagRunSpec, Seen
from dagwright.resources.status import AWAITING_APPROVAL, DAG_NOT_FOUND, Phase, State
from dagwright.store import queries
from dagwright.store.database import Database, UnusableDatabaseError

Row = dict[str, Any]

_REDRAW = 0.1
_LISTED_INSTANCES = 20


@click.command()
@files_argument
@dag_option
@params_option
@click.option("--logical-date", metavar="DATE", help="The time that the run stands for. By default, now.")
@no_cache_option
@click.option(
    "--from",
    "start",
    metavar="TASK",
    multiple=True,
    help="Run from this task, with the other results of an earlier run.",
)
@click.option("--from-run", metavar="RUN", help="That earlier run. By default, the Dag's newest on this machine.")
@click.option("--approve", is_flag=True, help="Grant every approval. Otherwise you are asked, on a terminal.")
@click.option("--notify", is_flag=True, help="Send notifications. Otherwise they are only printed.")
@settings_options
@output_option
def run(
    files: tuple[Path, ...],
    dag_name: str | None,
    params: tuple[str, ...],
    logical_date: str | None,
    no_cache: bool,
    start: tuple[str, ...],
    from_run: str | None,
    approve: bool,
    notify: bool,
    settings: dict[str, Any],
    output: str,
) -> None:
    """Run a Dag here, on the operator's engine, with tasks as local processes.

    Dags, Secrets, ConfigMaps, Pools, Notifiers and TaskTemplates in any FILE count. Images, `suspend` and
    `dependsOnPast` do not. Ctrl-C cancels the run, and a second one skips its `finally` tasks.
    History goes under DAGWRIGHT_HOME.
    A `resource` task prints its manifest and succeeds, and sends nothing to any cluster.
    """
    manifests = load_files(files, settings)
    dag = pick_dag(manifests, dag_name)
    _settle_pools(manifests, dag, checked(manifests, dag, SETTINGS, to_run=True))
    conf = parse_params(params, dag.spec)
    if from_run and not start:
        raise BadInputError("--from-run needs --from, with the task to run from")
    if not start:  # A rerun has the earlier run's params too.
        resolve_params(dag.spec, conf)
    try:
        if logical_date:
            parse_logical_date(logical_date, dag.spec.time_zone)
        database = open_local_database()
    except (ValueError, OSError, UnusableDatabaseError) as error:
        raise BadInputError(str(error)) from None
    name = f"{kube_name(dag.metadata.name, 56)}-{secrets.token_hex(3)}"
    metadata = Metadata(name=name, namespace=dag.metadata.namespace, uid=str(uuid.uuid4()))
    # Not validated again: unlike Kubernetes, a local run can hold any number.
    based_on = BasedOn.model_construct(run=from_run or _newest_run(database, dag), start=list(start)) if start else None
    spec = DagRunSpec.model_construct(
        dag=dag.metadata.name, params=conf, logical_date=logical_date, based_on=based_on, no_cache=no_cache
    )
    request = DagRun.model_construct(api_version=API_VERSION, kind="DagRun", metadata=metadata, spec=spec)
    with contextlib.closing(database):
        with owning_runs() as own, LiveView() as view:
            ended = asyncio.run(_run(manifests, request, database, view, own, approve, notify))
        record = ended.record
        if output == "json":
            from dagwright.client.summary import printable, run_summary  # Only this format waits for the import.

            print_json(printable(run_summary(database, record.id)))
        else:
            click.echo(
                f"{record.name} {record.phase}"
                + ("" if record.phase is Phase.SUCCEEDED else f": {plain(record.message)}")
            )
            for key, value in (record.results or {}).items():
                click.echo(plain(f"{key}: {as_text(value)}"))
    if record.phase is not Phase.SUCCEEDED and _missed_a_dag(ended):
        click.echo(_with_other_dags(files, dag), err=True)
    sys.exit(0 if record.phase is Phase.SUCCEEDED else RUN_FAILED)


def _newest_run(database: Database, dag: Dag) -> str:
    if not (found := queries.newest_finished_run(database, dag.metadata.namespace, dag.metadata.name)):
        raise BadInputError(f"--from needs an earlier run, and {dag.metadata.name} has had none on this machine")
    return f"{found.name}~{found.id}"


def _missed_a_dag(run: Run) -> bool:
    instances = (
        (each for name in run.plan.tasks for each in run.progress.instances(name).values()) if run.started else ()
    )
    return any(each.reason == DAG_NOT_FOUND for each in instances)


def _with_other_dags(files: tuple[Path, ...], dag: Dag) -> str:
    folders = dict.fromkeys(str(file.parent if file.suffix.lower() == ".py" else file) for file in files)
    advice = "Only the Dags of the given files exist here. Give the other Dag's file too"
    if list(folders) == list(map(str, files)):
        return f"{advice}, and --dag {dag.metadata.name}"
    return f"{advice}, as in: {shlex.join(['dagwright', 'run', *folders, '--dag', dag.metadata.name])}"


def _settle_pools(manifests: Manifests, dag: Dag, plan: Plan) -> None:
    with explained(manifests, dag):
        check_room(plan, manifests.pools)
    for pool in missing_pools(manifests.dags, templates_in(manifests), manifests.pools):
        manifests.pools.append(pool)
        if pool.metadata.name in needs_of(plan):
            _warn_of_missing_pool(pool.metadata.name)


def _warn_of_missing_pool(name: str) -> None:
    click.echo(f'Warning: no file has the Pool "{name}". It gets slots for one task', err=True)


async def _run(
    manifests: Manifests,
    request: DagRun,
    database: Database,
    view: LiveView,
    own: Callable[[Iterable[int]], None],
    approve: bool,
    notify: bool,
) -> Run:
    def show(task: str, map_index: int, lines: str) -> None:
        view.log(instance_name(task, map_index), lines)

    async with local_engine(manifests, request.metadata.namespace, database, show, view.log, notify) as engine:
        started: list[Run] = []
        news = asyncio.Event()
        engine.signals.run_started.connect(lambda _: own(engine.runs.live))
        engine.signals.run_started.connect(started.append)
        engine.signals.run_finished.connect(started.append)
        engine.signals.run_started.connect(lambda _: news.set())
        engine.signals.run_finished.connect(lambda _: news.set())
        engine.signals.run_unloaded.connect(lambda _: news.set())
        engine.signals.instance_changed.connect(_Approver(engine.queue, engine.actions, approve).notice)
        make_pools_on_demand(engine.capacity, engine.signals, engine.queue, _warn_of_missing_pool)
        engine.background.failure.add_done_callback(lambda _: news.set())
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, _cancel, engine.runs)
        await engine.dagruns.apply(request)
        while not started:
            await news.wait()
            _raise_failure(engine.background.failure)
        main = started[0]
        table = _Table(main, view)
        engine.signals.instance_changed.connect(table.notice)
        while True:
            own(engine.runs.live)
            table.draw()
            _raise_failure(engine.background.failure)
            if not engine.runs.live:
                await engine.deliveries.drain()
                await engine.outbox.drain()
                return main
            news.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_REDRAW):
                    await news.wait()


def _raise_failure(failure: asyncio.Future[None]) -> None:
    if failure.done():
        failure.result()


def _cancel(runs: Runs) -> None:
    for each in runs.live.values():
        runs.request_stop(each, Stop.DELETED if each.record.stop else Stop.CANCELLED)


class _Table:
    """The run's rows for the view. Only those of the tasks that have changed are made anew."""

    def __init__(self, run: Run, view: LiveView) -> None:
        self._run, self._view, self._title = run, view, ""
        self._rows: dict[str, list[Row]] = {}
        self._stale = dict.fromkeys(run.plan.tasks if run.started else ())

    def notice(self, run: Run, instance: Instance) -> None:
        if run is self._run:
            self._stale[instance.task] = None

    def draw(self) -> None:
        title = f"{self._run.record.name}: {self._run.record.phase}"
        if self._stale or title != self._title:
            self._rows |= {name: _rows(self._run, name) for name in self._stale}
            self._title, self._stale = title, {}
            self._view.update(title, list(chain.from_iterable(self._rows.values())))


def _rows(run: Run, name: str) -> list[Row]:
    instances = run.progress.instances(name).values()
    if len(instances) > _LISTED_INSTANCES:
        return [{"name": name, "state": run.progress.state(name), "counts": run.progress.counts_of(name)}]
    fields = ("state", "tries", "reason", "message")
    return [{"name": name, "mapIndex": i.map_index} | {field: getattr(i, field) for field in fields} for i in instances]


class _Approver:
    """Stands in for the people who would approve on a cluster."""

    def __init__(self, queue: WorkQueue, actions: Actions, approve_all: bool) -> None:
        self._queue, self._actions, self._approve_all = queue, actions, approve_all
        self._one_question = asyncio.Lock()

    def notice(self, run: Run, instance: Instance) -> None:
        if instance.state is State.WAITING and instance.reason == AWAITING_APPROVAL:
            self._queue.spawn(run, self._decide(run, instance))

    async def _decide(self, run: Run, instance: Instance) -> None:
        approved, note = self._approve_all, ""
        seen = Seen(uid=run.record.uid or "", revision=run.record.revision)
        if not approved and sys.stdin.isatty():
            async with self._one_question:
                approved = await _confirm(f"{instance_name(*instance.key)}: {plain(instance.message)}")
        elif not approved:
            note = "there is no terminal to ask on. Use --approve"
        kind = ActionType.APPROVE if approved else ActionType.REJECT
        indexes = [instance.map_index] if instance.map_index >= 0 else []
        action = {"id": str(uuid.uuid4()), "type": kind, "tasks": [instance.task], "mapIndexes": indexes}
        decision = Action.model_validate(action | {"by": "dagwright run", "note": note, "seen": seen})
        self._queue.add(run, partial(self._actions.apply, run, decision))


async def _confirm(question: str) -> bool:
    """Asks on a thread that does not keep the program alive when the run is cancelled."""
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[str] = loop.create_future()
    click.echo(f"{question}\nApprove? [y/N]", err=True)
    threading.Thread(
        target=lambda: loop.call_soon_threadsafe(answer.set_result, sys.stdin.readline()), daemon=True
    ).start()
    return (await answer).strip().lower() in ("y", "yes")
