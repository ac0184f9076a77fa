"""The runner of `http` tasks against real servers, in the tests' own process."""

import json
import os
import socket
import tracemalloc
from base64 import b64encode
from types import SimpleNamespace

import pytest
import trustme

from dagwright.resources.task import Task
from dagwright.runtime import finding_secrets, http, masking
from dagwright.sdk.exceptions import NotReady, Refused
from tests.runtime.web import Web
from tests.support.machine import HOST_IP

AUTHORITY = trustme.CA()
PEM = AUTHORITY.cert_pem.bytes().decode()
CLIENT = AUTHORITY.issue_cert("client.test").private_key_and_cert_chain_pem.bytes().decode()
BASIC = "Basic " + b64encode(b"app:p@ss/word").decode()


@pytest.fixture(scope="module")
def servers():
    with Web() as plain, Web() as other, Web(AUTHORITY) as tls, Web(AUTHORITY) as tls2, Web(AUTHORITY, "a.test") as bad:
        other.tunnels_to.add(tls.address)
        yield SimpleNamespace(plain=plain, other=other, tls=tls, other_tls=tls2, misnamed=bad)


@pytest.fixture
def call(servers, monkeypatch):
    """Runs a task. With `secret` it has that connection, and otherwise the plain server's URL."""
    monkeypatch.setattr(masking, "_secrets", set())
    monkeypatch.setattr(masking, "_pattern", None)
    monkeypatch.setenv("DAG_IDEMPOTENCY_KEY", "the-key")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def call(path="/echo", secret=None, task=None, **fields):
        for key, value in (secret or {}).items():
            monkeypatch.setenv(f"DAG_CONN_API_{key.upper()}", json.dumps(value) if key == "extra" else str(value))
        finding_secrets.add_environment([])
        where = {"connection": "api"} if secret else {"url": servers.plain.url}
        made = Task.model_validate({"name": "a", "http": {**where, "path": path, **fields}, **(task or {})})
        uses = {"is_sensor": bool(made.sensor), "needs_value": made.returns != "none"}
        return http.run(SimpleNamespace(settings=made.settings.for_runner(made), limit=2**20, **uses))

    return call


@pytest.fixture
def failure(call):
    def failure(*args, **kwargs):
        with pytest.raises(Refused) as raised:
            call(*args, **kwargs)
        return f"{raised.value.reason}: {masking.mask(raised.value.message)}"

    return failure


def test_a_request_has_what_the_task_says(call):
    query = {"q": "a&b=c d", "id": [1, 2], "all": True, "none": None}
    seen = call("é x?own=1", query=query, headers={"X-Count": 3, "accept": "text/csv"}, json={"a": ["é", None]})
    assert seen["target"] == "/%C3%A9%20x?own=1&q=a%26b%3Dc%20d&id=1&id=2&all=true"
    assert (seen["method"], seen["body"], seen["content-type"]) == ("POST", '{"a":["é",null]}', "application/json")
    assert (seen["x-count"], seen["accept"], seen["idempotency-key"]) == ("3", "text/csv", "the-key")
    seen = call(method="PUT", body="a,b\n", headers={"content-type": "text/csv", "idempotency-key": "mine"})
    assert (seen["method"], seen["body"], seen["content-type"]) == ("PUT", "a,b\n", "text/csv")
    assert (seen["idempotency-key"], call()["method"], call(json=False)["body"]) == ("mine", "GET", "false")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("/fixed/json", {"a": [1, None], "big": 2**63 + 1}),
        ("/fixed/false", False),
        ("/fixed/untyped", [1]),
        ("/fixed/number", "007"),
        ("/fixed/broken", "{oops"),
        ("/fixed/latin", "café"),
        ("/fixed/bom", {}),
        ("/fixed/binary", b"\xff\x00"),
        ("/fixed/empty", None),
        ("/fixed/gzip", {"a": 1}),
        pytest.param("/fixed/gzips", "x" * 100_000 + "y", id="joined"),
        ("/fixed/deflate", "hello"),
        ("/fixed/bare-deflate", "hello"),
        ("/status/204", None),
        ("/hints", "final"),
    ],
)
def test_the_body_is_returned(call, path, value):
    assert call(path) == value


@pytest.mark.parametrize(
    ("path", "words", "passes"),
    [
        (
            "/status/503?say=come%0A%1B%20later",
            "HttpStatus: GET URL/status/503: 503 Service Unavailable: come later",
            1,
        ),
        ("/status/404", "HttpStatus: GET URL/status/404: 404 Not Found", True),
        ("/status/429", "429 Too Many Requests", True),
        ("/status/403", "403 Forbidden", False),
        ("/status/501", "501 Not Implemented", False),
        ("/status/304", "304 Not Modified", False),
        ("/endless/500", "500 Internal Server Error: " + "x" * 500 + "...", True),
        ("/hang-up", "ConnectionFailed: GET URL/hang-up: waiting for the answer", True),
        ("/fixed/cut", "the connection ended before the answer did", True),
        ("/fixed/cut-chunks", "the connection ended before the answer did", True),
        ("/fixed/cut-gzip", "the connection ended before the packed answer did", True),
        ("/fixed/bad-gzip", "InvalidResponse", False),
        ("/fixed/brotli", "packed as 'br'", False),
        ("/not-http", "the answer is not HTTP: 'SSH-2.0", False),
        ("/fixed/large", "ResponseTooLarge", False),
        ("/loop", "BadRedirect: GET URL/loop: more than 10 redirects", False),
        ("/status/302?to=file:///notes", "302 to an address that must start with http", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_says_why_and_a_sensor_rides_out_what_may_pass(call, failure, servers, path, words, passes):
    assert words in failure(path).replace(servers.plain.url, "URL")
    with pytest.raises(NotReady if passes else Refused):
        call(path, task={"sensor": {}})


@pytest.mark.parametrize("path", ["/fixed/bomb", "/endless/200"])
def test_no_answer_fills_the_memory(failure, path):
    tracemalloc.start()
    try:
        assert "over the limit of 1,048,576 bytes" in failure(path)
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


def test_a_body_that_nothing_reads_may_be_of_any_size(call):
    assert call("/fixed/large", task={"returns": "none"}) is None


def test_the_timeout_covers_the_whole_answer(call, failure, servers):
    assert "after 0.2 s (http.timeout)" in failure("/trickle/200", timeout="200ms")
    assert "after 0.1 s" in failure("/silent", task={"timeout": "100ms"})
    assert "after 0.05 s" in failure("/silent", {"host": servers.plain.url, "extra": {"timeout": 0.05}})
    with pytest.raises(NotReady):
        call("/silent", timeout="50ms", task={"sensor": {}})
    sensor = Task.model_validate({"name": "a", "http": {"url": "http://a"}, "sensor": {}, "timeout": "1h"})
    assert sensor.settings.for_runner(sensor)["default_timeout"] == 60


def test_a_port_that_refuses(call, failure):
    with socket.socket() as unused:
        unused.bind((HOST_IP, 0))
        url = f"http://{HOST_IP}:{unused.getsockname()[1]}"
        assert failure(url=url).startswith(f"ConnectionFailed: GET {url}/echo: connecting to {url}: ")
        with pytest.raises(NotReady):
            call(url=url, task={"sensor": {}})


def test_expect_replaces_the_statuses_of_success(call, failure):
    assert call("/status/409?say=exists", expect=["2xx", 409]) == "exists"
    assert call("/status/302?to=/echo&say=moved", expect=302) == "moved"
    assert "200 OK (expected 201): " in failure(expect=201)
    with pytest.raises(NotReady):
        call("/status/202", expect=200, task={"sensor": {}})


def filled(secret, server):
    text = json.dumps(secret).replace("HOST", HOST_IP).replace("PORT", str(server.server_port))
    return json.loads(text)


@pytest.mark.parametrize(
    ("secret", "expected"),
    [
        ({"uri": "http://app:p%40ss%2Fword@HOST:PORT"}, {"authorization": BASIC, "target": "/echo"}),
        ({"uri": "http://:a-token@HOST:PORT/v1/"}, {"authorization": "Bearer a-token", "target": "/v1/echo"}),
        ({"uri": "http://HOST:PORT/http?X-Api-Key=1234"}, {"x-api-key": "1234", "target": "/echo"}),
        ({"host": "HOST", "port": "PORT", "password": "a-token\n"}, {"authorization": "Bearer a-token"}),
        ({"host": "http://app:p%40ss%2Fword@HOST:PORT"}, {"authorization": BASIC}),
        ({"host": "http://HOST/v%201?sig=a%2Fb", "port": "PORT"}, {"target": "/v%201/echo?sig=a%2Fb"}),
        (
            {"host": "HOST:PORT", "extra": {"Authorization": "Token abcd", "headers": {"X-A": "b"}, "stream": True}},
            {"authorization": "Token abcd", "x-a": "b", "stream": None},
        ),
        ({"uri": '{"conn_type": "http", "host": "HOST", "port": PORT, "schema": "http"}'}, {"authorization": None}),
    ],
)
def test_a_connection_is_read_as_airflow_spells_it(call, servers, secret, expected):
    seen = call(secret=filled(secret, servers.plain))
    assert {name: seen.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    "secret",
    [
        {"uri": "https://HOST:PORT"},
        {"uri": "http://https://HOST:PORT"},
        {"uri": "http://HOST:PORT/https"},
        {"uri": "http://https%3A%2F%2FHOST:PORT"},
        {"type": "http", "host": "HOST", "port": "PORT", "schema": "https"},
    ],
)
def test_each_way_to_ask_for_tls(call, servers, secret):
    assert call(secret=filled(secret, servers.tls) | {"extra": {"verify": PEM}})["target"] == "/echo"


def test_certificates(call, failure, servers, tmp_path):
    def secret(server, **extra):
        return {"host": server.url, "extra": extra}

    (tmp_path / "ca.pem").write_text(PEM)
    (tmp_path / "client.pem").write_text(CLIENT)
    assert "give its certificate as `verify`" in failure(url=servers.tls.url, task={"sensor": {}})
    assert "mismatch" in failure(secret=secret(servers.misnamed, verify=PEM))
    assert failure(url=f"https://{servers.plain.address}", timeout="20s").startswith("TlsError")
    assert not call(secret=secret(servers.misnamed, verify_ssl="False"))["certificate"]
    assert call(secret=secret(servers.tls, verify=PEM, cert=CLIENT))["certificate"]
    paths = {"verify": str(tmp_path / "ca.pem"), "cert": [str(tmp_path / "client.pem")] * 2}
    assert call(secret=secret(servers.tls, **paths))["certificate"]


@pytest.mark.parametrize(
    ("secret", "words"),
    [
        ({"password": "a-token"}, "its address has no valid host"),
        ({"host": "ftp://HOST:PORT"}, "must start with http:// or https://"),
        ({"host": "HOST:PORT", "extra": {"X-A": "one\r\nX-B: two"}}, "the header 'X-A' has a line break"),
        ({"host": "HOST:PORT", "extra": {"options": {}}}, "the header 'options' must be text"),
        ({"host": "HOST:PORT", "extra": {"timeout": "soon"}}, "`timeout` must be a number"),
        ({"host": "HOST:PORT", "extra": {"allow_redirects": "maybe"}}, "must be true or false"),
        ({"host": "https://HOST:PORT", "extra": {"verify": ""}}, "`verify` must be"),
        ({"host": "https://HOST:PORT", "extra": {"verify": 0}}, "`verify` must be"),
        ({"host": "https://HOST:PORT", "extra": {"cert": "-----BEGIN nothing"}}, "`cert` must be"),
        ({"host": "HOST:PORT", "extra": {"proxy": "socks5://HOST:PORT"}}, "the proxy's address must start with http"),
    ],
)
def test_a_connection_that_cannot_be_used(failure, servers, secret, words):
    found = failure(secret=filled(secret, servers.tls), task={"sensor": {}})
    assert found.startswith("InvalidConnection") and words in found


def test_an_error_shows_no_secret(failure, servers, capsys):
    secret = {"host": f"{servers.plain.url}/refuse/T000-a-webhooks-token", "extra": {"X-Key": "Token key/one"}}
    secret |= {"login": "app", "password": "p@ss/word"}
    query = {"quote": "Authorization X-Key", "say": r"p@ss/word key\/one T000-a-webhooks-token "}
    expected = f"HttpStatus: GET {servers.plain.url}/***/jobs: 401 Unauthorized: *** *** *** *** ***"
    assert failure("/jobs", secret, query=query) == expected
    assert failure("", secret, query={"quote": "X-Key", "say": "x" * 495}).endswith("x***")


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (f"<html><style>{'a{b:c}' * 3000}</style><script>x<y</script><h1>Down</h1>R&amp;D", "Down R&D"),
        ("<!DOCTYPE html><p>Bad key a&amp;b&#47;c</p><![odd <a href=", "Bad key ***"),
        ("<error>kept</error>", "<error>kept</error>"),
    ],
    ids=["styles", "secret", "xml"],
)
def test_an_error_page_is_shown_as_its_text(failure, servers, body, shown):
    found = failure("/status/500", {"host": servers.plain.url, "password": "a&b/c"}, query={"say": body})
    assert found.endswith(f"500 Internal Server Error: {shown}")


def test_credentials_follow_a_redirect_only_within_the_service(call, servers):
    secret = {"host": servers.tls.url, "password": "a-token", "extra": {"X-Key": "key", "verify": PEM, "cert": CLIENT}}

    def secrets_at(target):
        seen = call("/status/302", secret, query={"to": target}, headers={"X-Own": "mine"})
        return [
            name for name in ("authorization", "x-key", "x-own", "idempotency-key", "certificate") if seen.get(name)
        ]

    assert len(secrets_at("/echo")) == len(secrets_at(f"{servers.tls.url}/echo")) == 5
    assert secrets_at(f"{servers.other_tls.url}/echo") == secrets_at(f"//{servers.other_tls.address}/echo") == []
    assert secrets_at(f"{servers.other_tls.url}/status/307?to={servers.tls.url}/echo") == []


def test_redirects_that_would_lose_or_expose_something_are_refused(call, failure, servers):
    elsewhere, unverified = f"{servers.other.url}/unreached", {"host": servers.tls.url, "extra": {"verify": False}}
    assert "would leave TLS" in failure("/status/302", unverified, query={"to": elsewhere})
    assert failure("/status/302", unverified, query={"to": servers.other_tls.url}).startswith("TlsError")
    assert "POST is not repeated" in failure("/status/307", query={"to": elsewhere}, json={})
    assert "add 301 to `expect`" in failure("/status/301?to=/echo", method="DELETE")
    assert "302 Found" in failure("/loop", {"host": servers.plain.url, "extra": {"allow_redirects": False}})
    assert servers.other.calls_to("/unreached") == []
    repeated, looked_up = (call(f"/status/{status}?to=/echo", json=1) for status in (308, 303))
    assert [(seen["method"], seen["body"]) for seen in (repeated, looked_up)] == [("POST", "1"), ("GET", "")]


def test_proxies(call, failure, servers, monkeypatch):
    proxy, plain = f"http://app:p%40ss%2Fword@{servers.other.address}", servers.plain.url
    secure = {"host": servers.tls.url, "password": "a-token", "extra": {"verify": PEM, "proxies": {"https": proxy}}}
    seen = call(secret=secure)
    [tunnel] = servers.other.calls_to(servers.tls.address)
    assert (tunnel.headers["Proxy-Authorization"], tunnel.headers["Authorization"]) == (BASIC, None)
    assert (seen["authorization"], seen.get("proxy-authorization")) == ("Bearer a-token", None)
    refused = failure(secret=secure | {"host": servers.other_tls.url})
    assert f"connecting to the proxy {servers.other.url}: Tunnel connection failed: 403" in refused

    monkeypatch.setenv("HTTP_PROXY", proxy)
    seen = call()
    assert (seen["target"], seen["host"], seen["proxy-authorization"]) == (
        f"{plain}/echo",
        servers.plain.address,
        BASIC,
    )
    assert call(secret={"host": plain, "extra": {"trust_env": False}})["target"] == "/echo"
    for exempt in (HOST_IP, servers.plain.address, f".svc, {HOST_IP}/24", "*"):
        monkeypatch.setenv("NO_PROXY", exempt)
        assert call()["target"] == "/echo"
