"""What reaches the drivers: percent signs, and a connection's options. Hooks share the runner of `sql` tasks."""

import json
import subprocess

import pytest
import sqlalchemy

from dagwright.airflow.hooks import DbApiHook
from dagwright.runtime import driver_options
from dagwright.sdk.exceptions import Refused
from tests.support.databases import MariaDb
from tests.support.machine import HOST_IP

CIPHER = "SHOW STATUS LIKE 'Ssl_cipher'"


class MariaDbWithTls(MariaDb):
    """Its certificate is its own authority, and does not name its address."""

    def _initialise(self):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
        command = ["openssl", "req", "-x509", *key, "-subj", "/CN=elsewhere", "-out", "ca.pem"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True, **self._process_options)
        super()._initialise()

    def _command(self):
        return [*super()._command(), f"--ssl-cert={self.folder}/ca.pem", f"--ssl-key={self.folder}/key.pem"]


@pytest.fixture(scope="module")
def tls_server():
    with MariaDbWithTls() as server:
        yield server


@pytest.fixture(scope="module")
def urls(tmp_path_factory, postgres, tls_server):
    file = tmp_path_factory.mktemp("sqlite") / "empty.db"
    return {"postgres": postgres.new_database(), "mariadb": tls_server.new_database(), "sqlite": f"sqlite:///{file}"}


@pytest.fixture
def hook(monkeypatch):
    def make(uri, extra=None):
        monkeypatch.setenv("DAG_CONN_DB_URI", uri)
        monkeypatch.setenv("DAG_CONN_DB_EXTRA", json.dumps(extra) if extra else "")
        return DbApiHook("db")

    return make


@pytest.mark.parametrize("database", ["postgres", "mariadb"])
@pytest.mark.parametrize(
    ("statement", "parameters", "row"),
    [
        ("SELECT %(n)s, '5%%', '%%%%', 7 %% 4, '%%(n)s'", {"n": "a%%"}, ("a%%", "5%", "%%", 3, "%(n)s")),
        ("SELECT %s, '5%%', 7 %%size FROM (SELECT 4 AS size) t", ["a"], ("a", "5%", 3)),
        ("SELECT '5%%'", {"unused": 1}, ("5%",)),
        ("SELECT '5%%', 7 % 4", None, ("5%%", 3)),
        ("SELECT '5%%'", {}, ("5%%",)),
    ],
)
def test_percent_signs_arrive_as_through_the_bare_driver(hook, urls, database, statement, parameters, row):
    made = hook(urls[database])
    assert made.get_first(statement, parameters) == row
    assert made.run(statement, parameters=parameters, handler=lambda cursor: cursor.fetchone()) == row


@pytest.mark.parametrize("database", ["postgres", "mariadb", "sqlite"])
def test_the_style_of_the_parameters_decides_for_all_statements(hook, urls, database):
    first = hook(urls[database]).get_first
    assert first(["SELECT %(n)s", "SELECT '5%%', '6%', '%%(n)s'"], {"n": 1}) == [(1,), ("5%", "6%", "%(n)s")]
    assert first(["SELECT :n", "SELECT '5%%', '6%', '%(n)s'"], {"n": 1}) == [(1,), ("5%%", "6%", "%(n)s")]
    assert first("SELECT ?, '5%%'", [1]) == (1, "5%%")


def test_sqlites_driver_has_no_escape(hook, urls):
    assert hook(urls["sqlite"]).get_first("SELECT '5%%'", {"unused": 1}) == ("5%%",)


@pytest.mark.parametrize(
    ("value", "has_tls"), [(False, True), ("False", True), (0, True), ("no", True), (None, True), (True, False)]
)
def test_only_a_true_ssl_disabled_turns_tls_off(hook, urls, value, has_tls):
    url = urls["mariadb"]
    assert bool(hook(url, {"ssl_disabled": value}).get_first(CIPHER)[1]) is has_tls
    assert bool(hook(f"{url}?ssl_disabled={json.dumps(value).strip(chr(34))}").get_first(CIPHER)[1]) is has_tls


def test_mysql_checks_the_certificate_as_the_options_say(hook, urls, tls_server):
    url, ca = urls["mariadb"], str(tls_server.folder / "ca.pem")
    for options in (
        {"ssl": True},
        {"ssl_verify_cert": False, "ssl_verify_identity": False},
        {"ssl_ca": ca, "ssl_verify_cert": True},
        {"ssl_ca": ca, "ssl_verify_identity": "false"},
        {"ssl": {"ca": ca, "check_hostname": False}},
        {"ssl": json.dumps({"ca": ca, "check_hostname": False})},
    ):
        assert hook(url, options).get_first(CIPHER)[1], options
    for options in ({"ssl_verify_cert": True}, {"ssl_ca": ca}, {"ssl_ca": ca, "ssl_verify_identity": True}):
        with pytest.raises(Refused, match="CERTIFICATE_VERIFY_FAILED"):
            hook(url, options).get_first(CIPHER)


def test_a_flag_that_is_neither_true_nor_false_is_refused(hook, urls):
    with pytest.raises(Refused, match="'ssl_disabled' must be true or false"):
        hook(urls["mariadb"], {"ssl_disabled": "never"}).get_first(CIPHER)


def test_a_false_autocommit_keeps_the_transaction_in_a_connection_of_the_json_form(hook, urls):
    url = sqlalchemy.make_url(urls["mariadb"])
    extra = {"autocommit": False, "connect_timeout": 5, "max_allowed_packet": 2**20, "charset": "utf8mb4"}
    fields = {"host": HOST_IP, "port": url.port, "login": "test", "password": url.password, "schema": url.database}
    made = hook(json.dumps({"conn_type": "mysql", **fields, "extra": extra}))
    made.run("CREATE TABLE undone (n INTEGER)")
    with pytest.raises(Refused, match="statement 2"):
        made.run(["INSERT INTO undone VALUES (1)", "SELEC"])
    assert made.get_records("SELECT n FROM undone") == []


def test_postgres_gets_its_flags_as_numbers_and_its_text_as_text(hook, urls):
    query = "keepalives=false&sslsni=true&connect_timeout=5&application_name=true&prepare_threshold=null"
    with hook(f"{urls['postgres']}?{query}").get_conn() as connection:
        given = {option.keyword: option.val for option in connection.pgconn.info}
        assert [given[name] for name in (b"keepalives", b"sslsni", b"application_name")] == [b"0", b"1", b"true"]
        assert connection.prepare_threshold is None


def test_postgres_takes_a_list_of_servers(hook, urls, monkeypatch):
    url = sqlalchemy.make_url(urls["postgres"])
    server, absent = f"{url.host}:{url.port}", "%2Fno%2Fsocket"
    for servers in (f"{absent}:1,{server}", f"{server},{absent}"):
        assert hook(urls["postgres"].replace(server, servers)).get_first("SELECT 1") == (1,)
    portless = urls["postgres"].replace(server, f"{absent},{url.host}")
    for ports in (url.port, f"1,{url.port}"):
        assert hook(portless, {"port": ports}).get_first("SELECT 1") == (1,)
    monkeypatch.setenv("DAG_CONN_DB_PORT", str(url.port))
    assert hook(portless).get_first("SELECT 1") == (1,)


def test_sqlite_gets_its_options(hook, urls):
    assert hook(f"{urls['sqlite']}?uri=false&cached_statements=5").get_first("SELECT 1") == (1,)


def test_another_driver_gets_back_the_types_that_its_dialect_has_left_alone():
    options = {"verify": False, "session": {"a": 1}, "name": "false", "timeout": 5, "moved": True}
    arguments = driver_options.as_text(options) | {"timeout": 5000}
    del arguments["moved"]
    driver_options.restore_types(arguments, options)
    assert arguments == {"verify": False, "session": {"a": 1}, "name": "false", "timeout": 5000}
