"""The `File` objects in a Python task's values."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from dagwright.runtime import values
from dagwright.runtime.api import Api
from dagwright.runtime.artifacts import transfers
from dagwright.sdk.exceptions import Refused


def store_files(api: Api, data: Any) -> None:
    """Stores each local file of this encoded value, and puts its reference in its place.

    Until then it has its `path` and the id of its `object`. One that was downloaded has its old reference too.
    """
    found = [each for each in files_in(data) if "path" in each]
    objects: dict[str, dict[str, Any]] = {}
    for each in found:
        if objects.setdefault(each["path"], each)["object"] != each["object"]:
            cause = "A File is read when it is returned or pushed, so each needs a path of its own"
            raise Refused("InvalidOutput", f"Two File objects have the path {each['path']}. {cause}")
    paths = [path for path, each in objects.items() if not _is_unchanged(each)]
    for path in paths if "DAG_STORED_PATHS" in os.environ else ():
        _check_is_not_shared(path)
    references = dict(zip(paths, transfers.store(api, paths)))
    for each in found:
        del each["object"]
        if reference := references.get(each.pop("path")):
            each.clear()
            each.update(reference)


def download(api: Api, reference: dict[str, Any]) -> str:
    """Returns the path, which ends in the file's own name."""
    name = os.path.basename(str(reference.get("name")))
    path = os.path.join(tempfile.mkdtemp(prefix="dagwright-"), "file" if name in ("", ".", "..") else name)
    transfers.fetch(api, [(reference, path)])
    return path


def files_in(data: Any) -> Iterator[dict[str, Any]]:
    if values.is_file(data):
        yield data
    elif isinstance(data, (list, dict)):
        for item in data.values() if isinstance(data, dict) else data:
            yield from files_in(item)


def _is_unchanged(file: dict[str, Any]) -> bool:
    """Whether it was downloaded and has not been edited. Deleting the copy changes nothing."""
    return "id" in file and (not os.path.exists(file["path"]) or transfers.digest_of(file["path"]) == file["digest"])


def _check_is_not_shared(path: str) -> None:
    """The tasks of a local run share a disk. Each leaves a mark for what it stores, and finds those of the others."""
    token = os.environ["DAG_TOKEN_FILE"]
    began = os.stat(token).st_mtime_ns
    if not os.path.exists(path) or os.stat(path).st_mtime_ns < began:
        return
    marks = os.path.join(os.environ["DAG_STORED_PATHS"], _hashed(os.path.realpath(path)))
    os.makedirs(marks, exist_ok=True)
    with open(os.path.join(marks, _hashed(token)), "w"):
        pass
    if any(each.name != _hashed(token) and each.stat().st_mtime_ns >= began for each in os.scandir(marks)):
        advice = "Unlike pods, local tasks share a disk. Use a relative path, or tempfile"
        raise Refused("InvalidOutput", f"Another task has stored {path} while this one ran. {advice}")


def _hashed(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()
