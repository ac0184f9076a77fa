"""`dagwright render`."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from dagwright.app.preview import preview_pod
from dagwright.cli.errors import BadInputError
from dagwright.cli.files import checked, dag_option, file_argument, load_files, pick_dag
from dagwright.cli.options import map_index_option, params_option, parse_params
from dagwright.cli.printing import print_json
from dagwright.cli.settings import settings_options
from dagwright.core.failures import TaskError
from dagwright.core.params import resolve_params
from dagwright.manifests.writing import dump
from dagwright.resources.problems import suggestion
from dagwright.resources.values import parse_time


@click.command()
@file_argument
@click.argument("task")
@dag_option
@params_option
@click.option("--logical-date", metavar="DATE", help="The time that the run stands for. By default, now.")
@map_index_option
@settings_options
@click.option("-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", help="The format.")
def render(
    file: Path,
    task: str,
    dag_name: str | None,
    params: tuple[str, ...],
    logical_date: str | None,
    map_index: int | None,
    settings: dict[str, Any],
    output: str,
) -> None:
    """Show the pod that TASK would get on its first try, under the chart's default settings.

    For a `resource` task, show the manifest that it would send.

    No task has run, so an expression that pulls an XCom is shown as the word `xcom`.
    """
    manifests = load_files([file], settings)
    dag = pick_dag(manifests, dag_name)
    plan = checked(manifests, dag, to_run=True)
    if task not in plan.tasks:
        raise BadInputError(f'The Dag has no task "{task}".{suggestion(task, plan.tasks)}')
    if not plan.tasks[task].kind.has_attempts:
        raise BadInputError(f"{task} has no pod, since its kind is `{plan.tasks[task].kind}`")
    conf = parse_params(params, dag.spec)
    resolve_params(dag.spec, conf)
    try:
        date = parse_time(logical_date, dag.spec.time_zone) if logical_date else datetime.now(UTC)
        variables = manifests.initial_variables | manifests.variables
        pod: dict[str, Any] = asyncio.run(preview_pod(dag, plan, task, map_index or 0, conf, date, variables))
    except (TaskError, ValueError) as error:
        raise BadInputError(str(error)) from None
    if output == "json":
        print_json(pod)
    else:
        click.echo(dump([pod]), nl=False)
