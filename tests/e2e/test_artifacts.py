"""Files between real pods: through the chart's operator and its volume, and through a real S3 server."""

import json
import tarfile

import pytest
import requests

from dagwright import Client
from tests.support.cli import Cli, cli_of
from tests.support.kube import condition
from tests.support.machine import OWN_CLUSTER, ROOT, eventually
from tests.support.release import make_volume
from tests.support.server import token_with_role

BUSYBOX = {"image": "busybox:1.36"}
MAKE = BUSYBOX | {
    "name": "make",
    "outputs": ["tree"],
    "script": """
        umask 077 && mkdir -p "$DAG_OUTPUTS/tree/bin" && cd "$DAG_OUTPUTS/tree"
        head -c 3000000 /dev/urandom > data && sha256sum data > sum
        printf '#!/bin/sh\\necho it runs\\n' > bin/tool && chmod 750 bin/tool && ln -s bin/tool link
    """,
}
CHECK = 'cd "$DAG_INPUTS/tree" && sha256sum -c sum && echo $(./link) $(stat -c %a bin/tool data) > "$DAG_RETURN"'
needs_own_cluster = pytest.mark.skipif(not OWN_CLUSTER, reason="needs the project's own cluster")


def check(after):
    inputs = {"tree": f"{{{{ ti.xcom_pull('{after}', key='tree') }}}}"}
    return BUSYBOX | {"name": "check", "dependsOn": [after], "inputs": inputs, "script": CHECK}


def reasons(status):
    return {each["name"]: f"{each['reason']}: {each['message']}" for each in status["tasks"]}


def test_the_example_trains_and_deploys_a_model_and_then_skips_the_preparation(installed, tenant, server_url):
    cli = Cli(tenant)
    tenant.allow("job-runner", "", "configmaps", "create get list watch patch")
    tenant.kubectl("apply", "-f", ROOT / "examples/train-model.yaml")
    first = tenant.trigger("train-model")
    tenant.wait_for("DagRun", first, lambda run: "AwaitingApproval" in json.dumps(run["status"]), 300)
    cli("approve", first)
    assert tenant.finished(first)["results"]["accuracy"] > 0.9
    [best] = cli.json("artifacts", first, "pick")
    assert tenant.get("ConfigMap", "live-model")["data"]["digest"] == best["digest"]

    second = tenant.trigger("train-model", params={"epochs": 1})
    eventually(lambda: "Cached" in cli("get", second), "the cache hit")
    tenant.patch("DagRun", second, {"spec": {"cancel": True}})

    token = token_with_role(tenant, f"{installed.name}-viewer", "viewer")
    with Client(server_url, token) as client:
        [report] = client.artifacts(first, "report")
    path = f"/api/v1/namespaces/{tenant.namespace}/runs/{first}/artifacts/{report.id}"
    assert requests.get(server_url + path, timeout=60).status_code == 401
    answer = requests.get(server_url + path, headers={"Authorization": f"Bearer {token}"}, timeout=60)
    assert (answer.text[:4], answer.headers["Content-Type"]) == ("<h1>", "application/octet-stream")


@needs_own_cluster
def test_a_folder_keeps_its_modes_through_an_image_that_has_no_shell_and_a_rerun_reads_it(tenant, tmp_path):
    copy = {
        "name": "copy",
        "dependsOn": ["make"],
        "image": "localhost/only-cp:1",
        "inputs": {"tree": "{{ ti.xcom_pull('make', key='tree') }}"},
        "outputs": ["tree"],
        "command": ["/cp", "-a", "/dagwright/inputs/tree", "/dagwright/outputs/"],
    }
    forget = BUSYBOX | {"name": "forget", "outputs": ["model"], "script": 'touch "$DAG_OUTPUTS/modle"'}
    tenant.dag("files", MAKE, copy, check("copy"), forget)
    run, cli = tenant.trigger("files"), Cli(tenant)
    assert reasons(tenant.finished(run)) == {
        "forget": "MissingOutput: The task has not written $DAG_OUTPUTS/model. That folder has modle"
    }
    assert "it runs 750 600" in cli("xcoms", run, "check")
    assert len({each["digest"] for each in cli.json("artifacts", run)}) == 1
    cli("artifacts", run, "make", "--download", tmp_path)
    assert (tmp_path / "make/tree/data").stat().st_size == 3_000_000

    tenant.dag("files", MAKE, copy, check("copy"))
    cli("rerun", run, "--from", "check", "--name", "again")
    assert tenant.finished("again")["phase"] == "Succeeded"
    assert cli("get", "again").count("Reused") == 2


@needs_own_cluster
def test_a_workspace_is_shared_by_a_runs_pods_and_goes_with_its_dagrun(tenant):
    make_volume(tenant, tenant.namespace, storageClassName=tenant.namespace)
    write = BUSYBOX | {"name": "write", "script": 'echo shared > "$DAG_WORKSPACE/note"'}
    read = BUSYBOX | {"name": "read", "dependsOn": ["write"], "script": 'grep shared "$DAG_WORKSPACE/note"'}
    tenant.dag("work", write, read, workspace={"size": "1Gi", "storageClassName": tenant.namespace})
    run = tenant.trigger("work")
    assert tenant.finished(run)["phase"] == "Succeeded"
    [claim] = tenant.list("PersistentVolumeClaim")
    tenant.delete("DagRun", run)
    tenant.wait_gone("PersistentVolumeClaim", claim["metadata"]["name"])
    tenant.delete("PersistentVolume", tenant.namespace)


def test_a_dag_follows_its_template(tenant):
    tenant.dag("user", {"name": "a", "uses": "shared"})
    tenant.wait_for("Dag", "user", lambda dag: condition(dag, "Ready").get("reason") == "TemplateNotFound")
    for description in ("first", "second"):
        task = {"empty": True, "description": description}
        tenant.apply({"kind": "TaskTemplate", "metadata": {"name": "shared"}, "spec": {"task": task}})
        tenant.wait_for("Dag", "user", lambda dag: condition(dag, "Ready").get("status") == "True")
    tenant.wait_for("Dag", "user", lambda dag: condition(dag, "TemplateChanged"))


def test_files_pass_through_s3_without_credentials_in_any_pod_and_are_deleted_there(
    stopped_operator, kube, s3, tmp_path
):
    stopped_operator.settings["artifacts"], stopped_operator.env = s3.settings, s3.credentials
    cli = cli_of(stopped_operator.start())
    kube.dag("files", MAKE, check("make"))
    run, pods = kube.trigger("files"), []
    eventually(lambda: pods.extend(kube.list("Pod")) or pods, "a pod")
    assert kube.finished(run)["phase"] == "Succeeded"
    assert s3.password not in json.dumps(pods)
    [stored] = s3.objects()
    assert stored.startswith(f"prefix/{kube.namespace}/artifact-")
    assert requests.get(f"{s3.endpoint}/files/{stored}", timeout=60).status_code == 403

    with (tmp_path / "tree.tar").open("wb") as file:
        file.write(cli.start("artifacts", run, "make", "--download=-").stdout.buffer.read())
    with tarfile.open(tmp_path / "tree.tar") as archive:
        assert sorted(archive.getnames()) == ["bin", "bin/tool", "data", "link", "sum"]

    cli("clear", run, "make")
    eventually(lambda: s3.objects() and stored not in s3.objects(), "the first try's file to be deleted", 180)
