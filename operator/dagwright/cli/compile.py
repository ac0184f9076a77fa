"""`dagwright compile`: Python files to Dag manifests, for `kubectl apply` or for a Git repository."""

import asyncio
from pathlib import Path
from typing import Any

import click

from dagwright.cli.errors import BadInputError
from dagwright.cli.files import files_argument
from dagwright.cli.settings import settings_options
from dagwright.cli.validate import dag_errors
from dagwright.manifests.loading import read
from dagwright.manifests.writing import dump
from dagwright.resources.settings import PodPolicy, Settings

# Starts every file that `compile` writes. Only files that start with it are ever overwritten or removed.
HEADER = "# Written by `dagwright compile`. Edit the Python file, and not this one.\n"


@click.command("compile")
@files_argument
@settings_options
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Write to this .yaml file, or to this folder with a file for each Dag, and not to standard output.",
)
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if what is at --out is stale.")
def compile_files(files: tuple[Path, ...], settings: dict[str, Any], out: Path | None, check: bool) -> None:
    """Turn Python DAG files into Dag manifests, which are the same bytes each time.

    FILE is a Python file, or a folder of them. Compiling runs each file's top-level code.
    """
    if check and out is None:
        raise BadInputError("--check needs --out, the file or folder that holds the manifests")
    if other := next((file for file in files if file.suffix.lower() != ".py" and not file.is_dir()), None):
        raise BadInputError(f"{other}: is neither a .py file nor a folder")
    manifests = _compile(files, settings)
    if out is None:
        click.echo(dump(manifests).encode(), nl=False)
        return
    try:
        changes = _changes(manifests, out)
        if check and changes:
            raise click.ClickException(f"stale: {', '.join(map(str, changes))}. Run this again without --check")
        _apply(changes)
    except OSError as error:
        raise BadInputError(f"{error.filename}: {error.strerror}") from None


def _compile(files: tuple[Path, ...], settings: dict[str, Any]) -> list[dict[str, Any]]:
    found = read(files, suffixes=(".py",), for_cluster=True, **settings)
    for warning in found.warnings:
        click.echo(f"Warning: {warning}", err=True)
    # Only the target cluster's operator knows its pod policy, so check under the most permissive one.
    errors = [
        *found.errors,
        *asyncio.run(dag_errors(found, Settings(pods=PodPolicy.model_validate({"allowHostAccess": True})))),
    ]
    if errors:
        raise BadInputError("\n".join(errors))
    if not found.compiled:
        raise BadInputError("found no DAG. A function under @dag declares one when the file calls it")
    return found.compiled


def _changes(manifests: list[dict[str, Any]], out: Path) -> dict[Path, str | None]:
    """The new text of each file that is out of date, and None for each file whose Dag is gone."""
    wanted: dict[Path, str | None]
    if out.suffix in (".yaml", ".yml"):
        wanted = {out: HEADER + dump(manifests)}
    else:
        wanted = {path: None for path in sorted(out.glob("*.yaml")) if (_text(path) or "").startswith(HEADER)}
        wanted |= {out / f"{each['metadata']['name']}.yaml": HEADER + dump([each]) for each in manifests}
    changes = {path: text for path, text in wanted.items() if _text(path) != text}
    for path in changes:
        if (old := _text(path)) and not old.startswith(HEADER):
            raise BadInputError(f"{path}: was not written by compile, so it is left alone. Remove it, or change --out")
    return changes


def _text(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None


def _apply(changes: dict[Path, str | None]) -> None:
    for path, text in changes.items():
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")
        click.echo(f"{'Removed' if text is None else 'Wrote'} {path}", err=True)
