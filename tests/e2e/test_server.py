"""A team at the chart's server: in Chromium, with a real OpenID provider and the real cluster's RBAC."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.machine import HOST_IP, eventually, program
from tests.support.oidc import CLIENT, SECRET, OidcProvider
from tests.support.receivers import HttpReceiver
from tests.support.server import bind, is_alive

BROKEN = {"name": "load", "image": "busybox:1.36", "script": "echo the warehouse is closed; exit 3"}
GATE = {"name": "gate", "wait": {"approval": {"message": "Pay out?"}}}


@pytest.fixture
def address(release):
    """Stands in for an Ingress: the address has to be known before the chart is installed."""
    selector = {"app.kubernetes.io/component": "server"}
    spec = {"selector": selector, "ports": [{"port": 80, "targetPort": "web"}]}
    release.kube.apply({"kind": "Service", "metadata": {"name": "front"}, "spec": spec})
    return f"http://{release.kube.get('Service', 'front')['spec']['clusterIP']}"


@pytest.fixture
def provider(release, address, tmp_path):
    with OidcProvider(tmp_path, address) as started:
        release.kube.apply({"kind": "Secret", "metadata": {"name": "oidc"}, "stringData": {"clientSecret": SECRET}})
        trust = {"ca.crt": started.ca_file.read_text()}
        release.kube.apply({"kind": "ConfigMap", "metadata": {"name": "oidc"}, "data": trust})
        oidc = {"issuer": started.issuer, "clientId": CLIENT, "existingSecret": "oidc", "caConfigMap": "oidc"}
        release.install(
            server={"enabled": True, "url": address, "replicas": 2, "oidc": oidc | {"groupsPrefix": "sso:"}}
        )
        yield started


@pytest.fixture
def sign_in(provider):
    """Opens an address in a new browser, and gives the page that its user lands on."""
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program("chromium")) as browser:

        def visit(address, name, **account):
            provider.set_account(name, **account)
            page = browser.new_context(ignore_https_errors=True).new_page()
            page.set_default_timeout(90_000)
            page.goto(address)
            page.get_by_label("Name").fill(name)
            page.get_by_role("button").click()
            expect(page.locator("#user")).to_have_text(f"{name}@example.com")
            return page

        yield visit


@pytest.mark.timeout(600)
def test_a_team_moves_in(release, address, provider, sign_in):
    [kube] = release.watched
    pages, api = f"{address}/ns/{kube.namespace}", f"{address}/api/v1/namespaces/{kube.namespace}"
    bind(kube, f"{release.name}-viewer", "vera@example.com")
    bind(kube, f"{release.name}-approver", "sso:finance", "Group")
    with HttpReceiver(HOST_IP) as receiver:
        kube.apply(
            {"kind": "Secret", "metadata": {"name": "hook"}, "stringData": {"uri": f"http://{receiver.address}/"}}
        )
        kube.dag("nightly", BROKEN, notify=[{"connection": "hook", "events": ["failed"]}])
        kube.dag("payouts", GATE)
        failed, gated = kube.trigger("nightly"), kube.trigger("payouts")
        [alert] = eventually(lambda: receiver.posts, "the alert")
    eventually(lambda: is_alive(address), lambda: [pod["status"] for pod in release.kube.list("Pod")])

    # A viewer follows the alert's link, signs in, and lands on the log.
    viewer = sign_in(alert.body["url"], "vera")
    expect(viewer.get_by_text("the warehouse is closed").last).to_be_visible()
    expect(viewer.get_by_role("button", name="Retry failed tasks")).to_have_count(0)
    approval = {"type": "approve"}
    sent = viewer.request.post(f"{api}/runs/{gated}/actions", data=approval, headers={"Origin": address})
    assert (sent.status, sent.json()["reason"]) == (403, "AccessDenied")

    # An approver, by a group, is recorded by name.
    approver = sign_in(f"{pages}/task?run={gated}&task=gate", "arno", groups=["finance"])
    approver.get_by_role("button", name="Approve", exact=True).click()
    approver.get_by_role("dialog").get_by_role("button", name="Approve", exact=True).click()
    assert kube.finished(gated)["phase"] == "Succeeded"
    [action] = kube.get("DagRun", gated)["spec"]["actions"]
    assert (action["by"], action["requestedBy"]) == ("arno@example.com", "arno@example.com")
    expect(approver.locator("#notice")).to_have_role("status")
    approver.goto(f"{pages}/run/details?run={gated}")
    expect(approver.locator("main")).to_contain_text("arno@example.com")

    # Someone without rights sees nothing, and cannot tell what exists.
    stranger = sign_in(address, "sam", groups=["system:masters", "sso:finance"])
    expect(stranger.locator("main")).to_contain_text("You may see no namespace")
    assert stranger.request.get(f"{address}/api/v1/namespaces").json() == {"namespaces": []}
    guesses = [f"{pages}/{page}" for page in ("", "runs", "xcoms", "pools", "dag?dag=nightly", f"run?run={failed}")]
    guesses += [alert.body["url"], f"{pages}/log.txt?run={failed}&attempt=a", f"{address}/ns/kube-system/"]
    guesses += [f"{api}/{path}" for path in ("dags", "dags/nightly", "dags/absent", f"runs/{failed}", "xcoms")]
    for guess in guesses:
        answer = stranger.request.get(guess)
        assert (answer.status, "warehouse" in answer.text()) == (403, False), guess

    brief = sign_in(address, "bea", renewable=False, seconds=10)
    brief.goto("about:blank")  # Or the page would sign in again.

    # An open page outlasts a restart of the operator, and goes on updating itself.
    viewer.goto(f"{pages}/runs")
    release.restart()
    expect(viewer.locator("main")).to_contain_text(kube.trigger("payouts"))
    expect(viewer.locator("#offline")).to_be_hidden()

    # A removed right, an expired session and a sign-out each end it.
    kube.delete("RoleBinding", "vera@example.com")
    expect(viewer.locator("main")).to_contain_text("may not get dagruns")
    expect(viewer.locator("main")).not_to_contain_text(failed)
    eventually(lambda: brief.request.get(f"{address}/api/v1/namespaces").status == 401)
    approver.get_by_role("button", name="Sign out").click()
    expect(approver.locator("#signed-out")).to_be_visible()
    assert approver.request.get(f"{api}/runs").status == 401
