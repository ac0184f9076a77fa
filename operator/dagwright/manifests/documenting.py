"""Adds a compiled DAG's tags, documentation and source to its manifest, as far as they fit."""

from collections.abc import Iterator
from typing import Any

from dagwright.manifests.sizes import size_errors, size_warnings

Fields = dict[str, Any]


def add_documentation(manifest: Fields, found: Fields, later: Fields) -> list[str]:
    """Changes the manifest, and returns a note for each part that it leaves out.

    `found` is from `compiler/documentation.py`, and `later` the same under another clock. A part is left out if the two
    differ, or if it would take the Dag over a limit on its size.
    """
    notes, limits = [], _limits_passed(manifest)
    for (name, fields), (_, other) in zip(_parts(manifest, found), _parts(manifest, later), strict=True):
        if fields != other:
            notes.append(f"The manifest leaves out {name}, which would change each time that the file is imported")
        elif fields and _limits_passed(manifest | {"spec": manifest["spec"] | fields}) > limits:
            notes.append(f"The manifest leaves out {name}, which would make it too large to apply. It runs the same")
        else:
            manifest["spec"] = _with(manifest["spec"], fields)
    return notes


def _parts(manifest: Fields, found: Fields) -> Iterator[tuple[str, Fields]]:
    """Each part's name with its fields of the spec, the most useful first. Docs that only repeat add nothing."""
    spec = manifest["spec"]
    yield "the tags", {"tags": found["tags"]} if found["tags"] else {}
    yield "doc_md", _docs(spec, found["docs"])
    docs = [_docs(task, text) for task, text in zip(spec["tasks"], found["taskDocs"], strict=True)]
    tasks = [task | more for task, more in zip(spec["tasks"], docs, strict=True)]
    yield "the tasks' doc_md", {"tasks": tasks} if any(docs) else {}
    yield "the file's name", {"source": {"file": found["source"]["file"]}}
    yield "the file's source", {"source": found["source"]} if "text" in found["source"] else {}


def _docs(owner: Fields, text: str) -> Fields:
    return {"docs": text} if text and text != owner.get("description") else {}


def _with(spec: Fields, fields: Fields) -> Fields:
    """Tags go before the long fields, where a reader finds them."""
    return fields | spec if "tags" in fields else spec | fields


def _limits_passed(manifest: Fields) -> int:
    return any(size_warnings(manifest)) + any(size_errors(manifest))
