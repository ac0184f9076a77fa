"""What the chart renders, and which values it refuses."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from dagwright.resources.settings import Settings
from tests.support.machine import run
from tests.support.release import CHART

# Helm comes with the cluster's tools.
pytestmark = pytest.mark.cluster
ON_POSTGRES = {"database": {"existingSecret": "postgres"}}


def helm_template(namespace="dagwright", *options, check=True, **values):
    command = ("helm", "template", "dagwright", CHART, "--namespace", namespace, "--values=-", *options)
    return run(*command, stdin=json.dumps(values), check=check)


def render(**values):
    objects = filter(None, yaml.safe_load_all(helm_template(crds={"install": False}, **values).stdout))
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def settings(rendered):
    return Settings.model_validate_json(rendered["ConfigMap", "dagwright-settings"]["data"]["settings.json"])


def test_it_gives_the_same_bytes_every_time():
    assert helm_template().stdout == helm_template().stdout


@pytest.mark.parametrize(
    ("namespace", "options", "values", "complaint"),
    [
        ("default", [], {}, "cannot run tasks in its own namespace (default)"),
        ("dagwright", [], {"replicas": 2}, "Several replicas cannot share SQLite"),
        ("dagwright", [], {"namespaces": []}, "no namespace to watch"),
        ("dagwright", [], {"history": {"port": 8080}}, "Tasks use the ports 8080 and 8081"),
        ("dagwright", [], ON_POSTGRES | {"replicas": 2, "artifacts": {"useVolume": True}}, "cannot share a volume"),
        ("dagwright", [], {"artifacts": {"url": "bucket"}}, "artifacts"),
        ("dagwright", [], {"server": {"enabled": True, "ingress": {"enabled": True}}}, "need `server.url`"),
        ("dagwright", [], {"replicaCount": 2}, "replicaCount"),
        ("dagwright", ["--kube-version=1.32.0"], {}, ">=1.33"),
    ],
)
def test_it_refuses_what_cannot_work(namespace, options, values, complaint):
    done = helm_template(namespace, *options, check=False, **values)
    assert done.returncode != 0
    assert complaint in done.stderr


@pytest.fixture
def chart_under_helm_3_17(tmp_path):
    """The chart, told that Helm is 3.17. That Helm's own build crashes under the emulator that Arm needs."""
    checks = shutil.copytree(CHART, tmp_path / "chart") / "templates/checks.yaml"
    checks.write_text(checks.read_text().replace(".Capabilities.HelmVersion.Version", '"v3.17.3"'))
    return tmp_path / "chart"


@pytest.mark.parametrize("assumed", ["1.32.0", "1.20.0"])
def test_the_version_that_helm_assumes_without_a_cluster_is_not_refused(chart_under_helm_3_17, assumed):
    options = ("--namespace=dagwright", "--set=crds.install=false", f"--kube-version={assumed}")
    assert "kind: Deployment" in run("helm", "template", "dagwright", chart_under_helm_3_17, *options).stdout


class OldCluster(BaseHTTPRequestHandler):
    """Answers discovery as the very version of Kubernetes that Helm 3.17 assumes without one."""

    def do_GET(self):
        apps = {"groupVersion": "apps/v1", "version": "v1"}
        answer = {
            "/api/v1/namespaces/dagwright/secrets": {"apiVersion": "v1", "kind": "SecretList"},
            "/version": {"major": "1", "minor": "32", "gitVersion": "v1.32.0"},
            "/apis": {"groups": [{"name": "apps", "versions": [apps], "preferredVersion": apps}]},
            "/apis/apps/v1": {**apps, "resources": [{"name": "deployments", "kind": "Deployment", "verbs": ["get"]}]},
        }.get(self.path.partition("?")[0], {})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def test_nothing_is_installed_on_an_old_cluster(chart_under_helm_3_17, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    monkeypatch.setenv("KUBECACHEDIR", str(tmp_path))
    with ThreadingHTTPServer(("127.0.0.1", 0), OldCluster) as server:
        threading.Thread(target=server.serve_forever).start()
        where = ("--namespace", "dagwright", "--kube-apiserver", f"http://127.0.0.1:{server.server_port}")
        done = run("helm", "install", "dagwright", chart_under_helm_3_17, *where, check=False)
        server.shutdown()
    assert "needs Kubernetes >=1.33, and this is v1.32.0" in done.stderr


def test_the_operator_gets_its_settings():
    own = {"spec": {"containers": [{"name": "proxy"}, {"name": "main", "workingDir": "/a"}]}}
    image = {"repository": "registry.example/dagwright", "tag": 20260301, "pullPolicy": "Always", "pullSecrets": ["s"]}
    given = settings(render(image=image, pods={"template": own}, persistence={"size": "1.5Gi"}, limits={"pods": 7}))
    assert given.pods.image == "registry.example/dagwright:20260301"
    assert given.pods.template["spec"] == {
        "containers": [{"name": "main", "workingDir": "/a", "imagePullPolicy": "Always"}, {"name": "proxy"}],
        "imagePullSecrets": [{"name": "s"}],
    }
    assert (given.limits.all_logs_bytes, given.limits.pods) == (768 * 2**20, 7)


def test_notifications_are_sent_from_the_operators_image_whichever_tasks_use():
    image = {"repository": "registry.example/dagwright", "tag": "1"}
    given = settings(render(image=image, pods={"image": "team/etl:7"})).pods
    assert (given.image, given.sender_image) == ("team/etl:7", "registry.example/dagwright:1")
    assert settings(render(pods={"senderImage": "team/sender:1"})).pods.sender_image == "team/sender:1"


def test_the_operator_soon_leaves_a_failed_node_unless_that_would_erase_its_database():
    def tolerations(**values):
        given = render(**values)["Deployment", "dagwright"]["spec"]["template"]["spec"]["tolerations"]
        return [(each["key"].removeprefix("node.kubernetes.io/"), each.get("tolerationSeconds")) for each in given]

    own = [{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]
    assert tolerations(tolerations=own) == [("unreachable", None), ("unreachable", 20), ("not-ready", 20)]
    assert tolerations(persistence={"enabled": False}) == []


def test_a_cluster_wide_release_with_every_option():
    rendered = render(
        clusterWide=True,
        replicas=2,
        database={"existingSecret": "postgres"},
        encryptionKey={"existingSecret": "key"},
        tls={"existingSecret": "tls"},
        networkPolicy={"enabled": True},
        serviceMonitor={"enabled": True},
        podSecurityContext={"runAsUser": None, "runAsGroup": None, "fsGroup": None},
    )
    kinds = {kind for kind, _ in rendered}
    assert kinds >= {"PodDisruptionBudget", "NetworkPolicy", "ServiceMonitor"}
    assert "PersistentVolumeClaim" not in kinds
    assert ("ClusterRoleBinding", "dagwright-operator") in rendered
    assert [rule["verbs"] for rule in rendered["Role", "dagwright"]["rules"] if "secrets" in rule["resources"]] == [
        ["get"]
    ]
    pod = rendered["Deployment", "dagwright"]["spec"]["template"]["spec"]
    assert "--cluster-wide" in pod["containers"][0]["args"]
    assert {"name": "DAGWRIGHT_EXISTING_KEY", "value": "true"} in pod["containers"][0]["env"]
    assert not pod["securityContext"].keys() & {"runAsUser", "runAsGroup", "fsGroup"}
    assert "--tls=required" in pod["containers"][0]["args"]


@pytest.mark.parametrize(("accounts", "names"), [(None, [None]), (["spark"], [["spark"]]), ([], [])])
def test_the_operator_gets_tokens_only_of_the_accounts_that_tasks_may_name(accounts, names):
    rules = render(pods={} if accounts is None else {"serviceAccounts": accounts})["Role", "dagwright-operator"][
        "rules"
    ]
    assert [rule.get("resourceNames") for rule in rules if "serviceaccounts/token" in rule["resources"]] == names


def test_it_binds_only_accounts_and_the_subjects_that_it_is_given():
    finance = {"kind": "Group", "name": "finance"}
    bindings = render(history={"proxySubjects": [finance]}).values()
    subjects = [subject for each in bindings for subject in each.get("subjects", ())]
    assert [subject for subject in subjects if subject["kind"] != "ServiceAccount"] == [finance]


def test_an_upgrade_may_reuse_the_values_of_a_chart_that_lacked_some():
    """`--reuse-values` also replaces the new chart's defaults. A null removes one in the same way."""
    monitor = {"enabled": True}
    older = render(history=None, tls={"mode": None}, serviceMonitor=monitor | {"tokenSecret": None})
    assert older == render(serviceMonitor=monitor)


def test_the_service_monitor_names_either_a_secret_or_a_file_and_trusts_the_certificate_in_use():
    def endpoint(**values):
        return render(**values)["ServiceMonitor", "dagwright"]["spec"]["endpoints"][0]

    default = endpoint(serviceMonitor={"enabled": True})
    assert default["bearerTokenFile"].endswith("/serviceaccount/token") and "authorization" not in default
    own = endpoint(serviceMonitor={"enabled": True, "tokenSecret": "scraper"}, tls={"existingSecret": "tls"})
    assert own["authorization"] == {"credentials": {"name": "scraper", "key": "token"}} and "bearerTokenFile" not in own
    assert [each["tlsConfig"]["ca"]["secret"]["name"] for each in (default, own)] == ["dagwright-authority", "tls"]


def test_the_history_port_changes_in_the_pod_and_its_policy():
    rendered = str(render(history={"port": 10260}, networkPolicy={"enabled": True}))
    assert all(each in rendered for each in ("--history-port=10260", "'containerPort': 10260", "'port': 10260"))


def test_the_server_is_reached_at_the_host_and_path_of_its_url(kube):
    routes = {
        "ingress": {"enabled": True, "tlsSecret": "tls"},
        "httpRoute": {"enabled": True, "parentRefs": [{"name": "web"}]},
    }
    rendered = render(server={"enabled": True, "url": "https://example.com:8443/dags/", **routes})
    ingress, route = (rendered[kind, "dagwright-server"] for kind in ("Ingress", "HTTPRoute"))
    [rule] = kube.create(ingress | {"metadata": {"name": "web"}})["spec"]["rules"]
    assert (rule["host"], rule["http"]["paths"][0]["path"]) == ("example.com", "/dags")
    assert (route["spec"]["hostnames"], route["spec"]["rules"][0]["matches"][0]["path"]["value"]) == (
        ["example.com"],
        "/dags",
    )
    assert settings(rendered).server_url == "https://example.com:8443/dags"
    [container] = rendered["Deployment", "dagwright-server"]["spec"]["template"]["spec"]["containers"]
    assert "--proxies=1" in container["args"]


def test_on_postgresql_artifacts_go_to_an_object_store_or_to_a_volume_that_is_asked_for():
    def operator_of(rendered):
        return rendered["Deployment", "dagwright"]["spec"]

    store = {"url": "s3://bucket/prefix", "options": {"region": "eu-west-1"}}
    in_bucket = render(**ON_POSTGRES, replicas=2, artifacts=store | {"existingSecret": "s3"})
    assert settings(in_bucket).artifacts.model_dump(exclude_defaults=True) == store
    assert operator_of(in_bucket)["template"]["spec"]["containers"][0]["envFrom"] == [{"secretRef": {"name": "s3"}}]
    assert ("PersistentVolumeClaim", "dagwright") not in in_bucket

    on_volume = render(**ON_POSTGRES, artifacts={"useVolume": True}, persistence={"size": "10G"})
    assert ("PersistentVolumeClaim", "dagwright") in on_volume
    assert (operator_of(on_volume)["strategy"]["type"], settings(on_volume).limits.all_artifact_bytes) == (
        "Recreate",
        9e9,
    )
