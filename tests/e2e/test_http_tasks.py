"""`http` tasks as real pods, which get a real Secret and call a server with a private authority."""

import json

import trustme

from tests.runtime.web import Web

TOKEN = "a-hidden-token"


def test_a_job_is_submitted_and_polled_and_a_refusal_is_explained(operator):
    kube, authority = operator.kube, trustme.CA()
    with Web(authority) as web:
        extra = json.dumps({"verify": authority.cert_pem.bytes().decode()})
        keys = {"uri": web.url, "password": TOKEN, "extra": extra}
        kube.apply({"kind": "Secret", "metadata": {"name": "my-api"}, "stringData": keys})
        submit = {"path": "/jobs", "json": {"who": "{{ params.who }}"}, "expect": ["2xx", 409]}
        poll = {"path": "/polls/{{ ti.xcom_pull('submit').method }}/503/done", "until": "{{ response.json.state }}"}
        api = {"connection": "my_api"}
        kube.dag(
            "calls",
            {"name": "submit", "http": api | submit},
            {"name": "finished", "dependsOn": ["submit"], "sensor": {"interval": "100ms"}, "http": api | poll},
            {"name": "refused", "http": api | {"path": "/refuse", "query": {"quote": "Authorization"}}},
            params={"who": {}},
        )
        status = kube.finished(kube.trigger("calls", params={"who": "$(HOME)"}))
    [unsuccessful] = status["tasks"]
    assert (unsuccessful["name"], unsuccessful["reason"]) == ("refused", "HttpStatus")
    assert unsuccessful["message"] == f"GET {web.url}/refuse: 401 Unauthorized: ***"
    [job] = web.calls_to("/jobs")
    assert (json.loads(job.body), job.headers["Authorization"]) == ({"who": "$(HOME)"}, f"Bearer {TOKEN}")
    assert job.headers["Idempotency-Key"] and len(web.calls_to("/polls/POST/")) == 2
    assert TOKEN not in json.dumps([status, kube.list("Event")])
