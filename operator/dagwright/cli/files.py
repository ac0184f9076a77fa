"""What the commands that take FILE share: their options, loading, and checking a Dag with errors by file and line."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from dagwright.cli.causes import gathered
from dagwright.cli.errors import BadInputError
from dagwright.core.plan import Plan
from dagwright.engine.checking import check_dag
from dagwright.manifests.loading import ManifestError, Manifests, Resource, read
from dagwright.resources.dag import Dag
from dagwright.resources.problems import InvalidError
from dagwright.resources.settings import Settings
from dagwright.templates.renderer import Renderer

_FILE = click.Path(allow_dash=True, path_type=Path)

file_argument = click.argument("file", type=_FILE)
files_argument = click.argument("files", metavar="FILE...", type=_FILE, nargs=-1, required=True)
dag_option = click.option("--dag", "dag_name", metavar="NAME", help="Which Dag, if there are several.")


def read_files(paths: Iterable[Path], settings: Mapping[str, Any], **options: Any) -> Manifests:
    """Prints the warnings, and leaves the errors to the caller. `settings` override those of dagwright.toml."""
    manifests = read(paths, **options, **settings)
    for warning in gathered(manifests.warnings):
        click.echo(f"Warning: {warning}", err=True)
    return manifests


def load_files(paths: Iterable[Path], settings: Mapping[str, Any] | None = None) -> Manifests:
    manifests = read_files(paths, settings or {})
    if manifests.errors:
        raise BadInputError("\n".join(manifests.errors))
    return manifests


def pick_dag(manifests: Manifests, name: str | None) -> Dag:
    try:
        return manifests.dag(name)
    except ManifestError as error:
        raise BadInputError(str(error)) from None


@contextmanager
def explained(manifests: Manifests, resource: Resource) -> Iterator[None]:
    """Turns the resource's problems into bad input, each with its file and line."""
    try:
        yield
    except InvalidError as error:
        raise BadInputError("\n".join(manifests.explain(resource, error.problems))) from None


def checked(manifests: Manifests, dag: Dag, settings: Settings | None = None) -> Plan:
    """Checks the Dag as the operator does. It runs an event loop, so call it outside one."""
    chosen = settings or Settings()

    async def check() -> Plan:
        async with Renderer(chosen.limits) as renderer:
            return await check_dag(dag, chosen, renderer)

    with explained(manifests, dag):
        return asyncio.run(check())
