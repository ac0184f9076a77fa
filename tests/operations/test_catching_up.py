"""Late and unreadable news from the cluster."""

import json

import pytest

from dagwright.core.nesting import is_deeper
from dagwright.kube.mirroring import Mirror
from dagwright.kube.objects import DEEPEST, decode


async def test_a_watch_that_catches_up_does_not_replace_an_object_by_an_earlier_namesake():
    told = []

    async def apply(body):
        told.append(f"+{body['metadata']['uid']}")

    async def gone(metadata):
        told.append(f"-{metadata.uid}")

    mirror = Mirror(None, "dags", apply, gone)
    for uid, version, deleted in [
        ("b", 30, False),
        ("a", 10, False),
        ("a", 20, True),
        ("b", 30, False),
        ("c", 50, False),
    ]:
        metadata = {
            "namespace": "default",
            "name": "same",
            "uid": uid,
            "generation": 1,
            "resourceVersion": str(version),
        }
        await mirror.on_event({"metadata": metadata}, deleted)
    assert told == ["+b", "-b", "+c"]


@pytest.mark.parametrize("depth", [DEEPEST, DEEPEST + 1, 9000])
def test_a_deep_object_is_told_apart_and_spoils_no_other(depth):
    other = {"text": '[{"\\' * 500, "list": [[], {}]}
    deep = '{"]":' * depth + "1" + "}" * depth
    first, second, third = decode(f"[{deep},{json.dumps(other)},{deep}]".encode())
    assert second == other
    assert is_deeper(first, DEEPEST) == is_deeper(third, DEEPEST) == (depth > DEEPEST)
