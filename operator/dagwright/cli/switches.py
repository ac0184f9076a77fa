"""The commands that turn `spec.cancel` or `spec.suspend` on or off."""

from typing import TYPE_CHECKING

import click

from dagwright.cli.completion import complete_dags, complete_runs
from dagwright.cli.connecting import Target, target_options
from dagwright.cli.errors import BadInputError
from dagwright.cli.options import seen_option, timeout_option
from dagwright.cli.waiting import wait_timeout
from dagwright.client.errors import MissingError
from dagwright.client.watching import snapshots
from dagwright.resources.dagrun import Seen

if TYPE_CHECKING:
    from dagwright.client.cluster import ClusterClient

_PLURALS = {"dag": "dags", "run": "dagruns", "backfill": "backfills"}


@click.command()
@click.argument("name", metavar="RUN|BACKFILL", shell_complete=complete_runs)
@click.option("--wait", is_flag=True, help="Wait until it has ended.")
@timeout_option
@seen_option
@target_options()
def cancel(target: Target, name: str, wait: bool, timeout: float | None, seen: Seen | None) -> None:
    """Stop a run's tasks, and run its teardowns and `finally` tasks. Or stop a Backfill, and cancel its runs."""

    async def work(client: "ClusterClient") -> None:
        from dagwright.client.backfills import statuses

        kind, found = await _find_resource(client, name, *(["run"] if seen else ["run", "backfill"]))
        await (client.cancel(found, seen) if kind == "run" else client.resources.set("backfills", found, cancel=True))
        if wait or timeout is not None:
            async with wait_timeout(timeout, found):
                async for _ in snapshots(client, found) if kind == "run" else statuses(client, found):
                    pass
        click.echo(f"{kind}/{found} cancelled")

    target.run_in_cluster(work)


@click.command()
@click.argument("name", metavar="DAG|RUN|BACKFILL", shell_complete=complete_dags)
@seen_option
@target_options()
def suspend(target: Target, name: str, seen: Seen | None) -> None:
    """Let a Dag or a Backfill start no more runs, or a run no more tasks. What has started goes on.

    Where several have the name, write dag/NAME, run/NAME or backfill/NAME.
    """
    target.run_in_cluster(lambda client: _suspend(client, name, True, seen))


@click.command()
@click.argument("name", metavar="DAG|RUN|BACKFILL", shell_complete=complete_dags)
@seen_option
@target_options()
def resume(target: Target, name: str, seen: Seen | None) -> None:
    """Undo `suspend`."""
    target.run_in_cluster(lambda client: _suspend(client, name, False, seen))


async def _suspend(client: "ClusterClient", name: str, on: bool, seen: Seen | None) -> None:
    kind, found = await _find_resource(client, name, *(["run"] if seen else _PLURALS))
    if kind == "run":
        await client.suspend_run(found, on, seen)
    else:
        await client.resources.set(_PLURALS[kind], found, suspend=on)
    click.echo(f"{kind}/{found} {'suspended' if on else 'resumed'}")


async def _find_resource(client: "ClusterClient", given: str, *kinds: str) -> tuple[str, str]:
    """The kind and name of the resource that NAME or KIND/NAME stands for, among `kinds`."""
    prefix, _, name = given.rpartition("/")
    prefix = "run" if prefix == "dagrun" else prefix
    if prefix and prefix not in kinds:
        raise BadInputError(f"{given}: write NAME, or {' or '.join(f'{kind}/NAME' for kind in kinds)}")
    kinds = (prefix,) if prefix else kinds
    found = [kind for kind in kinds if await client.resources.find(_PLURALS[kind], name)]
    if len(found) > 1:
        raise BadInputError(f"Several have this name. Write {' or '.join(f'{kind}/{name}' for kind in found)}")
    if found:
        return found[0], name
    missing = MissingError(f'No {" or ".join(kinds)} "{name}" in namespace {client.namespace}. See `dagwright list`')
    if "dag" not in kinds:
        raise missing
    try:
        return "dag", (await client.resources.dag(name))["metadata"]["name"]
    except MissingError:
        raise missing from None
