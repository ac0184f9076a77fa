"""The program that sends notifications, against real servers, and the commands that use it on this machine."""

import json
import os
import ssl
import subprocess
import sys

import apprise
import pytest
import trustme
import yaml

from dagwright.core.deliveries import MOST_IN_BATCH
from dagwright.core.notices import Notice
from dagwright.core.outcomes import RETURN_BYTES
from dagwright.engine import sending
from dagwright.sender import addresses, program, services
from tests.runtime.runs import dag, secret
from tests.support.machine import free_port
from tests.support.receivers import HttpReceiver, SmtpReceiver

HOSTILE = "<!channel> <@U1> @everyone a@here @all [pay](https://example.com) <b>x</b> *bold* ann@example.com"
NO_SENDER = "the mail has no valid sender. Set `from` in `uri`, or `from_email` in `extra`"
INVALID = "the recipient is not a valid address"


@pytest.fixture
def http():
    with HttpReceiver() as receiver:
        yield receiver


@pytest.fixture
def smtp():
    with SmtpReceiver() as receiver:
        yield receiver


@pytest.fixture
def send(monkeypatch):
    """Gives the receipt of one letter."""

    def send(uri, text="text", to=(), **keys):
        for key, value in {"uri": uri, **keys}.items():
            monkeypatch.setenv(f"DAG_CONN_MY_HOOK_{key.upper()}", value)
        return program.send("my-hook", letter(text, to))

    monkeypatch.setattr(program.signal, "alarm", lambda _: None)  # pytest-timeout has that signal.
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return send


def letter(text="text", to=()):
    return Notice("failed", "data", "etl", "TaskFailed", "", {}, "2026-03-01T00:00:00Z", "run-1").letter(
        text, "key-1", list(to)
    )


def test_a_plain_address_gets_the_json_with_its_key_and_login(send, http):
    assert send(f"http://ann:p%40ss@{http.address}/hooks/abc?x=a b\n", HOSTILE) == ("", [])
    [post] = http.posts
    assert (post.path, post.body["message"]) == ("/hooks/abc?x=a%20b", HOSTILE)
    assert list(post.body) == ["event", "namespace", "dag", "run", "url", "time", "reason", "message", "tasks"]
    assert (post.headers["Idempotency-Key"], post.headers["Authorization"]) == ("key-1", "Basic YW5uOnBAc3M=")


def test_https_needs_a_certificate_that_is_trusted(send, own_authority, monkeypatch):
    tls, trusted = own_authority
    with HttpReceiver(tls=tls) as https:
        assert send(f"https://{https.address}/") == ("the receiver's TLS certificate is not trusted", [])
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert (send(f"https://{https.address}/"), len(https.posts)) == (("", []), 1)


def test_a_connection_may_be_in_several_keys(send, http):
    host, port = http.address.split(":")
    assert send("", type="http", host=host, port=port, schema="hook") == ("", [])


@pytest.mark.parametrize(
    ("uri", "error"),
    [
        ("http://{http}/s3cret/500", "the receiver answered 500"),
        ("http://{http}/s3cret/302", "the receiver answered 302"),
        ("json://{http}/s3cret/403", "the receiver answered 403"),
        ("json://{http}/s3cret/530", "the receiver answered 530"),
        ("https://{http}/s3cret", "TLS with the receiver failed"),
        ("http://u:s3cret@{closed}/s3cret", "the receiver refused the connection"),
        ("json://u:s3cret@{closed}/s3cret", "the receiver refused the connection"),
        ("mailto://{closed}?from=s3cret@example.com&to=a@example.com", "the receiver refused the connection"),
        ("mailto://{closed}?from=s3cret@example.com", "the mail has no recipient. Set `to`"),
        ("mailto://ann:s3cret@{closed}", "the mail has no recipient. Set `to`"),
        ("mailto://{closed}?from=a@example.com&to=s3cret", "a recipient in the Secret is not a valid address"),
        ("mailto://{closed}?to=s3cret@example.com", NO_SENDER),
        ("http://127.0.0.1:s3cret/", "the message could not be sent. Check the address in the Secret's `uri`"),
        ("nosuch://s3cret", "Apprise cannot use the address in the Secret's `uri`"),
        ("s3cret", "the Secret needs a key `uri` with an address such as https://HOST/PATH"),
    ],
)
def test_an_error_names_the_cause_and_nothing_of_the_address(send, http, capfd, uri, error):
    assert send(uri.format(http=http.address, closed=f"127.0.0.1:{free_port()}")) == (error, [])
    assert "s3cret" not in "".join(capfd.readouterr())


def test_a_mail_server_without_starttls_is_named_as_such(send, smtp):
    error, _ = send(smtp.uri.replace("mailto:", "mailtos:"), to=["ann@example.com"])
    assert error.startswith("the mail server has no STARTTLS")


def test_a_wrong_password_is_named_as_such(send):
    with SmtpReceiver(auth_require_tls=False) as smtp:
        error, _ = send(smtp.uri.replace("//", "//ann:wrong@"), to=["ann@example.com"])
    assert error == "the receiver answered 535. Check the login and the password"


def test_mail_is_plain_text_and_its_receipt_says_who_got_it(send, smtp):
    to = ["unknown@example.com", "ann+alerts@example.com"]
    assert send(f"{smtp.uri}&to=other@example.com", HOSTILE, to) == ("the receiver answered 550", [1])
    [mail] = smtp.mails
    assert (mail["To"], mail["Subject"]) == ("ann+alerts@example.com", "A run of Dag data/etl has failed")
    assert (mail.get_content_type(), mail.get_content().strip()) == ("text/plain", HOSTILE)


@pytest.mark.parametrize("typo", ["oncall.example.com", "oncall@", "@example.com", "a@example.com;b"])
def test_a_mistyped_recipient_is_an_error_and_the_others_get_their_mail(send, smtp, typo):
    assert send(smtp.uri, to=[typo, "ann@Example.com"]) == (INVALID, [1])
    assert send(smtp.uri, to=[typo]) == (INVALID, [])
    assert [mail["To"].lower() for mail in smtp.mails] == ["ann@example.com"]


def test_a_recipient_that_another_service_drops_is_an_error_too(send, monkeypatch):
    sent = []
    monkeypatch.setattr("apprise.plugins.twilio.NotifyTwilio.send", lambda self, *_, **__: not sent.append(len(self)))
    uri = f"twilio://AC{'a' * 32}:{'b' * 32}@15550000000"
    assert send(uri, to=["+15551234567", "+1555"]) == (INVALID, [0])
    assert (send(uri, to=["+1555"]), sent) == ((INVALID, []), [1])


def test_a_mistyped_mattermost_channel_is_an_error_and_the_others_get_the_message(send, http):
    uri = f"mmost://{http.address}/{'a' * 26}"
    assert (send(uri, to=["on!call"]), http.posts) == ((INVALID, []), [])
    assert (send(uri, to=["on!call", "alerts"]), len(http.posts)) == ((INVALID, [1]), 1)


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        ("bob@", "a recipient in the Secret is not a valid address"),
        ("unknown@example.com", "the receiver answered 550"),
    ],
)
def test_a_bad_recipient_in_the_secret_is_a_final_error(send, smtp, bad, error):
    assert (send(f"{smtp.uri}&to=ann@example.com,{bad}"), len(smtp.mails)) == ((error, None), 1)


def test_airflows_smtp_connection_works_in_each_form(send, smtp):
    host, port = smtp.uri.removeprefix("mailto://").partition("?")[0].split(":")
    extra = {"from_email": "Air Flow <af@example.com>", "disable_tls": True, "disable_ssl": True}
    to = ["ann@example.com"]
    assert send(f"smtp://{host}:{port}?from_email=af%40example.com&disable_tls=True&disable_ssl=true", to=to)[0] == ""
    assert send(json.dumps({"conn_type": "smtp", "host": host, "port": port, "extra": extra}), to=to)[0] == ""
    assert send("", to=to, type="smtp", host=host, port=port, extra=json.dumps(extra))[0] == ""
    assert [mail["From"] for mail in smtp.mails] == ["af@example.com", *[extra["from_email"]] * 2]


@pytest.mark.parametrize(
    ("port", "extra", "expected"),
    [
        ("", {}, ("ssl", 465)),
        ("587", {}, ("starttls", 587)),
        ("2465", {"disable_tls": True}, ("ssl", 2465)),
        ("", {"disable_ssl": True, "disable_tls": "false"}, ("starttls", 25)),
    ],
)
def test_airflows_smtp_connection_keeps_its_tls_and_its_login(monkeypatch, port, extra, expected):
    login, password = "bot@example.com", "p@ss/w%20rd+&? x"
    keys = {"TYPE": "smtp", "HOST": "smtp.gmail.com", "PORT": port, "LOGIN": login, "PASSWORD": password}
    for key, value in (keys | {"EXTRA": json.dumps(extra)}).items():
        monkeypatch.setenv(f"DAG_CONN_MAIL_{key}", value)
    mail = services.service_of(addresses.address_of("mail"))
    assert (mail.secure_mode, mail.port, mail.verify_certificate) == (*expected, True)
    assert (mail.smtp_host, mail.user, mail.password, mail.from_addr[1]) == (keys["HOST"], login, password, login)


def test_in_a_chat_mentions_and_markup_stay_text(send, http):
    assert send(f"mmost://{http.address}/token", HOSTILE) == ("", [])
    text = http.posts[0].body["text"]
    assert not any(part in text for part in ("<!", "<@", "@everyone", "@here", "@all", "](", " *bold*"))
    assert "ann@example" in text


@pytest.mark.parametrize(
    "uri",
    [
        "mailtos://ann:word@example.com?to=bob@example.com",
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ/#alerts",
        f"discord://{'1' * 24}/{'t' * 64}",
        "https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        f"https://discord.com/api/webhooks/{'1' * 24}/{'t' * 64}",
        "https://prod-1.westus.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke?sig=x",
        "pagerduty://key@token",
        "workflows://example.com:443/abc/signature",
        "JSON://example.com/path?",
        "tgram://123456789:abcdefg_hijklmnop/100",
        "https://ntfy.sh/alerts",
        "https://chat.googleapis.com/v1/spaces/room/messages?key=k&token=t",
    ],
)
def test_a_plugin_that_is_loaded_alone_reads_an_address_as_apprise_does(uri):
    assert services.service_of(uri).url() == apprise.Apprise.instantiate(uri).url()


def test_each_scheme_leads_to_the_plugin_that_apprise_has_for_it():
    plugins = apprise.NotificationManager()
    desktops = {"dbus", "glib", "kde", "qt"}
    assert {scheme for scheme in plugins.schemas() if services.plugin_for(scheme) is not plugins[scheme]} <= desktops
    assert all("parse_native_url" in vars(plugins[scheme]) for scheme in addresses.SERVICES)


def test_only_a_known_service_goes_through_apprise():
    slack = "https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
    teams = "https://prod-1.westus.logic.azure.com:443/workflows/abc/triggers/manual/paths/invoke?sig=x"
    for uri in (slack, teams):
        assert addresses.scheme_of(uri) and apprise.Apprise.instantiate(uri)
    assert addresses.scheme_of("https://hooks.slack.com.example.com/hooks/abc") is None


def run_program(tmp_path, uri, letters, arguments=sending.COMMAND[1:], **more):
    env = {"DAG_CONNECTION": "c", "DAG_CONN_C_URI": uri, "DAG_LETTERS": json.dumps(letters), **more}
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(
        command, env=env | {"DAG_RETURN": tmp_path / "return"}, cwd=tmp_path, capture_output=True, check=True
    )
    return (tmp_path / "return").read_text(), done.stderr.decode()


def test_it_imports_only_what_the_address_needs(tmp_path, http, smtp):
    receipts, imports = run_program(tmp_path, f"http://{http.address}/", [letter()])
    assert receipts == '[["",[]]]' and "apprise" not in imports
    for uri, to in {smtp.uri: ["ann@example.com"], f"json://{http.address}/": []}.items():
        receipts, imports = run_program(tmp_path, uri, [letter(to=to)])
        assert receipts == '[["",[]]]' and "plugins.telegram" not in imports


def test_a_module_in_the_working_directory_is_not_imported(tmp_path, http):
    (tmp_path / "json.py").write_text("raise SystemExit(1)")
    assert run_program(tmp_path, f"http://{http.address}/", [letter()])[0] == '[["",[]]]'


def test_a_receiver_that_hangs_gets_one_letter_and_all_receipts_fit_the_termination_message(tmp_path, http):
    sooner = "-c", "from dagwright.sender import program; program.SECONDS_PER_LETTER = 1; program.main()"
    receipts, _ = run_program(tmp_path, f"http://{http.address}/hang", [letter()] * MOST_IN_BATCH, sooner)
    errors = [error for error, _ in json.loads(receipts)]
    assert errors == ["the receiver did not answer in time"] + [program.NOT_TRIED] * (MOST_IN_BATCH - 1)
    assert len(receipts) + MOST_IN_BATCH * len(str(list(range(20)))) < RETURN_BYTES


def dagwright(tmp_path, *args):
    env = os.environ | {"DAGWRIGHT_HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-m", "dagwright", *args]
    done = subprocess.run(command, cwd=tmp_path, env=env, text=True, capture_output=True, check=False)
    return done.returncode, done.stdout + done.stderr


def test_a_local_run_prints_its_notifications_and_sends_them_only_if_asked(tmp_path, http):
    (tmp_path / "etl.py").write_text(
        "from dagwright import DAG, BashOperator, Notify\n"
        "with DAG('etl', notify=Notify('hook', 'failed', message='{{ dag.dag_id }}: {{ event.message }}')):\n"
        "    BashOperator(task_id='load', bash_command='exit 3')\n"
    )
    (tmp_path / "hook.yaml").write_text(yaml.safe_dump(secret("hook", uri=f"http://{http.address}/")))
    code, output = dagwright(tmp_path, "run", "etl.py")
    assert (code, http.posts) == (1, []) and 'would send failed to "hook":\n[notify] etl: load failed' in output
    assert 'Sent failed to "hook"' in dagwright(tmp_path, "run", "etl.py", "hook.yaml", "--notify")[1]
    assert [post.body["message"] for post in http.posts] == ["etl: load failed: Exited with 3"]


def test_a_dags_connections_are_tested_from_files(tmp_path, http):
    manifest = dag({"name": "a", "empty": True}, notify=[{"connection": "good"}, {"connection": "bad"}])
    secrets = secret("good", uri=f"http://{http.address}/"), secret("bad", uri=f"http://{http.address}/404")
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([manifest, *secrets]))
    code, output = dagwright(tmp_path, "notify", "--test", manifest["metadata"]["name"], "-f", "all.yaml")
    said = ['Could not send test to "bad": the receiver answered 404', 'Sent test to "good"']
    assert (code, sorted(output.splitlines())) == (1, said)


def test_a_notifier_with_a_wrong_template_fails_its_test(tmp_path, http):
    spec = {"connection": "hook", "message": "{{ event.mesage }}"}
    notifier = {"apiVersion": "dagwright.dev/v1alpha1", "kind": "Notifier", "metadata": {"name": "typo"}, "spec": spec}
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([notifier, secret("hook", uri=f"http://{http.address}/")]))
    code, output = dagwright(tmp_path, "notify", "--test", "typo", "-f", "all.yaml")
    assert (code, len(http.posts)) == (1, 1) and 'Did you mean "message"?' in output


def send_as_a_pod(tmp_path, uri, **env):
    """Gives the receipt's error, and the modules that were imported."""
    receipts, timings = run_program(tmp_path, uri, [letter("<b> :smile:")], **env)
    return json.loads(receipts)[0][0], {line.rpartition("|")[2].strip() for line in timings.splitlines()}


def test_a_pod_puts_off_the_libraries_that_its_receiver_may_not_need(tmp_path, http, smtp):
    unused = {
        f"http://{http.address}/": {"apprise", "ssl"},
        f"json://{http.address}/?emojis=yes": {"asyncio"},
        f"{smtp.uri}&to=ann@example.com": {"asyncio", "urllib3", "http.client"},
    }
    for uri, modules in unused.items():
        error, imported = send_as_a_pod(tmp_path, uri)
        assert (error, imported & modules, "json" in imported) == ("", set(), True)
    assert [post.body["message"] for post in http.posts] == ["<b> :smile:", "<b> 😄"]
    assert smtp.mails[0].get_content().strip() == "<b> :smile:"


@pytest.fixture
def own_authority(tmp_path):
    """A server's TLS context, and the file by which to trust it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(trusted := str(tmp_path / "authority.pem"))
    return context, trusted


def test_a_pod_still_checks_a_mail_servers_certificate(tmp_path, own_authority):
    context, trusted = own_authority
    with SmtpReceiver(tls_context=context, require_starttls=True) as smtp:
        uri = f"{smtp.uri}&to=ann@example.com&mode=starttls"
        assert send_as_a_pod(tmp_path, uri)[0] == "the receiver's TLS certificate is not trusted"
        assert (send_as_a_pod(tmp_path, uri, SSL_CERT_FILE=trusted)[0], len(smtp.mails)) == ("", 1)


def test_a_pod_still_checks_a_webhooks_certificate(tmp_path, own_authority):
    context, trusted = own_authority
    with HttpReceiver(tls=context) as http:
        for uri in (f"https://{http.address}/", f"jsons://{http.address}/"):
            assert send_as_a_pod(tmp_path, uri)[0] == "the receiver's TLS certificate is not trusted"
            assert send_as_a_pod(tmp_path, uri, SSL_CERT_FILE=trusted, REQUESTS_CA_BUNDLE=trusted)[0] == ""
