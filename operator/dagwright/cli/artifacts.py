"""`dagwright artifacts`."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from dagwright.api.artifacts import ArtifactRow
from dagwright.cli.completion import run_argument, task_argument
from dagwright.cli.connecting import Target, target_options
from dagwright.cli.errors import BadInputError
from dagwright.cli.options import map_index_option, output_option
from dagwright.cli.printing import as_json, moment, note, plain, print_json, print_table
from dagwright.client.base import Client
from dagwright.client.downloads import all_artifacts, copy_to, download, file_name
from dagwright.core.records import instance_name

_DOWNLOAD_HELP = "Save them as DIR/TASK/NAME, or DIR/TASK/INDEX/NAME. `-` prints one, and a folder as a tar archive."


@click.command()
@run_argument
@task_argument
@click.option("--key", metavar="KEY", help="Only this output, or the files of the XCom with this key.")
@map_index_option
@click.option(
    "-d", "--download", "into", metavar="DIR", type=click.Path(allow_dash=True, path_type=Path), help=_DOWNLOAD_HELP
)
@output_option
@target_options(local=True)
def artifacts(
    target: Target, run: str, task: str | None, key: str | None, map_index: int | None, into: Path | None, output: str
) -> None:
    """List or download the files and folders that a run's tasks have stored."""

    async def work(client: Client) -> None:
        exact = (await client.run_row(run)).exact
        if task:
            await client.instances(exact, task, limit=1)  # Tells a misspelt task from one with no artifacts.
        found = await all_artifacts(client, exact, task, key, map_index)
        if into is None:
            _print(found, output)
        elif not found or (into == Path("-") and found[1:]):
            raise BadInputError(f"{len(found)} artifacts match. Without --download, this lists them")
        elif into == Path("-"):
            await copy_to(client, exact, found[0], sys.stdout.buffer)
        else:
            saved = []
            for artifact, path in zip(found, _paths(found, into), strict=True):
                await download(client, exact, artifact, path)
                saved.append(as_json(artifact) | {"path": str(path)})
                if output != "json":
                    click.echo(plain(str(path)))
            if output == "json":
                print_json(saved)

    target.run(work)


def _print(found: list[ArtifactRow], output: str) -> None:
    if output == "json":
        print_json(as_json(found))
    elif found:
        rows = (
            [
                instance_name(each.task, each.map_index),
                each.key,
                each.name + "/" * each.is_folder,
                each.size,
                moment(each.at),
            ]
            for each in found
        )
        print_table(["TASK", "KEY", "NAME", "BYTES", "TIME"], rows)
    else:
        note("No artifacts found")


def _paths(found: list[ArtifactRow], root: Path) -> Iterator[Path]:
    """Files of one name are told apart by their digests, which their XCom shows, and equal ones by a number."""
    paths = [
        root.joinpath(
            file_name(each.task), *([str(each.map_index)] if each.map_index >= 0 else []), file_name(each.name)
        )
        for each in found
    ]
    counts, seen = Counter(paths), Counter[Path]()
    for each, plain_path in zip(found, paths, strict=True):
        digest = each.digest.removeprefix("sha256:")[:8]
        path = plain_path.with_name(f"{digest}-{plain_path.name}") if counts[plain_path] > 1 else plain_path
        seen[path] += 1
        yield path if seen[path] == 1 else path.with_name(f"{seen[path]}-{path.name}")
