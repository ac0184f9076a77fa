"""The `File` objects in a Python task's values."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from typing import Any

from dagwright.runtime import values
from dagwright.runtime.api import Api
from dagwright.runtime.artifacts import transfers


def store_files(api: Api, data: Any) -> None:
    """Stores each local file of this encoded value, and puts its reference in its place."""
    found = list(_local_files(data))
    paths = list(dict.fromkeys(each["path"] for each in found))
    references = dict(zip(paths, transfers.store(api, paths)))
    for each in found:
        each.update(references[each.pop("path")])


def download(api: Api, reference: dict[str, Any]) -> str:
    """Returns the path, which ends in the file's own name."""
    name = os.path.basename(str(reference.get("name")))
    path = os.path.join(tempfile.mkdtemp(prefix="dagwright-"), "file" if name in ("", ".", "..") else name)
    transfers.fetch(api, [(reference, path)])
    return path


def _local_files(data: Any) -> Iterator[dict[str, Any]]:
    if values.is_file(data):
        if "path" in data:
            yield data
    elif isinstance(data, (list, dict)):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _local_files(item)
