"""`dagwright validate`: every error in some files, with file, line and field."""

import asyncio
from collections.abc import Iterator, Sized
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from dagwright.cli.errors import BadInputError
from dagwright.cli.files import check_with_templates, files_argument, read_files
from dagwright.cli.settings import settings_options
from dagwright.cli.summary import summary
from dagwright.core.backfilling import backfill_intervals
from dagwright.core.params import resolve_params
from dagwright.engine.checking import check_task_template
from dagwright.manifests.loading import Manifests
from dagwright.resources.backfill import Backfill
from dagwright.resources.base import API_VERSION
from dagwright.resources.dag import Dag
from dagwright.resources.dagrun import DagRun
from dagwright.resources.problems import InvalidError, Problem
from dagwright.resources.settings import PodPolicy, Settings
from dagwright.templates.renderer import Renderer


@click.command("validate")
@files_argument
@settings_options
@click.option("--allow-host-access", is_flag=True, help="Check as an operator does that allows access to the host.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def validate(files: tuple[Path, ...], settings: dict[str, Any], allow_host_access: bool, strict: bool) -> None:
    """Report every error in Dags and Dagwright's other resources, as the cluster would.

    FILE is YAML, JSON or Python, a folder of those, or - for standard input.
    """
    manifests = read_files(files, settings, for_cluster=True)
    operator = Settings(pods=PodPolicy.model_validate({"allowHostAccess": allow_host_access}))
    asyncio.run(check_as_operator(manifests, operator))
    errors = [*manifests.errors, *_request_errors(manifests)]
    found: dict[str, Sized] = {
        "Dag": manifests.dags,
        "DagRun": manifests.runs,
        "Backfill": manifests.backfills,
        "Pool": manifests.pools,
        "TaskTemplate": manifests.task_templates,
        "Notifier": manifests.notifiers,
        "AssetUpdate": manifests.asset_updates,
    }
    counts = [_count(len(resources), kind) for kind, resources in found.items() if resources]
    if not errors and not counts:
        errors.append(f"found nothing to check. A manifest needs `apiVersion: {API_VERSION}` and a kind such as Dag")
    for error in errors:
        click.echo(error, err=True)
    if manifests.dag_files and any(file.is_dir() for file in files):
        for line in summary(manifests.dag_files, manifests.needs):
            click.echo(line, err=True)
    if errors or (strict and manifests.warnings):
        raise BadInputError(_count(len(errors), "error") if errors else _count(len(manifests.warnings), "warning"))
    click.echo(f"Valid: {', '.join(counts)}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


async def check_as_operator(manifests: Manifests, settings: Settings) -> None:
    """Adds to the errors what an operator with these settings would refuse."""
    async with Renderer(settings.limits) as renderer:
        for dag in manifests.dags:
            try:
                await check_with_templates(manifests, dag, settings, renderer)
            except InvalidError as error:
                manifests.reject(dag, error.problems)
        for template in manifests.task_templates:
            manifests.reject(template, await check_task_template(template, renderer))
        for notifier in manifests.notifiers:
            problems = await renderer.check_message(notifier.spec.message, "validate/notifier")
            manifests.reject(notifier, (problem.under("spec") for problem in problems))


def _request_errors(manifests: Manifests) -> Iterator[str]:
    """Checks DagRuns and Backfills against their Dags. One whose Dag is not in these files passes."""
    dags = {(dag.metadata.namespace, dag.spec.dag_id): dag for dag in manifests.dags}
    dags |= {(dag.metadata.namespace, dag.metadata.name): dag for dag in manifests.dags}
    requests: list[DagRun | Backfill] = [*manifests.runs, *manifests.backfills]
    for request in requests:
        if dag := dags.get((request.metadata.namespace, request.spec.dag)):
            yield from manifests.explain(request, _request_problems(request, dag))


def _request_problems(request: DagRun | Backfill, dag: Dag) -> Iterator[Problem]:
    try:
        resolve_params(dag.spec, request.spec.params)
    except InvalidError as error:
        yield from error.problems
    if isinstance(request, Backfill):
        try:
            backfill_intervals(request.spec, dag.spec.schedule, dag.spec.time_zone, datetime.now(UTC))
        except InvalidError as error:
            # A broken schedule is reported at its Dag.
            yield from (problem for problem in error.problems if "schedule" not in problem.path)
