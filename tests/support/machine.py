"""What the tests need from the machine that they run on, and how it is found."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pytest

T = TypeVar("T")

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("CLUSTER_TOOLS", Path.home() / ".cache/test-cluster"))
# Tests use the cluster that this file names, and never the user's current context.
KUBECONFIG = os.environ.get("TEST_KUBECONFIG")
# Where servers that the tests start listen, so that pods can reach them.
HOST_IP = os.environ.get("TEST_HOST_IP", "127.0.0.1")
# Set by `tests/cluster/cluster exec`: the cluster is the project's own, and shares this machine's files.
OWN_CLUSTER = "CLUSTER_CALLER" in os.environ
# Set by tests/run when it will stop the cluster afterwards.
DISPOSABLE_CLUSTER = "TEST_DISPOSABLE_CLUSTER" in os.environ


def unique(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(4)}"


def free_port() -> int:
    """Below the ports that the kernel hands out, since a connection could take one of those before the server does."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST_IP, port := 11000 + secrets.randbelow(19000)))
            return port


def program(name: str, *folders: Path | str) -> str:
    """The program's path, from these folders or PATH. Skips the test without it, which is a failure in CI."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if found is None:
        pytest.skip(f"{name} is not installed")
    return found


def run(*command: object, stdin: str | None = None, check: bool = True) -> subprocess.CompletedProcess[str]:
    """Runs a command. A failure shows what it printed."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, cwd=ROOT)
    if check and done.returncode:
        raise AssertionError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def eventually(look: Callable[[], T | None], what: object = "", timeout: float = 120, every: float = 0.2) -> T:
    """Polls until `look` gives something true, and returns that. `what`, or its result, explains a timeout."""
    deadline = time.monotonic() + timeout
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {timeout} s: {what() if callable(what) else what}")
        time.sleep(every)
    return found
