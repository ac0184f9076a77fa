"""The templates of a Dag's `triggers`."""

import json

import pytest
from pydantic import ValidationError

from dagwright.core.failures import TaskError
from dagwright.gateway.uploads import LARGEST_BODY
from dagwright.resources.triggers import Trigger
from tests.templates.helpers import plan_of, problems

pytestmark = pytest.mark.asyncio(loop_scope="module")

PUSH = {"ref": "main", "after": "{{ 7 * 7 }}", "size": 3, "commits": [{"id": "a"}, {"id": "b"}]}
PING = {"zen": "Keep it logically awesome."}
# Trailing blanks make a body too large to render in this process.
both_ways = pytest.mark.parametrize("padding", [b"", b"\n " * 100_000], ids=["inline", "worker"])


async def answer(renderer, body, padding=b"", **fields):
    text = body if isinstance(body, bytes) else json.dumps(body, indent=1).encode()
    text = text[:1] + padding + text[1:]
    trigger = Trigger.model_validate({"name": "push", **fields})
    return await renderer.render_trigger(trigger, text, {"X-GitHub-Event": "push"}, {"env": "prod"}, "default/ci")


@both_ways
async def test_params_keep_their_types_and_the_bodys_text_stays_data(renderer, padding):
    params = {
        "sha": "{{ body.after }}",
        "deep": {"size": "{{ body.size }}", "first": ["{{ body.commits[0] }}"]},
        "text": "{{ headers['x-github-event'] }} to {{ query.env }} by {{ macros.ds_add('2026-03-01', 1) }}",
        "fixed": 1,
        "none": "{{ run_id | default('no run') }}, {{ var.value.x if var is defined else 'no variables' }}",
    }
    assert await answer(renderer, PUSH, padding, when="{{ body.ref == 'main' }}", params=params) == {
        "sha": "{{ 7 * 7 }}",
        "deep": {"size": 3, "first": [{"id": "a"}]},
        "text": "push to prod by 2026-03-02",
        "fixed": 1,
        "none": "no run, no variables",
    }


@pytest.mark.parametrize(
    "condition",
    [
        "body.ref == 'main'",
        "body.ref != 'gh-pages'",
        "body.ref not in ['gh-pages']",
        "body.ref.startswith('ma')",
        "body.ref.split('/')[-1] == 'main'",
        "body.commits[0].id",
        "body.size + 1 > 2",
        "body.action == 'opened' or body.ref == 'main'",
        "body.ref and not body.deleted",
    ],
)
async def test_a_condition_on_what_the_event_lacks_is_false(renderer, condition):
    fields = {"when": f"{{{{ {condition} }}}}", "params": {"ref": "{{ body.ref }}"}}
    assert await answer(renderer, PUSH, **fields) == {"ref": "main"}
    assert await answer(renderer, PING, **fields) is None


@both_ways
@pytest.mark.parametrize("body", [b"a=1&b=2", b"1,2", b"[", b'{"a":', b'["a\nb"]', b'["\xff"]', b"[" * 50_000], ids=len)
async def test_a_body_that_is_not_json_is_refused_only_if_it_is_read(renderer, body, padding):
    assert await answer(renderer, body, padding, params={"env": "{{ query.env }}"}) == {"env": "prod"}
    with pytest.raises(TaskError, match="when: the body cannot be read as JSON"):
        await answer(renderer, body, padding, when="{{ body.ref }}")
    assert await answer(renderer, PUSH, padding, when="{{ body.ref }}") == {}


async def test_an_empty_body_has_no_members(renderer):
    assert await answer(renderer, b"", params={"ref": "{{ body.ref | default('main') }}"}) == {"ref": "main"}


async def test_a_param_that_the_event_lacks_is_named(renderer):
    with pytest.raises(TaskError, match=r"params\.sha: .* no attribute 'after'"):
        await answer(renderer, PING, params={"sha": "{{ body.after }}"})


async def test_the_largest_body_is_read_but_cannot_become_the_params(renderer):
    body = json.dumps({"ref": "main", "commits": [{"message": "x" * 12_000}] * 690}).encode()
    assert 0.98 < len(body) / LARGEST_BODY < 1
    assert await answer(renderer, body, params={"count": "{{ body.commits | length }}"}) == {"count": 690}
    with pytest.raises(TaskError, match=r"params: .* over the limit of 1,048,576"):
        await answer(renderer, body, params={"some": "{{ body.commits[:100] }}"})


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"when": "{{ bdy.ref }}"}, 'when: no name "bdy" in a trigger. Did you mean "body"?'),
        ({"when": "body.ref == 'main'"}, "when: this is plain text"),
        ({"when": "{{ headers['X-Event'] }}"}, "when: the names of headers are in lower case"),
        ({"when": "{{ body | nothing }}"}, 'when: no filter "nothing"'),
        ({"params": {"sha": "{{ ds }}"}}, 'params.sha: no name "ds" in a trigger. It has body'),
        ({"params": {"sha": "{{ macros.nothing }}"}}, 'params.sha: macros has no "nothing"'),
        ({"params": {"sha": {"{{ body.a }}": 1}}}, "a key cannot be a template"),
        ({"params": {"sha": "a", "shaa": "b"}}, 'params.shaa: the Dag has no such param. Did you mean "sha"?'),
        ({"params": {}}, "params.sha: the Dag requires this param"),
    ],
)
async def test_mistakes_are_found_when_the_dag_is_checked(renderer, fields, problem):
    triggers = [{"name": "good", "params": {"sha": "{{ body.after }}"}}, {"name": "bad", "params": {"sha": 1}} | fields]
    [found] = await problems(renderer, {"script": "true"}, params={"sha": {}}, triggers=triggers)
    assert found.startswith("triggers[1].")
    assert problem in found


async def test_each_trigger_has_a_name_and_a_key_of_its_own():
    spec = plan_of({"script": "true"}, triggers=[{"name": "push"}, {"name": "tag", "secretKey": "github"}]).spec
    assert [each.key_in_secret("ci") for each in spec.triggers] == ["ci.push", "github"]
    for names in (["a", "a"], ["A"], ["a-"], ["a" * 64], [f"a{number}" for number in range(21)]):
        with pytest.raises(ValidationError, match="triggers"):
            plan_of({"script": "true"}, triggers=[{"name": name} for name in names])
