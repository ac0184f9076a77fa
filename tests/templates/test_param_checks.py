"""The operator checks params as `resolve_params` does, but never for long on the event loop."""

import asyncio

import pytest

from dagwright.core.params import resolve_params
from dagwright.core.threads import call_inline
from dagwright.engine.checking import check_dag
from dagwright.resources.base import API_VERSION
from dagwright.resources.dag import Dag
from dagwright.resources.problems import InvalidError
from dagwright.resources.settings import Limits, Settings
from dagwright.templates.renderer import Renderer

UNIQUE = {"uniqueItems": True}


@pytest.fixture
async def renderer(processes):
    async with Renderer(Limits(), processes.new) as renderer:
        yield renderer


def dag_with(script="true", **params):
    spec = {"params": params, "tasks": [{"name": "a", "script": script}]}
    return Dag.model_validate({"apiVersion": API_VERSION, "kind": "Dag", "metadata": {"name": "d"}, "spec": spec})


@pytest.mark.parametrize(
    ("schema", "good", "bad", "needs_worker"),
    [
        ({"type": "integer", "minimum": 1}, str(2**70), 0, False),
        ({"type": "array", "items": {"enum": ["a", "b"]}}, ["a"], ["c"], False),
        ({"type": "string", "format": "date"}, "2024-02-29", "2023-02-29", False),
        ({"format": "duration"}, "PT5M", "5m", False),
        ({"format": "uri"}, "s3://lake/" + "x" * 10_000, "lake/" + "x" * 10_000, True),
        ({"type": "string"}, "x" * 10_000, ["x" * 10_000], True),
        ({"pattern": "^é+$"}, "éé", "e", True),
        (UNIQUE, [1, True], [{"a": 1}, {"a": 1.0}], True),
    ],
)
async def test_the_outcome_is_that_of_resolve_params(renderer, processes, schema, good, bad, needs_worker):
    spec = dag_with(p={"schema": schema}, other={"default": 1}).spec
    assert await renderer.check_params(spec, {"p": good}, "a/b") == resolve_params(spec, {"p": good})
    with pytest.raises(InvalidError) as expected:
        resolve_params(spec, {"p": bad, "othre": 1})
    with pytest.raises(InvalidError) as got:
        await renderer.check_params(spec, {"p": bad, "othre": 1}, "a/b")
    assert (got.value.problems, bool(processes.started)) == (expected.value.problems, needs_worker)


async def test_values_without_a_schema_are_checked_without_suspending(renderer):
    spec = dag_with(free={}, strict={"schema": UNIQUE, "default": []}).spec
    with pytest.raises(StopIteration) as done:
        renderer.check_params(spec, {"free": 1}, "a/b").send(None)
    assert done.value.value == {"free": 1, "strict": []}


async def test_the_same_values_are_checked_once(renderer, processes):
    spec, given = dag_with(p={"schema": UNIQUE}).spec, {"p": ["x" * 10_000]}
    await asyncio.gather(*(renderer.check_params(spec, given, "a/b") for _ in range(53)))
    await renderer.check_params(spec, given, "a/b")
    assert 10_000 < processes.bytes_written < 11_000
    with pytest.raises(InvalidError, match="too long"):
        await renderer.check_params(dag_with(p={"schema": {"items": {"maxLength": 1}}}).spec, {"p": ["xx"]}, "a/b")


async def test_a_check_that_takes_too_long_leaves_the_loop_free():
    spec = dag_with(p={"schema": {"pattern": "^(a+)+$"}}).spec
    async with Renderer(Limits()) as renderer:
        hostile = asyncio.create_task(renderer.check_params(spec, {"p": "a" * 60 + "!"}, "hostile/dag"))
        await asyncio.sleep(0)
        assert not hostile.done()
        assert await renderer.check_params(spec, {"p": "aa"}, "other/dag") == {"p": "aa"}
        with pytest.raises(InvalidError, match="Simplify a pattern"):
            await hostile


async def test_only_the_first_unknown_params_are_named(renderer):
    with pytest.raises(InvalidError) as refusal:
        await renderer.check_params(dag_with(p={"default": 1}).spec, {f"p{n}": n for n in range(10_000)}, "a/b")
    assert len(refusal.value.problems) == 10


async def test_a_dag_is_checked_alike_in_a_thread(renderer):
    dag = dag_with("{{ dz }}" + " {{ ds }}" * 1000, p={"schema": UNIQUE, "default": [1, 1]}, q={"schema": {"type": 5}})
    with pytest.raises(InvalidError) as inline:
        async with Renderer(Limits(), in_thread=call_inline) as without_threads:
            await check_dag(dag, Settings(), without_threads)
    with pytest.raises(InvalidError) as threaded:
        await check_dag(dag, Settings(), renderer, asyncio.to_thread)
    assert threaded.value.problems == inline.value.problems
    assert [problem.path[-1] for problem in inline.value.problems] == ["default", "schema", "script"]
