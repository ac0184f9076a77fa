"""`dagwright ui`."""

import asyncio
import html
import signal
import tempfile
import threading
import webbrowser
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import click

from dagwright.cli.connecting import Target, target_options
from dagwright.cli.errors import BadInputError
from dagwright.client.base import Connection


@click.command()
@target_options(local=True)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1. By default a free one.")
@click.option("--browser/--no-browser", default=True, help="Open the first page in a browser.")
def ui(target: Target, port: int, browser: bool) -> None:
    """Serve the web UI on this machine, with your own Kubernetes rights, until interrupted.

    The address that it prints holds a secret: whoever on this machine has it can act as you.
    """
    from dagwright.ui.server import serving  # Slow to import, and shell completion loads this module.

    async def serve(client: Connection) -> None:
        # A wrong context or a missing right ends the command here, with its cause.
        await client.all_dags()
        async with AsyncExitStack() as stack:
            try:
                address = await stack.enter_async_context(serving(client, port))
            except OSError as error:
                raise BadInputError(f"--port: {error.strerror}. Choose another port, or leave it out") from None
            stopped = asyncio.Event()
            # Windows has no such handlers, and Ctrl-C works there without one.
            with suppress(NotImplementedError):
                for number in (signal.SIGINT, signal.SIGTERM):
                    asyncio.get_running_loop().add_signal_handler(number, stopped.set)
            click.echo(address)
            click.echo("Open this address, and keep it to yourself. Ctrl-C stops the server.", err=True)
            if browser:
                _open(address, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dagwright-"))))
            await stopped.wait()

    target.run(serve)


def _open(address: str, private: Path) -> None:
    """Opens a browser through a private file, since the address is secret and any user can see a command line."""
    page = private / "open.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(address)}">')
    # Opening some browsers returns only when they exit.
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
