"""`dagwright cache`."""

import click

from dagwright.api.actions import DropCache
from dagwright.cli.completion import dag_argument
from dagwright.cli.connecting import Target, target_options
from dagwright.cli.printing import plain_lines


@click.group()
def cache() -> None:
    """Look after the cached results of tasks."""


@cache.command()
@dag_argument
@click.argument("tasks", nargs=-1, metavar="[TASK]...")
@target_options(local=True)
def drop(target: Target, dag: str, tasks: tuple[str, ...]) -> None:
    """Drop the cached results of a Dag, or of some of its tasks, so that those run the next time."""
    click.echo(plain_lines(target.run(lambda client: client.call(DropCache(dag=dag, tasks=tasks))).message))
