"""Whether a cluster can store a resource. The limits are the defaults of the API server and etcd."""

from collections.abc import Iterator
from json import dumps
from typing import Any

from dagwright.resources.problems import Problem
from dagwright.resources.settings import MIB

# etcd takes no larger request. The API server's own limit, 3 MiB, is never the first to be reached.
_MOST_STORED = 3 * MIB // 2
# Room for the status, and for the metadata that the API server adds.
_RESERVED = 16 * 1024
_MOST_IN_ANNOTATIONS = 256 * 1024
# A client-side apply keeps a copy of the whole manifest in this annotation.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_LONGEST_NAMESPACE = "n" * 63
# Go's JSON writes each of these in six bytes, as in \u003c.
_ESCAPED = "<>&\u2028\u2029"
_SET_BY_SERVER = ("managedFields", "resourceVersion", "uid", "generation", "creationTimestamp")


def size_errors(manifest: dict[str, Any]) -> Iterator[Problem]:
    """What no way of applying can store."""
    sent = _as_sent(manifest)
    if (size := _annotation_bytes(sent)) > _MOST_IN_ANNOTATIONS:
        message = f"{size:,} bytes are over Kubernetes' limit of {_MOST_IN_ANNOTATIONS:,}"
        yield Problem(("metadata", "annotations"), message)
    if (size := _json_bytes(sent) + _json_bytes(_managed_fields(sent))) > (most := _MOST_STORED - _RESERVED):
        advice = ". Put large scripts and files in the image, or split it" if sent["kind"] == "Dag" else ""
        yield Problem((), f"this {sent['kind']} takes {size:,} bytes, and the API server can store {most:,}{advice}")


def size_warnings(manifest: dict[str, Any]) -> Iterator[Problem]:
    """What only a server-side apply can store."""
    sent = _as_sent(manifest)
    if (size := _annotation_bytes(sent) + len(_LAST_APPLIED) + _json_bytes(sent) + 1) > _MOST_IN_ANNOTATIONS:
        message = f"`kubectl apply` needs {size:,} bytes for its copy of this {sent['kind']}"
        yield Problem((), f"{message}, and is refused over {_MOST_IN_ANNOTATIONS:,}. Use --server-side")


def _as_sent(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest as kubectl sends it, without what one that was read back from a cluster has in addition."""
    metadata = {key: value for key, value in manifest["metadata"].items() if key not in _SET_BY_SERVER}
    annotations = {key: value for key, value in (metadata.get("annotations") or {}).items() if key != _LAST_APPLIED}
    metadata |= {"annotations": annotations, "namespace": metadata.get("namespace") or _LONGEST_NAMESPACE}
    return {key: value for key, value in manifest.items() if key != "status"} | {"metadata": metadata}


def _annotation_bytes(manifest: dict[str, Any]) -> int:
    return sum(len(_utf8(f"{key}{value}")) for key, value in manifest["metadata"]["annotations"].items())


def _managed_fields(value: Any) -> dict[str, Any]:
    """What a server-side apply stores beside the object: the name of each field, down to the first list."""
    return {f"f:{key}": _managed_fields(child) for key, child in value.items()} if isinstance(value, dict) else {}


def _json_bytes(value: Any) -> int:
    text = dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(_utf8(text)) + sum(text.count(each) * (6 - len(_utf8(each))) for each in _ESCAPED)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
