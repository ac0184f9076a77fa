"""The options that override dagwright.toml, for every command that reads Python files."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click
from pydantic import ValidationError

from dagwright.cli.errors import BadInputError
from dagwright.manifests.settings import ProjectSettings
from dagwright.manifests.validating import problem_of

# Each has the name of its setting.
_OPTIONS = {
    "airflow": click.option("--airflow", type=click.Choice([2, 3]), help="Which Airflow's defaults a file gets."),
    "since": click.option(
        "--since",
        metavar="TIME",
        help="A Python file's schedule leaves out what was due before this. "
        "By default, for an Airflow file, when the Dag is first applied.",
    ),
    "image": click.option(
        "--image", help="The image of the Python and Bash tasks that name none. By default, Dagwright's own."
    ),
    "namespace": click.option("-n", "--namespace", help="The namespace of a Python file's Dags."),
    "import_roots": click.option(
        "--import-roots", metavar="FOLDER", multiple=True, help="A folder that helpers are imported from."
    ),
    "variables": click.option(
        "--variables", metavar="FILE", help="Airflow's export of variables, or a ConfigMap, for top-level code."
    ),
    "env": click.option(
        "--env",
        metavar="NAME[=VALUE]",
        multiple=True,
        help="An environment variable for top-level code and tasks. Without a value, as this shell has it.",
    ),
}


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options. The command gets those that were given as one argument, `settings`."""

    @functools.wraps(command)
    def gather(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) not in (None, ())}
        command(**arguments, settings=check_options(given | _environment(given.get("env", ()))))

    return functools.reduce(lambda inner, option: option(inner), reversed(_OPTIONS.values()), gather)


def _environment(entries: tuple[str, ...]) -> dict[str, Any]:
    parts = (entry.partition("=") for entry in entries)
    values = {name: text if equals else os.environ.get(name) for name, equals, text in parts}
    return {
        "env": {name: text for name, text in values.items() if text is not None},
        "unset_env": [name for name, text in values.items() if text is None],
    }


def check_options(given: dict[str, Any]) -> dict[str, Any]:
    """Reports a bad value by the name of its option."""
    try:
        return ProjectSettings.model_validate(given).model_dump(exclude_unset=True)
    except ValidationError as error:
        problem = problem_of(ProjectSettings, error.errors()[0])
        raise BadInputError(f"--{str(problem.path[0]).replace('_', '-')}: {problem.message}") from None
