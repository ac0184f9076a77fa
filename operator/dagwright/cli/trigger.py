"""`dagwright trigger`."""

from contextlib import suppress

import click

from dagwright.api.actions import Trigger
from dagwright.api.errors import ForbiddenError
from dagwright.cli.completion import dag_argument
from dagwright.cli.connecting import Target, target_options
from dagwright.cli.options import output_option, params_option, parse_params, timeout_option
from dagwright.cli.printing import note, print_json
from dagwright.cli.waiting import wait_for_run, wait_option
from dagwright.client.base import Client


@click.command()
@dag_argument
@params_option
@click.option("--name", metavar="NAME", help="Name the run. If it exists with the same spec, no other is started.")
@click.option("--logical-date", metavar="TIME", help="The time that the run stands for. By default, now.")
@wait_option
@timeout_option
@output_option
@target_options()
def trigger(
    target: Target,
    dag: str,
    params: tuple[str, ...],
    name: str | None,
    logical_date: str | None,
    wait: bool,
    timeout: float | None,
    output: str,
) -> None:
    """Start a run of a Dag, and print its name."""

    async def work(client: Client) -> None:
        spec = None
        with suppress(ForbiddenError):
            spec = (await client.dag(dag)).spec if params else None
        request = Trigger(dag=dag, params=parse_params(params, spec), name=name, logical_date=logical_date)
        created = await client.call(request)
        run = created.name
        if created.message:
            note(created.message)
        if output != "json":
            click.echo(run)
        if wait or timeout is not None:
            await wait_for_run(client, run, timeout, output)
        elif output == "json":
            print_json({"name": run, "dag": dag})

    target.run(work)
