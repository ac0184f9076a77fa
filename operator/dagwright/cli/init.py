"""`dagwright init`: a first Dag to edit."""

import re
import shlex
from importlib.resources import files
from pathlib import Path

import click

from dagwright.cli.errors import BadInputError
from dagwright.core.names import kube_name

_STARTERS = {".yaml": "dag.yaml.txt", ".yml": "dag.yaml.txt", ".py": "dag.py.txt"}


@click.command()
@click.argument("file", type=click.Path(path_type=Path), default="my-dag.yaml")
def init(file: Path) -> None:
    """Write a starter Dag to FILE, which must not exist yet.

    FILE ends in .yaml or .py, and names the Dag. By default it is my-dag.yaml. A name with no ending gets .yaml.
    """
    if file.is_dir():
        file /= "my-dag.yaml"
    elif not file.suffix:
        file = file.with_suffix(".yaml")
    if file.suffix not in _STARTERS:
        raise BadInputError(f"{file}: must end in .yaml or .py")
    starter = (files("dagwright.cli") / "starters" / _STARTERS[file.suffix]).read_text(encoding="utf-8")
    filling = {"DAG_NAME": kube_name(file.stem), "FILE": shlex.quote(str(file)) if str(file).isprintable() else "FILE"}
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as new:
            new.write(re.sub("DAG_NAME|FILE", lambda found: filling[found[0]], starter))
    except FileExistsError as error:
        raise BadInputError(f"{error.filename}: exists already, and is left alone. Give another name") from None
    except OSError as error:
        raise BadInputError(f"{error.filename}: {error.strerror}") from None
    click.echo(file)
    click.echo(f"Run it with: dagwright run {shlex.quote(str(file))}", err=True)
