"""`dagwright ui` as a process."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Server:
    address: str
    process: subprocess.Popen[str]


@contextmanager
def launched(*options: str, **env: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "dagwright", "ui", *options]
    with subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, "dagwright ui ended without an address"
            yield Server(address, process)
        finally:
            process.terminate()
