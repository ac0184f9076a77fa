"""`http` tasks under `dagwright run`, in the oldest and the newest Python that an image may have."""

import json
from types import SimpleNamespace

import pytest
import trustme
import yaml

from tests.runtime.runs import dag, in_python, python, run, secret
from tests.runtime.services import Service
from tests.runtime.web import Web
from tests.support.machine import ROOT

TOKEN = "a-hidden-token"
ODD = "a/b?c=d#e@f é"
POLL = {"sensor": {"interval": "10ms"}}


def call(name, path, task=None, **fields):
    return {"name": name, "http": {"connection": "api", "path": path, **fields}, **(task or {})}


@pytest.fixture(scope="module")
def ran(tmp_path_factory, pythons):
    folder, authority = tmp_path_factory.mktemp("http"), trustme.CA()
    oldest, newest = ({"env": in_python(folder / f"site{at}", program)} for at, program in enumerate(pythons))
    made = "import datetime\ndef main(): return {'day': datetime.date(2026, 3, 1), 'rows': ['é' * 50] * 1000}"
    pulls, done = {"dependsOn": ["make"]}, "{{ response.json.state == params.state }}"
    by_header = "{{ response.headers['x-step'] in response.text and 'set-cookie' not in response.headers }}"
    tasks = [
        python("make", made),
        call("odd", "/a/{{ params.odd }}/b", oldest, query={"q": "{{ params.odd }}"}, headers={"X-Day": "{{ ds }}"}),
        call("json", "/echo", pulls | newest, json="{{ ti.xcom_pull('make') }}"),
        call("text", "/echo", pulls, body="{{ ti.xcom_pull('make').rows | join }}\n"),
        call("retried", "/polls/retried/500/done", {"retries": 1, "retryDelay": "0s"}, method="POST"),
        call("polled", "/polls/polled/503/nothing/done?pad=200000", POLL | oldest, until=done),
        call("by-header", "/polls/by-header/done", POLL, until=by_header),
        call("checked", "/polls/checked/done", until="{{ response.headers['X-Step'] == 'done' }}"),
        call("unmet", "/polls/unmet/running", until=done),
        call("false", "/fixed/false", POLL),
        call("never", "/status/404?say=unknown", {"sensor": {"interval": "1h", "timeout": "1ms"}}),
        call("bad-until", "/echo", POLL, until="{{ 1 / 0 }}"),
        call("refused", "/refuse?quote=Authorization", POLL | oldest),
        call("hints", "/hints", oldest),
        call("bomb", "/fixed/bomb", oldest),
        call("stopped", "/silent", {"timeout": "300ms"}, timeout="1h"),
    ]
    with Web(authority) as web:
        extra = json.dumps({"verify": authority.cert_pem.bytes().decode()})
        manifest = dag(*tasks, params={"odd": {"default": ODD}, "state": {"default": "done"}})
        result = run(folder, manifest, secret("api", uri=web.url, password=TOKEN, extra=extra))
    return SimpleNamespace(result=result, web=web)


def test_values_arrive_as_they_were(ran):
    odd, encoded = ran.result.value("odd"), "a%2Fb%3Fc%3Dd%23e%40f%20%C3%A9"
    assert (odd["target"], odd["authorization"]) == (f"/a/{encoded}/b?q={encoded}", f"Bearer {TOKEN}")
    assert json.loads(ran.result.value("json")["body"]) == {"day": "2026-03-01", "rows": ["é" * 50] * 1000}
    assert ran.result.value("text")["body"] == "é" * 50_000 + "\n"
    assert ran.result.value("hints") == "final"


def test_a_retry_has_the_same_idempotency_key_and_another_task_has_not(ran):
    first, second = (each.headers["Idempotency-Key"] for each in ran.web.calls_to("/polls/retried"))
    assert first == second != ran.result.value("odd")["idempotency-key"]
    assert ran.result.value("retried")["state"] == "done"


def test_a_sensor_polls_until_its_condition_holds(ran):
    assert (ran.result.value("polled")["state"], len(ran.web.calls_to("/polls/polled"))) == ("done", 3)
    assert (ran.result.value("by-header")["state"], ran.result.value("false")) == ("done", False)


def test_any_other_task_checks_its_condition_once(ran):
    assert (ran.result.value("checked")["state"], len(ran.web.calls_to("/polls/unmet"))) == ("done", 1)


@pytest.mark.parametrize(
    ("name", "reason", "words"),
    [
        ("never", "SensorTimeout", "/status/404: 404 Not Found: unknown"),
        ("unmet", "UntilNotMet", "200 OK, and `until` is false"),
        ("bad-until", "TemplateError", "http.until: ZeroDivisionError"),
        ("refused", "HttpStatus", "/refuse: 401 Unauthorized: ***"),
        ("bomb", "ResponseTooLarge", "over the limit"),
        ("stopped", "Timeout", "300ms"),
    ],
)
def test_a_failure_has_its_cause(ran, name, reason, words):
    assert ran.result.ending(name) == ("failed", reason)
    assert words in ran.result[name]["message"]
    assert TOKEN not in ran.result.log and "Traceback" not in ran.result.log


def test_the_example_runs(tmp_path):
    example = yaml.safe_load((ROOT / "examples/export-job.yaml").read_text())
    with Service(lambda call: {"id": "job/1", "state": "done", "rows": 7}) as service:
        result = run(tmp_path, example, secret("exports", uri=service.url, password=TOKEN))
    assert [each.path for each in service.calls] == ["/jobs", "/jobs/job%2F1"]
    assert "7 rows" in result.lines("report")
