"""An answer to "Pay 1000 EUR?" never pays 2000: from a browser, a terminal or a script, on the real cluster."""

import os
import pty

from playwright.sync_api import expect

from tests.support.cli import cli_of
from tests.ui.launching import launched

# It needs no pod: the amount is the note of a first approval.
AMOUNT = {"name": "amount", "wait": {"approval": {}}}
ASK = {"approval": {"message": "Pay {{ ti.xcom_pull('amount') }} EUR?"}}


def test_a_request_that_has_changed_is_not_approved(page, operator):
    kube, cli = operator.kube, cli_of(operator)
    kube.dag("payout", AMOUNT, {"name": "gate", "dependsOn": ["amount"], "wait": ASK})
    run = kube.trigger("payout")
    me = kube.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", json={}).json()

    def wait_for(name):
        def waiting(found):
            return [task["name"] for task in found["status"].get("tasks", []) if task["state"] == "waiting"]

        kube.wait_for("DagRun", run, lambda found: waiting(found) == [name])

    def act(name, **action):
        earlier = kube.get("DagRun", run)["spec"].get("actions", [])
        kube.patch("DagRun", run, {"spec": {"actions": [*earlier, {"id": name, "tasks": ["amount"], **action}]}})

    def ask_for(amount):
        wait_for("amount")
        act(amount, type="approve", note=amount, by=me["status"]["userInfo"]["username"])
        wait_for("gate")

    ask_for("1000")
    seen = cli.json("get", run)["seen"]
    keyboard, terminal = pty.openpty()
    asking = cli.start("approve", run, stdin=terminal)
    assert asking.stderr.readline() == "gate: Pay 1000 EUR?\n"
    env = {"KUBECONFIG": kube.kubeconfig, "DAGWRIGHT_HISTORY_URL": operator.url}
    with launched("--no-browser", "--namespace", kube.namespace, **env) as server:
        page.goto(f"{server.address}task?run={run}&task=gate")
        page.get_by_role("button", name="Approve", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("Pay 1000 EUR?")
        page.route("**/task?*", lambda route: route.abort())  # As in a tab that is in the background.
        act("again", type="clear")
        ask_for("2000")
        page.unroute("**/task?*")
        changed = 'gate has changed since you saw it: try 2 asks "Pay 2000 EUR?"'
        page.get_by_role("dialog").get_by_role("button", name="Approve", exact=True).click()
        expect(page.locator("#notice")).to_contain_text(changed)

        os.write(keyboard, b"y\n")
        assert changed in asking.communicate(timeout=100)[1]
        os.close(keyboard), os.close(terminal)
        assert changed in cli("approve", run, "--seen", seen, exits=2)
        assert "cleared or marked since you saw it" in cli("cancel", run, "--seen", seen, exits=2)
        assert "another run" in cli("suspend", run, "--seen", "earlier:1", exits=2)

        page.get_by_role("button", name="Approve", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("Pay 2000 EUR?")
        page.get_by_role("dialog").get_by_role("button", name="Approve", exact=True).click()
        assert kube.finished(run)["phase"] == "Succeeded"
