"""Sorts the listings of folders, so that a DAG made from the files in one is the same on every machine and pod."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any

_listdir, _scandir = os.listdir, os.scandir


class _Entries:
    """A sorted replacement for `os.scandir`, on which `glob`, `os.walk` and `pathlib` are built."""

    def __init__(self, path: Any = None) -> None:
        with _scandir(path) as entries:
            self._entries = iter(sorted(entries, key=lambda entry: entry.name))

    def __next__(self) -> os.DirEntry[Any]:
        return next(self._entries)

    def __iter__(self) -> _Entries:
        return self

    __enter__ = __iter__

    def close(self, *error: object) -> None:
        """The folder has been read and closed already."""

    __exit__ = close


@contextlib.contextmanager
def sorted_listings() -> Iterator[None]:
    vars(os).update(listdir=lambda path=None: sorted(_listdir(path)), scandir=_Entries)
    try:
        yield
    finally:
        vars(os).update(listdir=_listdir, scandir=_scandir)
