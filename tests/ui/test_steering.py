"""Acting on runs from a browser, through the chart's operator on the real cluster."""

import json
import re

import pytest
import requests
from playwright.sync_api import expect

from tests.support.machine import eventually
from tests.ui.launching import launched
from tests.ui.sample import MARKUP

FLAKY = {
    "name": "load",
    "image": "busybox:1.36",
    "env": {"REMARK": "{{ params.remark }}"},
    "script": 'echo "try $DAG_TRY_NUMBER: $REMARK"; [ "$DAG_TRY_NUMBER" -gt 1 ]; printf %s "$REMARK" > "$DAG_RETURN"',
}
GATE = {"name": "gate", "wait": {"approval": {"message": "Pay out?"}}}


@pytest.fixture
def cluster_ui(tenant):
    with launched("--no-browser", "--namespace", tenant.namespace, KUBECONFIG=tenant.kubeconfig) as server:
        yield server.address


def confirm(page, button, note=""):
    page.get_by_role("button", name=button, exact=True).click()
    if note:
        page.get_by_role("dialog").get_by_label("Note").fill(note)
    with page.expect_navigation():
        page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()
    expect(page.locator("#notice")).to_have_role("status", timeout=1000)


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()


def as_account(kube, account, folder):
    """A kubeconfig with that ServiceAccount's token."""
    config = json.loads(kube.kubectl("config", "view", "--flatten", "--minify", "-o", "json").stdout)
    config["users"][0]["user"] = {"token": kube.kubectl("create", "token", account).stdout.strip()}
    (folder / "kubeconfig").write_text(json.dumps(config))
    return str(folder / "kubeconfig")


def test_a_failed_run_leads_to_its_log_and_a_retry_that_succeeds(page, tenant, cluster_ui):
    params = {"remark": {}, "limit": {"default": 1, "schema": {"minimum": 1}}}
    tenant.dag("sales", FLAKY, {"name": "report", "empty": True, "dependsOn": ["load"]}, params=params)
    page.goto(f"{cluster_ui}dag?dag=sales")
    page.get_by_role("link", name="Trigger a run").click()
    page.get_by_label("remark").fill(MARKUP)
    page.get_by_label("limit").fill("0")
    run = page.get_by_label("Run name").input_value()
    press(page, "Trigger")
    expect(page.get_by_label("limit")).to_have_accessible_description(re.compile("less than the minimum"))
    page.get_by_label("limit").fill("2")
    press(page, "Trigger")
    assert tenant.get("DagRun", run)["spec"]["params"] == {"remark": MARKUP, "limit": 2}
    assert tenant.finished(run)["phase"] == "Failed"
    eventually(lambda: not tenant.list("Pod"), "the pod to go")

    page.goto(cluster_ui)
    page.get_by_role("link", name="Failed", exact=True).click()
    page.get_by_role("link", name="Read the log").click()
    log = page.get_by_role("region", name="Log")
    expect(log).to_have_text(f"try 1: {MARKUP}")
    confirm(page, "Retry failed tasks")
    expect(page.locator("#state")).to_have_text("Success")
    expect(log).to_have_text(f"try 2: {MARKUP}")
    expect(page.locator("#xcoms")).to_contain_text("<img src=x")
    assert page.locator(".injected, main img").count() == 0
    page.get_by_role("link", name="Try 1").click()
    expect(log).to_have_text(f"try 1: {MARKUP}")
    page.get_by_role("link", name=run).click()
    expect(page.locator("#phase")).to_have_text("Succeeded")


def test_every_other_action(page, tenant, cluster_ui):
    tenant.dag("gated", GATE, {"name": "pay", "empty": True, "dependsOn": ["gate"]})
    run = tenant.trigger("gated")
    tenant.wait_for("DagRun", run, lambda found: found["status"].get("phase") == "Running")
    state, phase = page.locator("#state"), page.locator("#phase")

    for path, kind, name in ((f"run?run={run}", "DagRun", run), ("dag?dag=gated", "Dag", "gated")):
        page.goto(cluster_ui + path)
        for button, suspended in (("Suspend", True), ("Resume", False)):
            press(page, button)
            assert tenant.get(kind, name)["spec"].get("suspend", False) is suspended

    page.goto(f"{cluster_ui}run?run={run}")
    confirm(page, "Cancel run")
    expect(phase).to_have_text("Cancelled")
    confirm(page, "Rerun all")
    page.get_by_role("link", name="See the request").click()
    confirm(page, "Reject")
    expect(state).to_have_text("Failed")
    confirm(page, "Clear and rerun")
    confirm(page, "Approve", note="Checked")
    expect(page.locator("#xcoms")).to_contain_text('"Checked"')

    page.get_by_role("link", name="pay", exact=True).click()
    for button, shown in (("Mark failed", "Failed"), ("Mark success", "Success")):
        confirm(page, button)
        expect(state).to_have_text(shown)
    page.goto(f"{cluster_ui}run/details?run={run}")
    expect(phase).to_have_text("Succeeded")
    asked = ["Mark success", "Mark failed", "Approve", "Clear", "Reject", "Clear", "Cancel", "Resume", "Suspend"]
    expect(page.locator("#actions tbody tr")).to_contain_text(asked)


def test_a_viewer_gets_no_buttons_and_cannot_act_without_them(installed, tenant, tmp_path):
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": f"{installed.name}-viewer"}
    subjects = [{"kind": "ServiceAccount", "name": "viewer", "namespace": tenant.namespace}]
    tenant.apply({"kind": "ServiceAccount", "metadata": {"name": "viewer"}})
    tenant.apply({"kind": "RoleBinding", "metadata": {"name": "viewer"}, "roleRef": role, "subjects": subjects})
    tenant.dag("gated", GATE)
    run = tenant.trigger("gated")
    tenant.wait_for("DagRun", run, lambda found: found["status"].get("phase") == "Running")
    config = as_account(tenant, "viewer", tmp_path)
    with launched("--no-browser", "--namespace", tenant.namespace, KUBECONFIG=config) as server:
        shown = requests.get(f"{server.address}run?run={run}", timeout=60).text
        origin = {"Origin": server.address.rsplit("/", 2)[0]}
        tried = requests.post(f"{server.address}run/act?run={run}", {"do": "cancel"}, headers=origin, timeout=60)
    assert "Pay out?" in shown
    assert "Read-only: you may not" in shown
    assert "Cancel run" not in shown
    assert 'id="notice" role="alert"' in tried.text
    assert not tenant.get("DagRun", run)["spec"].get("cancel")
