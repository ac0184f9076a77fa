"""Artifacts: how values refer to them, and how they are split for storage.

An artifact is stored in parts, since one signed upload to S3 takes 5 GB at most.
"""

import re

from dagwright.runtime.references import ID_PREFIX, PART_BYTES

ARTIFACT_ID = f"{ID_PREFIX}[0-9a-f]{{32}}"
# Each artifact counts for this much more than its size, which also bounds their number.
OVERHEAD_BYTES = 4096
_SECONDS_FOR_A_PART = 900
# A signature of S3 or GCS lasts seven days at most.
LARGEST = 7 * 24 * 3600 // _SECONDS_FOR_A_PART * PART_BYTES
_ID = re.compile(ARTIFACT_ID)
_ID_AFTER_CONTENT = re.compile(rf'("digest":"sha256:[0-9a-f]{{64}}","folder":\w+,"id":"){ARTIFACT_ID}'.encode())


def ids_in(text: str) -> set[str]:
    """The artifacts that this JSON names."""
    return set(_ID.findall(text))


def by_content(text: bytes) -> bytes:
    """Compact JSON without the ids of its references, so that equal files give equal text."""
    return _ID_AFTER_CONTENT.sub(rb"\1", text)


def part_sizes(size: int) -> list[int]:
    return [min(PART_BYTES, size - start) for start in range(0, size, PART_BYTES)]


def validity_of(size: int) -> int:
    """For how many seconds the addresses of an artifact of this size are signed."""
    return max(1, len(part_sizes(size))) * _SECONDS_FOR_A_PART
