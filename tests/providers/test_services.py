"""The real provider packages against real servers."""

import base64
import json

import pytest

from dagwright.runtime.values import decode
from tests.providers.commands import DAGS, OFFLINE, compiled, run
from tests.runtime.runs import secret
from tests.support.machine import OWN_CLUSTER

WORD = "it's $(id); *"


@pytest.fixture(scope="module")
def result(servers, tmp_path_factory):
    return run(tmp_path_factory.mktemp("run"), DAGS / "services.py", servers.secrets)


def test_operators_sensors_transfers_and_notifiers_reach_their_servers(result, servers):
    login = "Basic " + base64.b64encode(b"me:opensesame").decode()
    assert result.value("http") == {"ok": True, "path": "/jobs/True", "authorization": login}
    assert servers.web.bodies("/jobs/True") == [{"dag": "services"}]
    assert result.value("http_deferred") == "/later"
    assert "Waiting for HttpTrigger" in result.lines("http_deferred")

    [posted] = servers.web.bodies("/slack/chat.postMessage")
    assert (posted["channel"], posted["text"]) == ("#a", "http is done")
    assert [body["text"] for body in servers.web.bodies("/webhook")] == ["From slack"]
    assert result["never"]["state"] == "failed"
    [mail] = servers.mail.mails
    assert "services" in mail["Subject"] and "never" in mail["Subject"]
    assert "Still not ready" in mail.get_body().get_content()

    assert base64.b64decode(result.value("ssh")).decode() == (servers.remote / "word").read_text() == "services"
    assert result.ending("hostile") == ("failed", "UnsafeValue")
    assert (result.value("present"), result.value("copy")) == (None, None)
    assert result["arrived"]["state"] == "success", result.lines("arrived")
    assert (servers.remote / "copied").read_text() == WORD
    assert result.value("read") == [WORD, ["LAKE"]]
    assert "The key is ***" in result.log and servers.password not in result.log


@pytest.mark.parametrize("options", [(), ("--image", "own")], ids=["hooks", "operators too"])
def test_the_real_classes_of_databases_replace_dagwrights(packages, tmp_path, postgres_url, mariadb_url, options):
    secrets = [secret("pg", uri=postgres_url), secret("my", uri=f"{mariadb_url}?client=mysql-connector-python")]
    result = run(tmp_path, DAGS / "databases.py", secrets, *options)
    assert result.value("postgres") == ["airflow.providers.postgres.hooks.postgres", ["1", "2"]]
    assert (result.value("move"), result.value("mysql"), result.value("check")) == (None, [10, 20], None)
    assert (decode(result.value("query"))[0][0], result["columns"]["state"]) == (2, "success")
    assert result.value("classes").startswith("airflow.providers." if options else "dagwright.")


PODS = """
from airflow import DAG
from airflow.providers.amazon.aws.operators.s3 import S3CreateBucketOperator, S3CreateObjectOperator
from airflow.providers.amazon.aws.transfers.s3_to_sftp import S3ToSFTPOperator
from airflow.providers.http.operators.http import HttpOperator

with DAG("pods", schedule=None):
    # There is no aws_default, so this one uses the pod's own credentials.
    bucket = S3CreateBucketOperator(task_id="bucket", bucket_name="pods")
    ask = HttpOperator(task_id="ask", http_conn_id="api", endpoint="pod", deferrable=True)
    put = S3CreateObjectOperator(task_id="put", aws_conn_id="lake", s3_key="s3://pods/key", data=ask.output)
    copy = S3ToSFTPOperator(task_id="copy", s3_bucket="pods", s3_key="key", sftp_conn_id="drop", sftp_path="/pod")
    bucket >> put >> copy
"""


def test_providers_run_in_pods(stopped_operator, servers, packages, tmp_path):
    if not OWN_CLUSTER:
        pytest.skip("needs the project's own cluster, whose pods can mount this machine's packages")
    stopped_operator.settings["pods"]["allowHostAccess"] = True
    operator = stopped_operator.start()
    (tmp_path / "pods.py").write_text(PODS)
    dag = compiled(tmp_path / "pods.py", "--airflow", "2")
    identity = {"AWS_ENDPOINT_URL": servers.s3, "AWS_ACCESS_KEY_ID": "pod", "AWS_SECRET_ACCESS_KEY": "pod"}
    main = {"name": "main", "volumeMounts": [{"name": "packages", "mountPath": "/site-packages", "readOnly": True}]}
    pod = {"containers": [main], "volumes": [{"name": "packages", "hostPath": {"path": str(packages)}}]}
    defaults = dag["spec"].setdefault("defaults", {})
    defaults |= {"env": OFFLINE | identity | {"PYTHONPATH": "/site-packages"}, "podTemplate": {"spec": pod}}
    operator.kube.apply(*servers.secrets, dag)
    status = operator.kube.finished(operator.kube.trigger("pods"))
    assert status["phase"] == "Succeeded", status
    assert json.loads((servers.remote / "pod").read_text())["path"] == "/pod"
