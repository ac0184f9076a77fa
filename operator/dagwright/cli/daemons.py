"""What `dagwright operator` and `dagwright server` share."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from pythonjsonlogger.json import JsonFormatter

from dagwright.cli.errors import BadInputError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def option(name: str, **settings: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """An option that the environment can set too."""
    variable = f"DAGWRIGHT_{name.replace('-', '_').upper()}"
    return click.option(f"--{name}", envvar=variable, show_default=True, **settings)


def parse_listen(listen: str) -> tuple[str, int]:
    """The host, as it is written, and the port."""
    host, _, port = listen.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise BadInputError(f"--listen {listen}: write it as HOST:PORT, or as :PORT for every address")
    return host, int(port)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(JsonFormatter("{levelname}{name}{message}", style="{", rename_fields=names, timestamp="time"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("dagwright").setLevel(logging.INFO)
    logging.captureWarnings(True)
