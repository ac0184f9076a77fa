"""The commands of docs/production.md, by `kubectl exec` in the chart's pod and under its rights."""

import gzip
import subprocess

import pytest

from tests.operations.steps import GATE, approve, wait_for_count
from tests.support.machine import eventually, program


@pytest.mark.timeout(600)
def test_a_run_goes_on_across_a_backup_a_rotation_a_restore_and_a_move_to_postgresql(release, postgres_url):
    def db(*args, stdin=b""):
        kubectl = [program("kubectl"), f"--kubeconfig={release.kube.kubeconfig}", f"--namespace={release.name}"]
        words = [*kubectl, "exec", "-i", f"deploy/{release.name}", "--", "dagwright", "db", *args]
        done = subprocess.run(words, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    release.install()
    tenant = release.watched[0]
    check = {"name": "check", "dependsOn": ["gate"], "empty": True, "when": "{{ ti.xcom_pull('value') == 'kept' }}"}
    tenant.dag(
        "across", {"name": "value", "script": 'echo kept >"$DAG_RETURN"'}, GATE | {"dependsOn": ["value"]}, check
    )
    wait_for_count(tenant, run := tenant.trigger("across"), "waiting")

    backup = db("backup")
    assert run.encode() in gzip.decompress(backup)
    db("rotate-key")
    db("restore", "--replace", stdin=backup)  # Under the earlier key, which the Secret has kept.
    eventually(lambda: release.pods()[0]["status"]["containerStatuses"][0]["restartCount"])
    eventually(lambda: "Leading" in release.log)

    db("move", "--to=-", stdin=postgres_url.encode())
    eventually(lambda: "was moved" in release.log)
    approve(tenant, run)
    release.kube.apply({"kind": "Secret", "metadata": {"name": "postgres"}, "stringData": {"uri": postgres_url}})
    release.install(database={"existingSecret": "postgres"})
    assert tenant.finished(run)["counts"] == {"success": 3}
