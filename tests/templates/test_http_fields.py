"""A value in an `http` task's address, path or header stays in its place. Nothing here sends a request."""

from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from dagwright.core.failures import TaskError
from dagwright.shell.quoting import UnsafeValueError
from dagwright.templates.syntax import Code
from dagwright.templates.urls import join_url
from tests.templates.helpers import Known, plan_of, problems, render

PARAMS = {"v": {"default": "a"}, "region": {"default": "eu", "schema": {"enum": ["eu", "us"]}}}
in_loop = pytest.mark.asyncio(loop_scope="module")


def task(**fields):
    return {"http": fields if fields.keys() & {"url", "connection"} else {"connection": "api", **fields}}


@in_loop
@pytest.mark.parametrize(
    ("field", "template", "value", "expected"),
    [
        ("path", "/a/{{ params.v }}", "b/c?d#e@f\r\n%2e", "/a/b%2Fc%3Fd%23e%40f%0D%0A%252e"),
        ("path", "{{ params.v }}", "//b.test", "%2F%2Fb.test"),
        ("path", "/a?to={{ params.v }}&b={{ '' }}", "../&", "/a?to=..%2F%26&b="),
        ("path", "/a/{{ params.v | safe }}{{ '?all=1' if true else '' }}", "b/c", "/a/b/c?all=1"),
        ("path", "{% for part in params.v %}/{{ part }}{% endfor %}", ["a b", "c"], "/a%20b/c"),
        ("url", "https://a.test/{{ params.v }}.csv", "@b.test/", "https://a.test/%40b.test%2F.csv"),
        ("url", "{{ var.value.base }}/{{ params.v }}", "a/b", "https://a.test/v1/a%2Fb"),
        ("url", "https://{{ params.v }}.a.test/", "eu-1", "https://eu-1.a.test/"),
    ],
)
async def test_a_value_is_one_piece(renderer, field, template, value, expected):
    known = Known(variables={"base": "https://a.test/v1"})
    rendered = await render(renderer, task(**{field: template}), known, params={"v": value})
    assert getattr(rendered.http, field) == expected


@in_loop
@pytest.mark.parametrize(
    ("fields", "value", "words"),
    [
        ({"path": "/jobs/{{ params.v }}"}, "..", "would lead out"),
        ({"path": "/jobs/{{ params.v }}"}, "a/../../admin", "would lead out"),
        ({"path": "/jobs/{{ params.v }}"}, "..\\admin", "would lead out"),
        ({"path": "/jobs/{{ params.v }}"}, "", "names another resource"),
        ({"path": "/jobs/{{ params.v }}{{ params.v }}/log"}, ".", "names another resource"),
        ({"url": "https://a.test/jobs/{{ params.v }}?all"}, ".", "names another resource"),
        ({"url": "https://{{ params.v }}.a.test/"}, "b.test/", "cannot be part of a host"),
        ({"url": "https://a.test{{ params.v }}"}, "@b.test", "cannot be part of a host"),
        ({"url": "https://{{ params.v }}/"}, 2130706433, "no valid host"),
        ({"url": "{{ params.v }}"}, "file:///notes", "must start with http"),
        ({"headers": {"X-A": "{{ params.v }}"}}, "a\r\nX-B: b", "http.headers.X-A: the value has a line break"),
        ({"json": "{{ params.v }}"}, None, "would turn the POST into a GET"),
        ({"connection": "{{ params.v }}"}, ["other"], "may have only letters"),
    ],
)
async def test_a_value_that_would_change_the_request_fails_the_task(renderer, fields, value, words):
    with pytest.raises(TaskError, match=words):
        await render(renderer, task(**fields), params={"v": value})


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("./\\?#@:%&=; \r\na2eé"))
def test_any_value_is_refused_or_arrives_whole(value):
    try:
        url = urlsplit(join_url([Code("https://a.test/jobs/"), value, Code("/log?q="), value], has_host=True))
    except UnsafeValueError:
        assert ".." in value or value in ("", ".")
    else:
        assert (url.netloc, list(map(unquote, url.path.split("/")))) == ("a.test", ["", "jobs", value, "log"])
        assert (unquote(url.query), url.query.count("="), url.fragment) == (f"q={value}", 1, "")


@in_loop
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"url": "{{ params.v }}"}, 'http.url: the param "v" chooses which host the task calls'),
        ({"url": "https://{{ params.v }}.a.test/"}, "chooses which host"),
        ({"url": "https://a.test{{ params.v }}"}, "chooses which host"),
        ({"url": "{{ 'https:' }}//{{ params.v }}"}, "chooses which host"),
        ({"url": "https://a.test{% if ds %}/{% endif %}{{ params.v }}"}, "chooses which host"),
        ({"url": "{% filter trim %}{{ params.v }}{% endfilter %}"}, "chooses which host"),
        ({"url": "https://{{ run_id }}/"}, "the run's name chooses which host"),
        ({"headers": {"host": "{{ params.v }}"}}, "chooses which host"),
        ({"connection": "api-{{ params.v }}"}, "chooses which Secret"),
        ({"url": "a.test/jobs"}, "http.url: must start with http"),
        ({"url": "https://me:word@a.test"}, "Put those in a connection"),
        ({"url": "https://a.test:port"}, "no valid host and port"),
        ({"path": "https://a.test"}, "Use `url`"),
        ({"headers": {"X A": "b"}}, "cannot be the name of a header"),
        ({"headers": {"X-A": "b\n"}}, "has a line break"),
        ({"headers": {"X-A": ["{{ ds }}"]}}, "must be text"),
        ({"headers": {"Content-Length": 1}}, "is set from the body"),
        ({"query": {"{{ ds }}": 1}}, "a key cannot be a template"),
        ({"json": {}, "body": ""}, "set json or body, not both"),
        ({"until": "{{ response.statusCode == 200 }}"}, 'response has no "statusCode". Did you mean "status"?'),
        ({"until": "{{ 'a' in response['body'] }}"}, "It has status, headers, json, text"),
        ({"path": "/{{ response.json }}"}, 'no name "response"'),
        ({"timeout": "0s"}, "longer than 0s"),
    ],
)
async def test_what_validation_finds(renderer, fields, words):
    (problem,) = await problems(renderer, task(**fields), params=PARAMS)
    assert words in problem


@in_loop
@pytest.mark.parametrize(
    "fields",
    [
        {"url": "https://{{ params.region }}.a.test/{{ params.v }}/{{ run_id }}", "until": "{{ response.json.a }}"},
        {"url": "{{ ti.xcom_pull('a').next }}?q={{ params.v }}"},
        {"connection": "api-{{ params.region }}", "path": "{{ params.v }}", "headers": {"X-A": "{{ params.v }}"}},
    ],
)
async def test_what_it_lets_pass(renderer, fields):
    assert await problems(renderer, task(**fields), params=PARAMS) == []


@pytest.mark.parametrize("http", [{}, {"url": "http://a", "connection": "a"}, {"url": "http://a", "expect": [20]}])
def test_what_the_model_refuses(http):
    with pytest.raises(ValidationError):
        plan_of({"http": http})
