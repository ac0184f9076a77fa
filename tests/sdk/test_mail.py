"""Airflow's ways of sending mail reach a real SMTP server."""

import json

import pytest

from dagwright.airflow.mail import send_email
from dagwright.sdk.exceptions import TaskFailure
from tests.runtime.runs import Result
from tests.sdk.test_airflow_files import dagwright, secret_file
from tests.support.receivers import SmtpReceiver

AIRFLOW = "from airflow import DAG; from airflow.operators.empty import EmptyOperator as Task"
MAIL = {"connection": "smtp_default"}
BOTH = ["taskFailed", "taskRetry"]


def test_email_becomes_notify_for_the_tasks_that_have_it(specs):
    found = specs(
        """
        with DAG("all", default_args={"email": "b@x.org; Ann <a@x.org>", "retries": 1}):
            Task(task_id="a"), Task(task_id="b", retries=0)
        with DAG("some", default_args={"email": ["a@x.org"], "email_on_retry": False, "retries": 1}):
            Task(task_id="a"), Task(task_id="b"), Task(task_id="c"), Task(task_id="quiet", email_on_failure=False)
            Task(task_id="own", email="b@x.org", email_on_failure=False, email_on_retry=True)
        with DAG("none", default_args={"email": [""]}):
            Task(task_id="a"), Task(task_id="b", email="a@x.org", email_on_failure=False)
        """,
        imports=AIRFLOW,
    )
    assert found["all"]["notify"] == [MAIL | {"events": BOTH, "to": ["a@x.org", "b@x.org"]}]
    assert found["some"]["notify"] == [
        MAIL | {"events": ["taskFailed"], "to": ["a@x.org"], "exceptTasks": ["own", "quiet"]},
        MAIL | {"events": ["taskRetry"], "to": ["b@x.org"], "tasks": ["own"]},
    ]
    assert "notify" not in found["none"]


def test_an_email_that_is_no_address_is_refused(errors):
    [error] = errors('\nwith DAG("d"): EmptyOperator(task_id="t", email="{{ params.who }}")')
    assert "the email of t must be mail addresses" in error


def test_a_send_email_of_ones_own_gets_no_connection(tasks):
    found = tasks('\ndef send_email(): ...\nwith DAG("d"): task(lambda: send_email(), task_id="t")()')
    assert "connections" not in found["t"]


def test_alerts_the_operator_and_the_function_send_mail(tmp_path, write):
    (tmp_path / "body.html").write_text("<b>Größe {{ ds }}</b>")
    (tmp_path / "März.csv").write_text("a,b")
    file = write(
        f"""
        from airflow.decorators import task
        from airflow.operators.email_operator import EmailOperator
        from airflow.utils.email import send_email
        with DAG("mail", schedule=None):
            EmailOperator(
                task_id="report", to="Jörg <a@x.org>;b@x.org", cc=["c@x.org"], bcc="d@x.org", html_content="body.html",
                subject="Für {{{{ ds }}}}\\nBcc: e@x.org", files=["{tmp_path}/März.csv"], custom_headers={{"X-Run": 1}},
            )
            @task(email="ops@x.org", retries=1, retry_delay=0)
            def broken(ti):
                if ti.try_number == 1:
                    send_email(["f@x.org", "unknown@x.org"], "Own", "<p>text</p>")
                raise KeyError("iban")
            @task
            def quiet():
                raise KeyError("quiet")
            broken(), quiet()
        """,
        imports=AIRFLOW,
    )
    with SmtpReceiver() as smtp:
        uri = f"smtp://127.0.0.1:{smtp.port}?from_email=af%40x.org&disable_tls=true&disable_ssl=true"
        secret = secret_file(tmp_path, "smtp-default", uri)
        ended = dagwright(tmp_path, "run", file, secret, "--notify", "-o", "json", "--logical-date", "2025-03-01")
    result = Result(json.loads(ended.stdout)["tasks"], ended.stderr, ended.stdout)
    assert result.value("report") is None
    assert "The server refused unknown@x.org with 550" in result.lines("broken")
    assert dict(zip((mail["Subject"] for mail in smtp.mails), smtp.recipients, strict=True)) == {
        "Für 2025-03-01 Bcc: e@x.org": ["a@x.org", "b@x.org", "c@x.org", "d@x.org"],
        "Own": ["f@x.org"],
        "Task broken of Dag default/mail has failed, and will be tried again": ["ops@x.org"],
        "Task broken of Dag default/mail has failed": ["ops@x.org"],
    }
    [report] = [mail for mail in smtp.mails if mail["X-Run"] == "1"]
    body, attached = report.iter_parts()
    assert (report["From"], report["To"], report["Bcc"]) == ("af@x.org", "Jörg <a@x.org>, b@x.org", None)
    assert (body.get_content_type(), body.get_content()) == ("text/html", "<b>Größe 2025-03-01</b>")
    assert (attached.get_filename(), attached.get_content()) == ("März.csv", b"a,b")


@pytest.mark.parametrize(
    ("uri", "words"),
    [("smtp://me:word@?from_email=a@x.org", "has no host"), ("mailto://127.0.0.1:1", "has no sender")],
)
def test_a_connection_that_lacks_something_is_named(monkeypatch, uri, words):
    monkeypatch.setenv("DAG_CONN_SMTP_DEFAULT_URI", uri)
    with pytest.raises(TaskFailure, match=words):
        send_email("a@x.org", "subject", "text")
