"""The chart's alert rules in a real Prometheus, which scrapes the real operator as the ServiceMonitor says."""

import base64
import re
import subprocess
from contextlib import contextmanager, suppress

import requests
import yaml

from tests.support.machine import HOST_IP, eventually, free_port, program


@contextmanager
def prometheus(folder, config):
    """Gives a function that asks its HTTP API."""
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
    address = f"{HOST_IP}:{free_port()}"
    options = "--config.file=prometheus.yaml", "--storage.tsdb.path=data", f"--web.listen-address={address}"

    def ask(path, **params):
        with suppress(requests.RequestException):
            return requests.get(f"http://{address}/api/v1/{path}", params, timeout=30).json()["data"]

    with subprocess.Popen([program("prometheus"), *options], cwd=folder) as process:
        try:
            eventually(lambda: ask("rules"), "Prometheus to start")
            yield ask
        finally:
            process.kill()


def scrape_config(installed, monitor, address, folder):
    """What the Prometheus operator makes of a ServiceMonitor, for an account that has the chart's role."""
    [endpoint], own = monitor["spec"]["endpoints"], installed.kube

    def read(reference):
        secret = own.wait_for("Secret", reference["name"], lambda found: reference["key"] in found.get("data", {}))
        return base64.b64decode(secret["data"][reference["key"]]).decode()

    (folder / "ca.crt").write_text(read(endpoint["tlsConfig"]["ca"]["secret"]))
    binding = {
        "kind": "ClusterRoleBinding",
        "metadata": {"name": f"{installed.name}-metrics", "labels": monitor["metadata"]["labels"]},
        "roleRef": {
            "apiGroup": "rbac.authorization.k8s.io",
            "kind": "ClusterRole",
            "name": f"{installed.name}-metrics",
        },
        "subjects": [{"kind": "ServiceAccount", "name": "scraper", "namespace": own.namespace}],
    }
    token = {
        "kind": "Secret",
        "type": "kubernetes.io/service-account-token",
        "metadata": {"name": "scraper", "annotations": {"kubernetes.io/service-account.name": "scraper"}},
    }
    own.apply({"kind": "ServiceAccount", "metadata": {"name": "scraper"}}, token, binding)
    return {
        "job_name": installed.name,
        "scheme": endpoint["scheme"],
        "metrics_path": endpoint["path"],
        "honor_labels": endpoint["honorLabels"],
        "authorization": {"credentials": read(endpoint["authorization"]["credentials"])},
        "tls_config": {"ca_file": "ca.crt", "server_name": endpoint["tlsConfig"]["serverName"]},
        "static_configs": [{"targets": [address]}],
    }


def test_the_rules_fire_for_bad_runs_and_a_stalled_dag_and_strangers_see_no_names(installed, tenant, tmp_path):
    enabled = {"enabled": True}
    rendered = installed.helm("template", alerts=enabled, serviceMonitor=enabled | {"tokenSecret": "scraper"}).stdout
    by_kind = {each["kind"]: each for each in yaml.safe_load_all(rendered) if each}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(by_kind["PrometheusRule"]["spec"]))
    address = f"{installed.pods()[0]['status']['podIP']}:8080"
    config = {
        "global": {"scrape_interval": "3s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [scrape_config(installed, by_kind["ServiceMonitor"], address, tmp_path)],
    }
    each = {"name": "each", "expand": {"n": [1]}, "empty": True}
    tenant.dag("failing", each, {"name": "a", "trigger": {"dag": "absent"}})
    tenant.dag("slow", {"name": "a", "wait": {"approval": {}}}, deadline="1s")
    tenant.dag("typo", {"name": "a", "empty": True}, schedule={"cron": ["@daily", "61 * * * *"]})
    tenant.dag(
        "files", {"name": "a", "image": "busybox:1.36", "outputs": ["day"], "script": 'date > "$DAG_OUTPUTS/day"'}
    )
    tenant.trigger("files")
    tenant.trigger("slow")
    tenant.finished(tenant.trigger("failing"))

    with prometheus(tmp_path, config) as ask:

        def firing():
            own = [each for each in ask("alerts")["alerts"] if each["labels"].get("namespace") == tenant.namespace]
            return sorted(each["annotations"]["summary"] for each in own if each["state"] == "firing")

        expected = [
            "A run of Dag slow is past its deadline.",
            "Dag typo is stalled as InvalidSpec.",
            "The last run of Dag failing failed.",
        ]
        eventually(lambda: firing() == expected, lambda: (firing(), ask("targets")))
        eventually(lambda: all(rule["health"] != "unknown" for rule in ask("rules")["groups"][0]["rules"]))
        [group] = ask("rules")["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}
        # A rule that names a series wrongly is healthy too, and never fires.
        for name in set(re.findall(r"dagwright_\w+", " ".join(rule["query"] for rule in group["rules"]))):
            eventually(lambda name=name: ask("query", query=f'{name}{{job="{installed.name}"}}')["result"], name)
        assert ask("query", query=group["rules"][0]["query"])["result"] == []

    totals = requests.get(f"http://{address}/metrics", timeout=30).text
    assert "dagwright_runs_finished_total{" in totals and tenant.namespace not in totals
    stranger = {"Authorization": f"Bearer {tenant.token('default')}"}
    assert requests.get(f"http://{address}/metrics", headers=stranger, timeout=30).status_code == 403
