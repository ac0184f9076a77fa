"""`dagwright completion`, and the arguments that a shell can complete with names from the cluster."""

import asyncio
from collections.abc import Awaitable, Callable

import click
from click.shell_completion import get_completion_class

from dagwright.cli.connecting import Target
from dagwright.client.base import Client

Names = Callable[[Client, click.Context], Awaitable[list[str]]]
_TIMEOUT_SECONDS = 3


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, and the names of Dags, runs and tasks.

    Load it with `source <(dagwright completion bash)`, or in fish with `dagwright completion fish | source`.
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "dagwright", "_DAGWRIGHT_COMPLETE").source())


def _completing(names: Names) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
        given = context.params
        target = Target(given.get("namespace"), given.get("context"), bool(given.get("local")), given.get("server"))
        try:
            found = target.run(lambda client: asyncio.wait_for(names(client, context), _TIMEOUT_SECONDS))  # noqa: TID251
        except (click.ClickException, TimeoutError):
            return []
        return [name for name in found if name.startswith(typed)]

    return complete


@_completing
async def complete_dags(client: Client, _: click.Context) -> list[str]:
    return [dag.name for dag in await client.all_dags()]


@_completing
async def complete_runs(client: Client, _: click.Context) -> list[str]:
    return [run.ref for run in (await client.runs(limit=1000)).runs]


@_completing
async def complete_tasks(client: Client, context: click.Context) -> list[str]:
    return [task.name for task in (await client.run(context.params["run"] or "")).tasks]


dag_argument = click.argument("dag", shell_complete=complete_dags)
run_argument = click.argument("run", shell_complete=complete_runs)
task_argument = click.argument("task", required=False, shell_complete=complete_tasks)
