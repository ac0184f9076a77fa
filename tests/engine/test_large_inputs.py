"""Large params, XComs and lists of updates cost each instance nothing extra, and a live attempt does not hold them."""

import json
import math

import pytest

from dagwright.core import json_text, launches
from dagwright.core.differences import Unloaded
from dagwright.core.lookups import Pull
from dagwright.core.progress import Progress
from dagwright.store import values
from tests.engine.test_xcoms import answers
from tests.engine.world import Act, python, task


def rows(count):
    return [f"{n:0400}" for n in range(count)]


def each(count, *after, when):
    return task("use", *after, empty=True, expand={"n": list(range(count))}, when=when)


def of_param(world, count):
    return world.run(each(count, when="{{ params.rows[item.n] }}"), params={"rows": {"default": rows(count)}})


def of_xcom(world, count):
    world.acts["a"] = Act(returns=rows(count))
    return world.run(python("a"), each(count, "a", when="{{ ti.xcom_pull('a')[item.n] }}"))


def of_upstream(world, count):
    names = [f"t{n}" for n in range(count)]
    use = each(count, *names, when="{{ task.upstream_task_ids[item.n] }}")
    return world.run(*(task(name, empty=True) for name in names), use)


def of_updates(world, count):
    use = each(count, when="{{ triggering_asset_events.part[item.n].timestamp }}")
    world.dag(use, name=f"consumer-{count}", schedule={"assets": {"all": ["part", "done"]}})
    world.wait(5)
    parts = task("parts", empty=True, expand={"n": list(range(count))}, outlets=["part"])
    world.run(parts, task("end", "parts", empty=True, outlets=["done"]))
    run = world.until(lambda: world.records(f"consumer-{count}"))[0].name
    world.until(lambda: run in world.server.objects["dagruns"])
    world.finish(run)
    world.delete(f"consumer-{count}", "dags")
    return run


def counting(monkeypatch, holder, name, size_of):
    """A list that gets the size of each result of that function."""
    sizes, function = [], getattr(holder, name)

    def counted(*arguments):
        sizes.append(size_of(result := function(*arguments)))
        return result

    monkeypatch.setattr(holder, name, counted)
    return sizes


@pytest.mark.parametrize("case", [of_param, of_xcom, of_upstream, of_updates])
def test_twice_the_instances_on_twice_the_input_is_twice_the_work(world, monkeypatch, case):
    written = counting(monkeypatch, json_text, "_dumps", len)
    read = counting(monkeypatch, values, "read_value", lambda value: len(value.text) if value else 0)
    states = counting(monkeypatch, Progress, "state", lambda _: 1)

    def work_of(count):
        before = sum(written), sum(read), sum(states), world.processes.bytes_written
        assert world.status(case(world, count))["counts"].keys() == {"success"}
        after = sum(written), sum(read), sum(states), world.processes.bytes_written
        return [total - earlier for total, earlier in zip(after, before, strict=True)]

    smaller, larger = work_of(400), work_of(800)
    assert [large <= 2.2 * small for small, large in zip(smaller, larger, strict=True)] == [True] * 4, (smaller, larger)


def test_pods_share_the_text_of_their_params(world, monkeypatch):
    texts = counting(monkeypatch, launches, "as_text", len)
    world.run(python("a", expand={"n": list(range(20))}), params={"rows": {"default": rows(100)}})
    assert json.loads(world.ran("a")[-1].env["DAG_PARAM_ROWS"]) == rows(100)
    assert sum(texts) < 3 * 40_000


def test_each_item_of_a_group_sees_its_own_upstream_states(world):
    world.acts["a"] = lambda execution: Act(exit=execution.index % 2)
    last = task("b", "a", "first", group="g", triggerRule="all_done")
    world.run(task("first"), task("a", "first", group="g"), last, groups=[{"name": "g", "expand": {"n": [0, 1, 2]}}])
    seen = {each.index: json.loads(each.env["DAG_UPSTREAM_STATES"]) for each in world.ran("b")}
    assert seen == {n: {"a": "failed" if n == 1 else "success", "first": "success"} for n in range(3)}


def test_a_large_argument_is_held_only_by_the_database_also_after_a_restart(world):
    world.nodes.start_seconds = 20
    world.acts["a"] = Act(returns=["é\n" * 50_000])
    loaded = []

    async def load(api):
        loaded.append(await api.with_arguments(world.ran("b")[0].rendered, math.inf))

    world.acts["b"] = Act(first=load)
    run = world.begin(python("a"), python("b", "a", kwargs={"in": {"big": "{{ ti.xcom_pull('a') }}"}, "n": "{{ 1 }}"}))

    def held():
        attempts = [each for run in world.operator.engine.runs.live.values() for each in run.attempts.values()]
        return [each.task.python.kwargs for each in attempts if each.task.name == "b"]

    world.wait(1)
    expected = {"in": {"big": Unloaded(400_004)}, "n": 1}
    assert world.until(held) == [expected]
    world.wait(1)
    world.restart()
    assert world.finish(run) == "Succeeded"
    assert world.ran("b")[0].rendered.python.kwargs == expected
    assert loaded[0].python.kwargs["in"]["big"].parse() == ["é\n" * 50_000]


def test_a_default_counts_towards_the_limit_on_a_join(world):
    pulls = (Pull("a", default="x" * 100_000, map_indexes=list(range(count))) for count in (3, 400))
    got = answers(world, "a", *(("pull", pull) for pull in pulls))
    world.run(python("a"))
    assert got == [["x" * 100_000] * 3, "XComTooLarge"]
