"""Programs at the chart's server: the REST API, the Python client, the command line and webhooks."""

import hmac
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
import requests

from dagwright import Client
from dagwright.api.actions import ChangeRun, Trigger
from dagwright.api.asset_updates import UpdateAsset
from dagwright.api.errors import ConflictError, ForbiddenError, MissingError, RefusedError
from dagwright.api.tasks import GetRunDetail
from tests.docs.pages import samples
from tests.support import machine
from tests.support.cli import Cli
from tests.support.kube import ApiError
from tests.support.machine import eventually, unique
from tests.support.server import bind, can, token_with_role

DOUBLE = {
    "name": "double",
    "image": "busybox:1.36",
    "script": 'echo at work; expr {{ params.n }} \\* 2 > "$DAG_RETURN"',
    "returns": "json",
}
GATE = {"name": "gate", "wait": {"approval": {}}}
NOTHING = {"name": "nothing", "empty": True}
NUMBER = {"n": {"schema": {"type": "integer"}}}


@pytest.fixture
def token(installed, tenant, server_url):
    """Gives a token of an account with the role, whose name is the role's."""

    def made(role):
        token = token_with_role(tenant, f"{installed.name}-{role}", role)
        runs = f"{server_url}/api/v1/namespaces/{tenant.namespace}/runs"
        eventually(lambda: requests.get(runs, headers={"Authorization": f"Bearer {token}"}).ok)
        return token

    return made


def test_a_program_starts_a_run_and_fetches_its_result(tenant, server_url, token, monkeypatch):
    tenant.dag("math", DOUBLE, params=NUMBER, results={"twice": "{{ ti.xcom_pull('double') }}"}, dagId="Math")
    tenant.dag("report", NOTHING, schedule={"assets": {"any": ["s3://sales"]}})
    with Client(server_url, token("trigger")) as client, Client(server_url, token("viewer")) as viewer:
        assert client.namespace == tenant.namespace
        with pytest.raises(RefusedError, match=r"params\.n"):
            client.trigger("Math", {"n": "five"})
        assert client.trigger("Math", {"n": 21}, name="once") == client.trigger("math", {"n": 21}, name="once")
        with pytest.raises(ConflictError, match="differs in params"):
            client.trigger("math", {"n": 1}, name="once")
        assert client.update_asset("s3://sales", name="day-1") == client.update_asset("s3://sales", name="day-1")
        assert "no Dag of the namespace waits" in client.call(UpdateAsset(asset="s3://sails")).message
        tenant.dag("paused", NOTHING, suspend=True)
        assert "is suspended" in client.call(Trigger(dag="paused")).message

        monkeypatch.setenv("DAGWRIGHT_SERVER", server_url)
        monkeypatch.setenv("DAGWRIGHT_TOKEN", token("trigger"))
        [sample] = [sample for sample in samples("python") if "import Client" in sample.text]
        assert machine.run(sys.executable, "-c", sample.text).stdout == "Succeeded {'twice': 42}\n"

        ended = viewer.wait("once", timeout=180)
        assert (ended.phase, ended.results) == ("Succeeded", {"twice": 42})
        assert ended.requested_by == f"system:serviceaccount:{tenant.namespace}:trigger"
        assert (viewer.xcom("once", "double"), viewer.log("once", "double")) == (42, "at work\n")
        assert [each.run_type for each in eventually(lambda: list(viewer.runs("report")))] == ["asset_triggered"]
        with pytest.raises(MissingError, match='Did you mean "math"'):
            viewer.dag("maths")
        for refused in (
            lambda: viewer.trigger("report"),
            lambda: viewer.retry("once"),
            lambda: viewer.update_asset("s3://sales"),
            lambda: client.suspend_dag("math"),
            lambda: Client(server_url, token("viewer"), "default").dags(),
        ):
            with pytest.raises(ForbiddenError):
                refused()


def test_the_command_line_needs_only_an_address_and_a_token(tenant, server_url, token):
    tenant.dag("gated", GATE, schedule={"cron": "@daily", "start": "2099-01-01"})
    tenant.dag(
        "daily", NOTHING, schedule={"cron": "@daily", "start": "2026-01-01", "end": "2026-01-02", "since": "applied"}
    )
    user, editor_token = f"system:serviceaccount:{tenant.namespace}:editor", token("editor")
    cli = Cli(tenant, os.devnull, DAGWRIGHT_SERVER=server_url, DAGWRIGHT_TOKEN=editor_token)
    run = cli("trigger", "gated").strip()
    tenant.wait_for("DagRun", run, lambda found: found["status"].get("counts", {}).get("waiting"))
    with Client(server_url, token("trigger")) as client:
        with pytest.raises(ForbiddenError, match="approver role"):
            client.approve(run)
        client.call(ChangeRun(run=run, suspend=True))
        eventually(lambda: cli.json("get", run) and tenant.get("DagRun", run)["status"]["observedGeneration"] == 2)
        assert cli("resume", run) == f"run/{run} resumed\n"
        printed = cli.json("approve", run, "--wait")
        actions = client.call(GetRunDetail(run=run)).actions
    assert [(each["type"], each["requestedBy"].rpartition(":")[2]) for each in actions] == [
        ("suspend", "trigger"),
        ("resume", "editor"),
        ("approve", "editor"),
    ]
    url = f"{server_url}/api/v1/namespaces/{tenant.namespace}/runs/{run}"
    answer = requests.get(url, headers={"Authorization": f"Bearer {editor_token}"}).json()
    assert (answer, printed["requestedBy"]) == (printed | {"next": None, "xcomsCut": False}, user)

    assert cli.json("backfill", "daily", "--start=2026-01-01", "--end=2026-01-02")["succeeded"] == 2
    assert cli("suspend", "daily") == "dag/daily suspended\n"
    assert tenant.get("Dag", "daily")["spec"]["suspend"]
    assert "not valid" in Cli(tenant, DAGWRIGHT_TOKEN="wrong")("list", "--server", server_url, exits=3)


def test_the_server_itself_can_run_no_code_and_nobody_can_name_another(installed, tenant):
    tenant.dag("etl", NOTHING)
    server = tenant.as_user(f"system:serviceaccount:{installed.name}:{installed.name}-server")
    tenant.apply({"kind": "Secret", "metadata": {"name": "warehouse"}})
    assert server.patch("Dag", "etl", {"spec": {"suspend": True}})["spec"]["suspend"]
    assert "suspend" not in server.patch("Dag", "etl", {"spec": {"suspend": None}})["spec"]
    for forbidden in (
        lambda: server.patch("Dag", "etl", {"spec": {"tasks": [{"name": "nothing", "script": "id"}]}}),
        lambda: server.patch("Dag", "etl", {"spec": {"description": "new"}}),
        lambda: server.patch("Dag", "etl", {"metadata": {"labels": {"team": "other"}}}),
        lambda: server.dag("new", NOTHING),
        lambda: server.create({"kind": "Notifier", "metadata": {"name": "spy"}, "spec": {"connection": "warehouse"}}),
        lambda: server.get("Secret", "warehouse"),
        lambda: server.token("default"),
    ):
        with pytest.raises(ApiError, match="403"):
            forbidden()

    bind(tenant, f"{installed.name}-trigger", "ann")
    ann = tenant.as_user("ann")
    eventually(lambda: can(ann, "create", "dagruns"))

    def create(annotations, **spec):
        metadata = {"name": unique("run"), "annotations": annotations}
        return ann.create({"kind": "DagRun", "metadata": metadata, "spec": {"dag": "etl", **spec}})

    create({"dagwright.dev/requested-by": "ann", "dagwright.dev/changed-by": "1 ann"})
    for forged in (
        lambda: create({"dagwright.dev/requested-by": "bob"}),
        lambda: create({"dagwright.dev/changed-by": "1 bob ann"}),
        lambda: create({}, actions=[{"id": "a", "type": "clear", "requestedBy": "bob"}]),
    ):
        with pytest.raises(ApiError, match="may name only you, ann"):
            forged()


def test_a_webhook_starts_one_run_for_each_proven_delivery(tenant, server_url):
    push = {"name": "push", "when": "{{ body.ref == 'main' }}", "params": {"sha": "{{ body.after }}"}}
    schema = {"sha": {"schema": {"type": "string"}}}
    tenant.dag("build", NOTHING, params=schema, triggers=[push, push | {"name": "keyless"}], retention={"runs": 0})
    tenant.apply({"kind": "Secret", "metadata": {"name": "dagwright-webhooks"}, "stringData": {"build.push": "key\n"}})
    hooks = f"{server_url}/hooks/{tenant.namespace}"

    def deliver(delivery, key=b"key", path="build/push", form=False, headers=None, **body):
        text = json.dumps({"ref": "main", "after": "{{ 7 * 7 }}"} | body)
        data = (urlencode({"payload": text}) if form else text).encode()
        signed = {"X-Hub-Signature-256": "sha256=" + hmac.new(key, data, "sha256").hexdigest()} if key else {}
        named = {"X-GitHub-Delivery": delivery} if delivery else {}
        answer = requests.post(f"{hooks}/{path}", data, headers=signed | named | (headers or {}))
        return answer.status_code, answer.json()

    refusals = [
        deliver("1", key=b"wrong"),
        deliver("1", key=None),
        deliver("1", key=None, headers={"Authorization": "Bearer "}),
        deliver("1", path="build/keyless"),
        deliver("1", path="build/absent"),
        deliver("1", path="absent/push"),
    ]
    assert refusals == [(401, refusals[0][1])] * len(refusals)
    assert deliver("2", ref="other")[1]["name"] is None
    assert deliver("3", headers={"X-GitHub-Event": "ping"})[1]["name"] is None
    assert deliver("4", after=5)[0] == 400

    with ThreadPoolExecutor() as threads:
        repeats = list(threads.map(deliver, ["5"] * 4))
    assert sorted(status for status, _ in repeats) == [200, 200, 200, 201]
    [run] = {answer["name"] for _, answer in repeats}
    assert deliver("6", form=True)[0] == 201
    bearer = {"key": None, "headers": {"Authorization": "Bearer key"}}
    assert [deliver(None, **bearer)[0], deliver(None, **bearer)[0], deliver(None, after="b", **bearer)[0]] == [
        201,
        200,
        201,
    ]

    tenant.wait_gone("DagRun", run)
    assert deliver("5") == (200, {"name": run, "created": False, "message": "This delivery has its run already"})
    printed = Cli(tenant)("get", run)
    assert '{"sha": "{{ 7 * 7 }}"}' in printed
    assert "webhook:push" in printed
