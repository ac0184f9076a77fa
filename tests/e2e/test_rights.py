"""What the chart's roles allow, and who can get past an approval."""

import pytest

from tests.support.kube import ApiError, Kube
from tests.support.machine import eventually, unique
from tests.support.server import can

GATED = [{"name": "gate", "wait": {"approval": {}}}, {"name": "pay", "dependsOn": ["gate"], "empty": True}]


def holder_of(tenant: Kube, role: str) -> tuple[str, Kube]:
    name = unique("user")
    tenant.apply(
        {
            "kind": "RoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "User", "name": name}],
        }
    )
    user = tenant.as_user(name)
    eventually(lambda: can(user, "get", "dags"), f"{role} to take effect")
    return name, user


def act(user: Kube, run: str, **action):
    actions = user.get("DagRun", run)["spec"].get("actions", [])
    user.patch("DagRun", run, {"spec": {"actions": [*actions, {"id": unique("action"), **action}]}})


def test_each_role_has_its_rights_and_no_more(installed, tenant):
    rights = {
        "read": ("list", "dagruns"),
        "history": ("create", "serviceaccounts/token", "dagwright-viewer"),
        "other tokens": ("create", "serviceaccounts/token", "default"),
        "other accounts": ("impersonate", "serviceaccounts", "default"),
        "trigger": ("create", "dagruns"),
        "read updates": ("list", "assetupdates"),
        "update assets": ("create", "assetupdates"),
        "debug": ("debug", "dagruns"),
        "debug tokens": ("create", "serviceaccounts/token", "dagwright-debugger"),
        "approve": ("approve", "dagruns"),
        "write Dags": ("patch", "dags"),
        "create Dags": ("create", "dags"),
        "create pods": ("create", "pods"),
        "write status": ("patch", "dagruns/status"),
    }
    expected = {
        "view": {"read", "read updates", "history"},
        f"{installed.name}-viewer": {"read", "read updates", "history"},
        f"{installed.name}-trigger": {"read", "read updates", "history", "trigger", "update assets"},
        f"{installed.name}-approver": {"read", "read updates", "history", "approve"},
        "edit": set(rights) - {"write status"},
        "admin": set(rights) - {"write status"},
    }
    users = {role: holder_of(tenant, role)[1] for role in expected}
    assert {
        role: {name for name, right in rights.items() if can(user, *right)} for role, user in users.items()
    } == expected


def test_the_operator_reads_no_secret_but_its_key(installed, tenant):
    account = f"system:serviceaccount:{installed.name}:{installed.name}"
    at_home, in_tenant = installed.kube.as_user(account), tenant.as_user(account)
    assert at_home.get("Secret", f"{installed.name}-key")["data"]["key"]
    assert can(in_tenant, "create", "pods") and can(in_tenant, "create", "serviceaccounts/token", "default")
    assert not can(at_home, "create", "serviceaccounts/token", installed.name)
    for where in (at_home, in_tenant):
        assert not any(can(where, verb, "secrets", "warehouse") for verb in ("get", "list", "watch"))
    assert not can(at_home, "create", "pods")
    assert not any(can(in_tenant, verb, "jobs.batch") for verb in ("create", "get", "delete"))
    assert not can(in_tenant.within("default"), "list", "dags")


def test_only_a_viewers_account_may_use_the_service_proxy_and_only_to_read(tenant):
    _, viewer = holder_of(tenant, "view")
    where = viewer.get("ConfigMap", "dagwright")["data"]
    proxy = "/api/v1/namespaces/{namespace}/services/{scheme}:{service}:{port}/proxy".format(**where)
    account = tenant.as_user(f"system:serviceaccount:{tenant.namespace}:dagwright-viewer")
    assert where["scheme"] == "https" and account.request("GET", f"{proxy}/healthz").ok
    for user, method in ((account, "POST"), (tenant.as_user("anyone"), "GET")):
        with pytest.raises(ApiError, match=r"^403"):
            user.request(method, f"{proxy}/healthz")


def test_a_viewer_gets_only_short_tokens_that_serve_only_for_history(tenant):
    _, viewer = holder_of(tenant, "view")
    good = {"audiences": ["dagwright-history"], "expirationSeconds": 600}
    assert viewer.token("dagwright-viewer", **good)
    for spec in ({}, good | {"expirationSeconds": 601}, good | {"audiences": []}, good | {"audiences": ["vault"]}):
        with pytest.raises(ApiError, match="must be for the audience dagwright-history, and last 600 seconds"):
            viewer.token("dagwright-viewer", **spec)


def test_the_trigger_role_cannot_bring_its_own_code(installed, tenant):
    _, user = holder_of(tenant, f"{installed.name}-trigger")
    tasks = [{"name": "mine", "script": "id"}]
    with pytest.raises(ApiError, match="unknown field"):
        user.trigger("any", tasks=tasks)
    with pytest.raises(ApiError, match=r"^403"):
        user.dag("mine", *tasks)

    value = '"; exit 1; $(exit 1) `exit 1`'
    script = '[ "{{ params.text }}" = "$DAG_PARAM_TEXT" ]'
    tenant.dag("echo", {"name": "echo", "script": script}, params={"text": {}})
    assert tenant.finished(user.trigger("echo", params={"text": value}))["phase"] == "Succeeded"


def test_only_an_approver_gets_past_an_approval_and_in_their_own_name(installed, tenant):
    triggerer_name, triggerer = holder_of(tenant, f"{installed.name}-trigger")
    approver_name, approver = holder_of(tenant, f"{installed.name}-approver")
    tenant.dag("gated", *GATED)
    run = triggerer.trigger("gated")
    tenant.wait_for("DagRun", run, lambda found: found["status"].get("counts", {}).get("waiting"))

    for user, action, complaint in [
        (triggerer, {"type": "approve"}, "your own user name"),
        (triggerer, {"type": "approve", "by": approver_name}, "your own user name"),
        (triggerer, {"type": "approve", "by": triggerer_name}, "need the verb `approve`"),
        (triggerer, {"type": "markSuccess", "tasks": ["gate"], "by": triggerer_name}, "need the verb `approve`"),
        (approver, {"type": "reject", "by": triggerer_name}, "your own user name"),
    ]:
        with pytest.raises(ApiError, match=complaint):
            act(user, run, **action)
    with pytest.raises(ApiError, match="your own user name"):
        triggerer.trigger("gated", actions=[{"id": "early", "type": "approve", "by": approver_name}])

    # Admission cannot know that this task is an approval. The operator does.
    act(triggerer, run, type="markSuccess", tasks=["gate"])
    status = tenant.wait_for("DagRun", run, lambda found: found["status"].get("actions"))["status"]
    assert (status["actions"][0]["result"], status["phase"]) == ("Refused", "Running")

    act(approver, run, type="approve", by=approver_name)
    assert tenant.finished(run)["phase"] == "Succeeded"

    triggerer.patch("DagRun", run, {"metadata": {"labels": {"other-changes": "are-allowed"}}})
    refused, approved = tenant.get("DagRun", run)["spec"]["actions"]
    with pytest.raises(ApiError, match="cannot be changed"):
        triggerer.patch("DagRun", run, {"spec": {"actions": [refused, approved | {"note": "changed"}]}})
