"""The value that stands for an artifact in an XCom. The operator and the runtime share this."""

from __future__ import annotations

from dagwright.runtime.values import FILE, TAG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ID_PREFIX = "artifact-"
PART_BYTES = 2**30
# How many artifacts one request may be about.
MOST_AT_ONCE = 100


def reference_to(artifact: str, name: str, size: int, digest: str, is_folder: bool, executable: bool) -> dict[str, Any]:
    """Its keys are sorted, so that it reads the same after it has passed through Kubernetes. `x` is the mode's bit."""
    content = {"digest": digest, "folder": is_folder, "id": artifact, "name": name, "size": size}
    return {TAG: FILE, **content, **({"x": True} if executable else {})}
