"""The forms that start runs, through the chart's operator on the real cluster."""

import html

import pytest
import requests

from tests.support.cli import Cli
from tests.support.machine import eventually
from tests.ui.launching import launched

TASK = {"name": "a", "empty": True}


@pytest.fixture
def send(tenant):
    """Gets a page, or posts a form to it."""
    with launched("--no-browser", "--namespace", tenant.namespace, KUBECONFIG=tenant.kubeconfig) as server:

        def send(path, form=None):
            origin = {"Origin": server.address.rsplit("/", 2)[0]}
            method = "GET" if form is None else "POST"
            return html.unescape(
                requests.request(method, server.address + path, data=form, headers=origin, timeout=60).text
            )

        yield send


def test_the_pages_say_what_became_of_a_trigger_and_a_backfill(tenant, send):
    schedule = {
        "cron": "@daily",
        "timeZone": "Europe/Berlin",
        "start": "2026-01-01",
        "end": "2026-04-01",
        "since": "applied",
    }
    params = {"n": {"default": 1, "schema": {"type": "integer", "minimum": 1}}}
    tenant.dag("daily", TASK, schedule=schedule, params=params, triggers=[{"name": "push"}])
    eventually(lambda: "a</text>" in send("dag/graph?dag=daily"), "the graph, before any run")
    assert f"/hooks/{tenant.namespace}/daily/push" in send("dag?dag=daily")
    assert 'name="param.n" aria-describedby="param.n-help" aria-invalid' in send("trigger?dag=daily", {"param.n": "0"})
    assert "Started one." in send("trigger?dag=daily", {"name": "one", "param.n": "9" * 30})
    assert "No run was started" in send("trigger?dag=daily", {"name": "one", "param.n": "9" * 30})
    assert 'name="name" aria-describedby="name-help" aria-invalid' in send("trigger?dag=daily", {"name": "one"})

    form = {"start": "2026-03-01", "end": "2026-03-02", "name": "march"}
    assert "comes before the start" in send("backfill/new?dag=daily", form | {"end": "2026-02-01"})
    preview = send("backfill/new?dag=daily", form | {"do": "preview"})
    assert ("2 of 2 intervals would run" in preview, "2026-03-01 00:00:00 CET" in preview) == (True, True)
    assert "Created march." in send("backfill/new?dag=daily", form | {"do": "create"})
    eventually(lambda: "2 of 2 done" in send("backfills"), "the Backfill's end")
    assert "2026-03-02 00:00:00 CET" in send("backfill?backfill=march")

    by_hand = send("trigger?dag=daily", {"name": "dated", "logicalDate": "2026-03-05"})
    assert "2026-03-05 00:00:00 CET" in by_hand
    assert "but its interval ended at" in send("backfill/new?dag=daily", form | {"end": "2026-03-05"})
    assert "march" in Cli(tenant)("list", "backfills")
    assert Cli(tenant).json("list", "backfills")[0]["status"]["succeeded"] == 2

    send("dag/act?dag=daily", {"do": "suspend"})
    tenant.wait_for("Dag", "daily", lambda dag: dag["status"]["conditions"][0]["reason"] == "Suspended")
    assert "It has not started yet" in send("trigger?dag=daily", {"name": "two"})
    send("backfill/new?dag=daily", form | {"do": "create", "name": "again", "rerun": "all"})
    for verb, field, value in (("suspend", "suspend", True), ("resume", "suspend", False), ("cancel", "cancel", True)):
        send("backfill/act?backfill=again", {"do": verb})
        assert tenant.get("Backfill", "again")["spec"][field] is value

    tenant.dag("broken", TASK | {"dependsOn": ["b"]}, schedule={"cron": "@hourly"})
    eventually(lambda: "Not ready: " in send(""), lambda: send(""))
    assert "its Dag is fixed" in send("trigger?dag=broken", {"name": "three"})
    assert "Manual" not in send("")
    assert "accepted no version" in send("dag/source?dag=broken")


def test_a_new_run_from_a_task_starts_with_the_earlier_runs_params(tenant, send):
    tenant.dag(
        "tuned", TASK, TASK | {"name": "b", "dependsOn": ["a"]}, params={"n": {"default": 1}, "m": {"default": ""}}
    )
    tenant.finished(tenant.trigger("tuned", "first", params={"n": 77, "m": "kept"}))
    assert "New run from here" in send("task?run=first&task=b")
    assert "kept</textarea>" in send("rerun?run=first&task=b")
    assert 'no task "c"' in send("rerun?run=first&task=c", {"name": "second"})
    assert "Started second." in send("rerun?run=first&task=b", {"name": "second", "param.n": "1"})
    detail = Cli(tenant)("get", "second")
    assert '"n": 1' in detail and '"m": "kept"' in detail and "Reused: From the run first" in detail
