"""A small file system that a test can fill, in a mount namespace that no other process shares."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.machine import run

_CLONE_FS, _CLONE_NEWNS = 0x200, 0x20000


@contextmanager
def small_volume(folder: Path, size: int) -> Iterator[Path]:
    """Mounts a tmpfs for this thread, and for the threads and processes that it starts from here on."""
    if os.geteuid():
        pytest.skip("needs root, to mount a small volume")
    libc, working_folder = ctypes.CDLL(None, use_errno=True), Path.cwd()
    folder.mkdir(exist_ok=True)
    with Path("/proc/thread-self/ns/mnt").open() as before:
        assert libc.unshare(_CLONE_NEWNS) == 0, os.strerror(ctypes.get_errno())
        try:
            run("mount", "--make-rslave", "/")
            run("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder)
            yield folder
        finally:
            # A thread can only change its namespace while it shares its working folder with no other.
            assert libc.unshare(_CLONE_FS) == libc.setns(before.fileno(), _CLONE_NEWNS) == 0
            os.chdir(working_folder)


def fill_up(folder: Path) -> Path:
    """Takes all free space with a file of another program's, and gives that file."""
    with suppress(OSError), (foreign := folder / "foreign").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    return foreign
