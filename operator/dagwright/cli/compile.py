"""`dagwright compile`: Python files to Dag manifests, for `kubectl apply` or for a Git repository."""

import asyncio
from pathlib import Path
from typing import Any

import click

from dagwright.cli.errors import BadInputError
from dagwright.cli.files import files_argument, read_files
from dagwright.cli.settings import settings_options
from dagwright.cli.validate import check_as_operator
from dagwright.manifests.writing import dump
from dagwright.resources.settings import PodPolicy, Settings

# Starts every file that `compile` writes. Only files that start with it are ever overwritten or removed.
HEADER = "# Written by `dagwright compile`. Edit the Python file, and not this one.\n"
_YAML = (".yaml", ".yml")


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
    manifests, errors = _compile(files, settings)
    # Whatever reads one stream or one file would take a Dag that is missing from it for one that has been deleted.
    if errors and (check or out is None or out.suffix in _YAML):
        raise BadInputError("\n".join(errors))
    if out is None:
        click.echo(dump(manifests).encode(), nl=False)
        return
    try:
        changes = _changes(manifests, out, may_remove=not errors)
        if check and changes:
            raise click.ClickException(f"stale: {', '.join(map(str, changes))}. Run this again without --check")
        _apply(changes)
    except OSError as error:
        raise BadInputError(f"{error.filename}: {error.strerror}") from None
    if errors:
        raise BadInputError("\n".join(errors))


def _compile(files: tuple[Path, ...], settings: dict[str, Any]) -> tuple[list[dict[str, Any]], list[str]]:
    """The manifests of the files that have no error, and the errors of the others."""
    found = read_files(files, settings, suffixes=(".py",), for_cluster=True)
    # Only the target cluster's operator knows its pod policy, so check under the most permissive one.
    asyncio.run(check_as_operator(found, Settings(pods=PodPolicy.model_validate({"allowHostAccess": True}))))
    if not found.dag_files and not found.errors:
        raise BadInputError("found no DAG. A function under @dag declares one when the file calls it")
    return [manifest for file in found.dag_files if not file.errors for manifest in file.manifests], found.errors


def _changes(manifests: list[dict[str, Any]], out: Path, may_remove: bool) -> dict[Path, str | None]:
    """The new text of each file that is out of date, and None for each file whose Dag is gone."""
    wanted: dict[Path, str | None]
    if out.suffix in _YAML:
        wanted = {out: HEADER + dump(manifests)}
    else:
        old_files = sorted(out.glob("*.yaml")) if may_remove else []
        wanted = {path: None for path in old_files if (_text(path) or "").startswith(HEADER)}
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
