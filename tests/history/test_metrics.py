"""The metrics of a real run, and the alerts, dashboard and manual that name them."""

import asyncio
import re
from collections import Counter

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from prometheus_client.parser import text_string_to_metric_families

from dagwright.app.local_run import local_engine
from dagwright.core.failures import TaskError
from dagwright.manifests.loading import load
from dagwright.server.metrics import add_metrics
from tests.support.machine import ROOT

MANIFESTS = """\
apiVersion: dagwright.dev/v1alpha1
kind: Dag
metadata: {name: secret-plan}
spec:
  tasks:
    - {name: first, script: "true"}
    - {name: second, dependsOn: [first], script: "false"}
    - {name: stuck, pool: closed, script: "true"}
---
apiVersion: dagwright.dev/v1alpha1
kind: Pool
metadata: {name: closed}
spec: {slots: 0}
---
apiVersion: dagwright.dev/v1alpha1
kind: DagRun
metadata: {name: once, uid: once}
spec: {dag: secret-plan}
"""


async def authorize(token):
    if token == "unchecked":
        raise TaskError("Unavailable", "The API server is away")
    return token == "prometheus"


@pytest.fixture
async def world(database, tmp_path):
    (tmp_path / "dag.yaml").write_text(MANIFESTS)
    manifests, app = load([tmp_path / "dag.yaml"]), web.Application()
    async with local_engine(manifests, "default", database, lambda *_: None) as engine:
        add_metrics(app, engine, database, Counter({500: 2}), authorize)
        ended = asyncio.Queue()
        engine.signals.attempt_ended.connect(ended.put_nowait)
        await engine.dagruns.apply(manifests.runs[0])
        for _ in range(2):
            await ended.get()
        await engine.journal.committed()
        async with TestClient(TestServer(app)) as http:

            async def scrape(token="prometheus"):
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                return await (await http.get("/metrics", headers=headers)).text()

            yield engine, manifests, scrape


def samples(text):
    families = text_string_to_metric_families(text)
    return {(each.name[10:], *each.labels.values()): each.value for family in families for each in family.samples}


async def test_a_run_shows_in_the_metrics(world, database):
    engine, manifests, scrape = world
    found = samples(await scrape())
    expected = {
        ("leading",): 1,
        ("runs", "secret-plan", "default", "Running"): 1,
        ("tasks", "secret-plan", "default", "queued"): 1,
        ("attempts_finished_total", "secret-plan", "default", "failed"): 1,
        ("pool_queued", "default", "closed"): 1,
        ("api_errors_total", "500"): 2,
        ("dispatch_seconds_count",): 1,
        ("queue_seconds_count",): 2,
    }
    assert {key: found.get(key) for key in expected} == expected

    for totals in (await scrape(None), await scrape("unchecked")):
        assert not re.search("secret-plan|default|closed", totals)
        assert samples(totals)["runs", "Running"] == 1
    assert await scrape("another") == "This token may not get the nonResourceURL /metrics\n"

    finished = asyncio.Event()
    engine.signals.run_finished.connect(lambda _: finished.set())
    pool = manifests.pools[0]
    await engine.capacity.apply(pool.model_copy(update={"spec": pool.spec.model_copy(update={"slots": 1})}))
    await finished.wait()
    text = await scrape()
    found = samples(text)
    assert found["runs_finished_total", "secret-plan", "default", "Failed"] == 1
    assert found["dag_last_run_failed", "secret-plan", "default"] == 1
    assert found["database_bytes",] > 0

    served = set(re.findall(r"^# TYPE dagwright_(\w+)(?<!_created) ", text, re.MULTILINE))
    chart = "".join(file.read_text() for file in (ROOT / "charts/dagwright/files").iterdir())
    used = {name.removesuffix("_bucket") for name in re.findall(r"dagwright_(\w+)", chart)}
    assert used - served == (
        set() if database.engine.dialect.name == "sqlite" else {"volume_bytes", "volume_free_bytes"}
    )
    assert served <= set(re.findall(r"`(\w+)`", (ROOT / "docs/monitoring.md").read_text()))
