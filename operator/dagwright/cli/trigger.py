"""`dagwright trigger` and `dagwright rerun`."""

from contextlib import suppress
from typing import Any

import click

from dagwright.api.actions import Created, Rerun, Trigger
from dagwright.api.errors import ForbiddenError
from dagwright.cli.completion import complete_tasks, dag_argument, run_argument
from dagwright.cli.connecting import Command, Target, target_options
from dagwright.cli.options import no_cache_option, output_option, params_option, parse_params, timeout_option
from dagwright.cli.printing import note, print_json
from dagwright.cli.waiting import wait_for_run, wait_option
from dagwright.client.base import Client

_name = click.option(
    "--name", metavar="NAME", help="Name the run. If it exists with the same spec, no other is started."
)


def _shared(command: Command) -> Command:
    return params_option(_name(no_cache_option(wait_option(timeout_option(output_option(target_options()(command)))))))


@click.command()
@dag_argument
@click.option("--logical-date", metavar="TIME", help="The time that the run stands for. By default, now.")
@_shared
def trigger(
    target: Target,
    dag: str,
    params: tuple[str, ...],
    name: str | None,
    logical_date: str | None,
    no_cache: bool,
    **rest: Any,
) -> None:
    """Start a run of a Dag, and print its name."""

    async def work(client: Client) -> None:
        given = await _parsed(client, dag, params)
        request = Trigger(dag=dag, params=given, name=name, logical_date=logical_date, no_cache=no_cache)
        await _follow(client, dag, await client.call(request), **rest)

    target.run(work)


@click.command()
@run_argument
@click.option(
    "--from",
    "start",
    metavar="TASK",
    multiple=True,
    required=True,
    shell_complete=complete_tasks,
    help="Run this task or group again, and all that follows it.",
)
@_shared
def rerun(
    target: Target,
    run: str,
    start: tuple[str, ...],
    params: tuple[str, ...],
    name: str | None,
    no_cache: bool,
    **rest: Any,
) -> None:
    """Start a new run that takes over the results of RUN up to a task, and print its name.

    It has the dates and params of RUN, but for those that -p gives, and the Dag as it is now. RUN stays as it is.
    """

    async def work(client: Client) -> None:
        base = await client.run_row(run)
        given = await _parsed(client, base.dag, params)
        request = Rerun.model_validate(
            {"run": base.exact, "from": start, "params": given, "name": name, "noCache": no_cache}
        )
        await _follow(client, base.dag, await client.call(request), **rest)

    target.run(work)


async def _parsed(client: Client, dag: str, params: tuple[str, ...]) -> dict[str, Any]:
    spec = None
    with suppress(ForbiddenError):
        spec = (await client.dag(dag)).spec if params else None
    return parse_params(params, spec)


async def _follow(client: Client, dag: str, created: Created, wait: bool, timeout: float | None, output: str) -> None:
    if created.message:
        note(created.message)
    if output != "json":
        click.echo(created.name)
    if wait or timeout is not None:
        await wait_for_run(client, created.name, timeout, output)
    elif output == "json":
        print_json({"name": created.name, "dag": dag})
