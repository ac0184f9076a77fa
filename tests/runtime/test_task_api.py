"""The task API of a live attempt, as any HTTP client sees it."""

import gzip
import http.client
import json
import random
import socket
from types import SimpleNamespace
from unittest.mock import AsyncMock
from urllib.parse import quote, urlsplit

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from dagwright.core.asset_updates import Update
from dagwright.core.failures import TaskError
from dagwright.resources.settings import Limits
from dagwright.server.bodies import parse_json
from dagwright.server.rates import RateLimit
from dagwright.server.task_api import add_task_api
from tests.runtime.runs import dag, python, running
from tests.support.machine import eventually

MIB = 1024 * 1024
# Hands its token to the test, and stays alive until it is told to end.
LEND = """
    echo "$DAG_API $(cat $DAG_TOKEN_FILE)" > $FOLDER/$DAG_TASK_ID
    until [ -e $FOLDER/$DAG_TASK_ID.end ]; do sleep 0.1; done
"""


class Client:
    def __init__(self, lent):
        url, self.token = lent.split()
        self.url = urlsplit(url)
        self.connection = http.client.HTTPConnection(self.url.netloc, timeout=30)

    def send(self, method, path, body=None, **headers):
        self.connection.request(method, self.url.path + path, body, {"Authorization": f"Bearer {self.token}"} | headers)
        self.answer = self.connection.getresponse()
        return self.answer.status, self.answer.read()

    def get(self, path):
        status, body = self.send("GET", path)
        assert status == 200, body
        return json.loads(body)

    def refusal(self, *request, **headers):
        status, body = self.send(*request, **headers)
        return status, json.loads(body)["reason"]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    tasks = [
        python("first", "def main(): return 'of first'"),
        python("mapped", "def main(n): return n", expand={"n": [10, 20]}),
        {"name": "mine", "script": LEND, "dependsOn": ["first", "mapped"]},
        {"name": "brief", "script": LEND},
        {"name": "broken", "script": "exit 3"},
    ]
    with running(tmp_path_factory.mktemp("api"), dag(*tasks), args=("--logical-date", "2026-03-01")) as run:
        yield run
        for name in ("mine", "brief"):
            (run.folder / f"{name}.end").touch()
        assert "Traceback" not in run.result().log


@pytest.fixture
def api(started):
    client = Client(started.read("mine"))
    yield client
    client.connection.close()


def test_the_context_has_airflows_names(api):
    context = api.get("/context")
    assert (context["task_id"], context["ds"], context["try_number"]) == ("mine", "2026-03-01", 1)
    assert context["upstream_states"] == {"first": "success", "mapped": "success"}


def test_a_failed_task_has_its_reason_and_message(api):
    eventually(lambda: api.get("/tasks/broken")["state"] == "failed")
    details = api.get("/tasks/broken")
    assert (details["reason"], details["message"]) == ("ExitCode", "Exited with 3")


def test_states_and_xcoms_of_other_tasks(api):
    assert list(api.get("/tasks").items())[:3] == [("first", "success"), ("mapped", "success"), ("mine", "running")]
    details = {"name": "first", "mapIndex": None, "state": "success", "reason": "", "message": "", "tries": 1}
    assert api.get("/tasks/first") == details
    assert api.get("/tasks/mapped?mapIndex=1") == details | {"name": "mapped", "mapIndex": 1}
    assert api.get("/tasks/first/xcoms/return_value") == "of first"
    assert api.get("/tasks/mapped/xcoms/return_value") == [10, 20]
    assert api.get("/tasks/mapped/xcoms/return_value?mapIndex=1") == 20


@pytest.mark.parametrize("store", ["xcoms", "state"])
@pytest.mark.parametrize("key", ["plain", "a/b", "../first/x", "é %41?#{}"])
@pytest.mark.parametrize("text", ['{"z":9223372036854775809,"a":["é😀\\u0000",1.0]}', "null"])
def test_a_value_comes_back_byte_for_byte(api, store, key, text):
    path = f"/{store}/{quote(key, safe='')}"
    assert api.send("POST", path, text.encode(), **{"Content-Type": "text/plain; charset=latin-1"}) == (204, b"")
    assert api.send("GET", path) == (200, text.encode())


def test_state_can_be_deleted(api):
    api.send("PUT", "/state/job", b"7")
    assert api.send("DELETE", "/state/job") == (204, b"")
    assert api.refusal("GET", "/state/job") == (404, "NotFound")


def test_a_value_may_reach_each_limit(api):
    for body in (b'"' + b"x" * (MIB - 2) + b'"', b"[" * 100 + b"]" * 100):
        assert api.send("PUT", "/xcoms/full", body) == (204, b"")
        assert api.send("GET", "/tasks/mine/xcoms/full") == (200, body)


BAD_BODIES = {
    "empty": (b"", 400, "InvalidJSON"),
    "bare text": (b"abc", 400, "InvalidJSON"),
    "NaN": (b"[NaN]", 400, "InvalidJSON"),
    "too large a number": (b"1e999", 400, "InvalidJSON"),
    "too many digits": (b"9" * 500_000, 400, "InvalidJSON"),
    "Latin-1": (b'"\xe9"', 400, "InvalidUTF8"),
    "UTF-16": ('"a"'.encode("utf-16"), 400, "InvalidUTF8"),
    "half a pair": (b'"\\ud800"', 400, "InvalidUTF8"),
    "one too deep": (b'[{"a":' * 50 + b"[]" + b"}]" * 50, 400, "ValueTooDeep"),
    "far too deep": (b"[" * MIB, 400, "ValueTooDeep"),
    "one byte over": (b'"' + b"x" * (MIB - 1) + b'"', 413, "XComTooLarge"),
    "chunks that pass the limit": ([b" " * 65536] * 20, 413, "XComTooLarge"),
}


@pytest.mark.parametrize("store", ["xcoms", "state"])
@pytest.mark.parametrize("case", BAD_BODIES)
def test_a_bad_body_is_refused_by_name_and_changes_nothing(api, store, case):
    body, *expected = BAD_BODIES[case]
    api.send("PUT", f"/{store}/kept", b"1")
    assert list(api.refusal("PUT", f"/{store}/kept", body)) == expected
    assert api.get(f"/{store}/kept") == 1


def test_a_huge_body_is_refused_before_it_is_sent(api):
    head = f"PUT {api.url.path}/xcoms/a HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {api.token}\r\n"
    with socket.create_connection((api.url.hostname, api.url.port), 30) as link:
        link.sendall(f"{head}Content-Length: {10**12}\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 413"


def test_a_compressed_body_counts_at_its_real_size(api):
    body = gzip.compress(b" " * 4 * MIB)
    assert api.refusal("PUT", "/xcoms/a", body, **{"Content-Encoding": "gzip"}) == (413, "XComTooLarge")


@pytest.mark.parametrize(
    ("method", "path", "status", "reason"),
    [
        ("GET", "/tasks/nobody", 404, "NoSuchTask"),
        ("GET", "/tasks/first/xcoms/other", 404, "NotFound"),
        ("GET", "/tasks/mapped/xcoms/return_value?mapIndex=one", 400, "InvalidRequest"),
        ("PUT", "/xcoms/token?sensitiv=true", 400, "InvalidRequest"),
        ("PUT", "/xcoms/a%00b", 400, "InvalidKey"),
        ("PUT", "/state/" + "k" * 600, 400, "InvalidKey"),
        ("PUT", "/tasks/first/xcoms/return_value", 404, "NoSuchRoute"),
        ("POST", "/runtime/finish", 400, "InvalidRequest"),
    ],
)
def test_a_bad_request_is_refused_by_name(api, method, path, status, reason):
    assert api.refusal(method, path, b"1") == (status, reason)
    assert api.get("/tasks/first/xcoms/return_value") == "of first"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer \xe9", "Basic d3Jvbmc="])
def test_a_request_needs_the_token(api, header):
    assert api.refusal("GET", "/context", Authorization=header) == (401, "Unauthorized")


def test_a_token_ends_with_its_try(api, started):
    brief = Client(started.read("brief"))
    assert brief.send("PUT", "/xcoms/key", b"1")[0] == 204
    (started.folder / "brief.end").touch()
    eventually(lambda: api.get("/tasks/brief")["state"] == "success", every=0.05)
    assert brief.send("PUT", "/xcoms/key", b"2")[0] in (401, 403)
    assert brief.send("GET", "/context")[0] in (401, 403)
    assert api.get("/tasks/brief/xcoms/key") == 1


def mutations(count):
    chance = random.Random(7)
    seeds = [
        b'{"a":[1,-2.5e3,true,null,"\\u00e9\\ud83d\\ude00"],"b":{"\xc3\xa9":18446744073709551617}}',
        b'{"task_ids":["first","mapped"],"key":"k","default":{},"map_indexes":[0,1],"include_prior_dates":true}',
        b'{"task_ids":"mapped","key":"return_value","default":{},"map_indexes":0,"include_prior_dates":false}',
    ]
    pieces = [b"NaN", b"e999", b"\\u0000", b"\\ud800", b"\xff", b"[" * 2000, b"9" * 30, b"-", b'"', b",", b""]
    for _ in range(count):
        body = bytearray(chance.choice(seeds))
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(body))
            body[at : at + chance.randrange(3)] = chance.choice([*pieces, chance.randbytes(1)])
        yield bytes(body)


def test_a_body_of_many_values_is_stored_or_refused_as_a_small_one_is(api):
    many = b"[" + b"[]," * 30_000
    assert api.send("POST", "/xcoms/many", many + b"1]")[0] == 204
    assert api.send("POST", "/xcoms/many", many + b"NaN]")[0] == 400


def test_a_mutated_body_is_refused_or_can_be_written_again():
    reasons = set()
    for body in mutations(5000):
        try:
            value = parse_json(body)
        except TaskError as error:
            reasons.add(error.reason)
        else:
            assert json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == json.loads(body)
    assert reasons == {"InvalidJSON", "InvalidUTF8", "ValueTooDeep"}


@pytest.mark.parametrize("path", ["/xcoms/fuzz", "/runtime/pull"])
def test_no_mutated_body_breaks_the_server(api, path):
    statuses = {api.send("POST", path, body)[0] for body in mutations(250)}
    assert {200, 204} & statuses
    assert 400 in statuses
    assert statuses <= {200, 204, 400, 404}


async def test_a_busy_or_absent_engine_asks_the_caller_to_come_back():
    async def authenticate(token):
        if token == "early":
            raise TaskError("Unavailable", "starting")
        return SimpleNamespace(task_states=AsyncMock(return_value={}))

    app = web.Application()
    add_task_api(app, authenticate, None, Limits(requestsPerSecond=1))
    async with TestClient(TestServer(app)) as client:
        tokens = ["early", "other", *["greedy"] * 20]
        answers = [await client.get("/task/v1/tasks", headers={"Authorization": f"Bearer {each}"}) for each in tokens]
    found = [(answer.status, answer.headers.get("Retry-After")) for answer in answers]
    assert found[:3] == [(503, "1"), (200, None), (200, None)]
    assert (429, "1") in found[3:]


def test_a_caller_past_its_rate_waits_and_others_do_not():
    now = 0.0
    rate = RateLimit(100, lambda: now)
    assert sum(rate.allows("greedy") for _ in range(500)) == 100
    assert rate.allows("modest")
    now += 0.25
    assert sum(rate.allows("greedy") for _ in range(500)) == 25
    now += 3600
    assert sum(rate.allows("greedy") for _ in range(500)) == 100


def test_a_pod_that_has_the_previous_releases_runtime_reads_variables(api):
    assert api.send("PUT", "/variables/kept", b'"text"')[0] == 204
    assert api.get("/runtime/variables/kept") == "text"


async def test_a_pod_that_has_the_previous_releases_runtime_reports_its_outlets():
    session, app = AsyncMock(limits=Limits(), outlets=["a", "b"]), web.Application()
    add_task_api(app, AsyncMock(return_value=session), None, Limits())
    body = {"outcome": "success", "asset_extras": {"b": {"rows": 2}}}
    async with TestClient(TestServer(app)) as client:
        answer = await client.post("/task/v1/runtime/finish", json=body, headers={"Authorization": "Bearer t"})
    assert answer.status == 204
    assert session.finish.call_args.args[0].asset_updates == [Update("a"), Update("b", {"rows": 2})]
