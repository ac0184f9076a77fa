"""A create whose answer no operator has seen must not start a try a second time."""

import asyncio

import pytest

from dagwright.kube import api as requesting
from dagwright.kube.api import ApiError, connect, path_of
from dagwright.kube.pod_events import uid_once_placed
from tests.support.machine import eventually


def pod(name):
    main = {"name": "main", "image": "busybox:1.36", "command": ["true"]}
    return {"metadata": {"name": name}, "spec": {"restartPolicy": "Never", "containers": [main]}}


@pytest.fixture
async def api(kube, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kube.kubeconfig))
    async with await connect() as api:
        yield api


async def test_the_api_server_drops_a_create_whose_sender_froze_after_its_last_look_at_the_lease(
    kube, api, monkeypatch
):
    monkeypatch.setattr(requesting, "FENCE_SECONDS", 1)
    freezes = [0, 4]
    api.may_write = lambda: asyncio.sleep(freezes.pop(0))

    with pytest.raises(ApiError):
        await api.attempt("POST", path_of("pods", kube.namespace), pod("late"), fenced=True)

    assert not freezes
    assert not kube.find("Pod", "late")


async def test_a_pod_that_was_removed_has_left_a_trace(kube, api):
    uid = kube.create({"kind": "Pod", **pod("removed")})["metadata"]["uid"]
    eventually(lambda: kube.list("Event", fields="involvedObject.name=removed"))
    kube.delete("Pod", "removed", gracePeriodSeconds=0)

    assert [await uid_once_placed(api, kube.namespace, name) for name in ("removed", "never-made")] == [uid, None]
