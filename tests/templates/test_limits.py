import asyncio

import psutil
import pytest

from dagwright.core.failures import TaskError
from dagwright.resources.settings import Limits
from dagwright.templates import workers
from dagwright.templates.renderer import Renderer
from tests.templates.helpers import Known, evaluate, problems, render

ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
LOOP = "{% for n in [1, 2] %}{{ n }}{% endfor %}"


@pytest.fixture
async def renderer():
    async with Renderer(Limits()) as renderer:
        yield renderer
    assert not running_workers()


def running_workers():
    children = (child.as_dict(["cmdline"]) for child in psutil.Process().children())
    return [child for child in children if "dagwright.templates.worker" in (child["cmdline"] or ())]


def memory_limits():
    return sorted(int(worker["cmdline"][-1]) for worker in running_workers())


async def test_other_dags_go_on_while_templates_run_into_the_limit_on_time(renderer):
    hostile = [asyncio.create_task(evaluate(renderer, ENDLESS, owner="default/loops")) for _ in range(5)]
    power = asyncio.create_task(evaluate(renderer, "{{ 9**(9**9) }}", owner="other/powers"))
    await asyncio.sleep(0)
    assert await evaluate(renderer, LOOP) == "12"
    assert not any(task.done() for task in (*hostile, power))
    for task in hostile[1:]:
        task.cancel()
    for task in (hostile[0], power):
        with pytest.raises(TaskError, match="limit of 2 s of CPU"):
            await task
    assert await evaluate(renderer, LOOP, owner="default/loops") == "12"


async def test_the_limits_on_size(renderer):
    doubling = "{{ " + "[" * 40 + "'\\\\'" + "] | string" * 40 + " }}"
    for template, message in [
        ("{{ 'a' * 10**10 }}", "160 MiB of memory"),
        ("{{ 'a' | center(9999999999) }}", "160 MiB of memory"),
        ("{{ '%9999999999d' is even }}", "160 MiB of memory"),
        (doubling, "more than the limit"),
        ("{{ ['a' * 10**6] * 20 }}", "give more than the limit"),
        ("{% for n in range(2000) %}{{ var.value.get(n) }}{% endfor %}", "limit of 1,000 values"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "RecursionError"),
        ("{{ var.value | first }}", "not iterable"),
    ]:
        with pytest.raises(TaskError, match=message):
            await evaluate(renderer, template)
    assert await evaluate(renderer, LOOP) == "12"


async def test_checking_evaluates_nothing(renderer):
    assert await problems(renderer, {"args": ["{{ 9**(9**9) }}", "{{ 'a' * 10**10 }}", ENDLESS]}) == []
    assert not running_workers()
    (problem,) = await problems(renderer, {"args": ["{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}"]})
    assert "nested too deeply" in problem


async def test_large_values_pass_through(renderer):
    rows = [f"row {n:0100}" for n in range(50_000)]
    task = await render(
        renderer, {"python": {"source": "", "kwargs": {"rows": "{{ ti.xcom_pull('a') }}"}}}, Known({"a": rows})
    )
    assert task.python.kwargs["rows"].parse() == rows


async def test_what_outgrows_a_small_worker_is_rendered_in_the_large_one(renderer):
    assert await evaluate(renderer, LOOP) == "12"
    assert memory_limits() == [workers.SMALL_MIB]
    assert await evaluate(renderer, "{{ ('a' * 10**8) | length }}") == 10**8
    assert memory_limits() == [workers.LARGE_MIB]


async def test_what_one_dag_has_left_in_a_worker_does_not_count_against_the_next(renderer):
    known = Known({"a": "x" * 30_000_000})
    assert await evaluate(renderer, "{{ ti.xcom_pull('a') | length }}", known, owner="one/dag") == 30_000_000
    assert await evaluate(renderer, "{{ ('a' * 115 * 10**6) | length }}", owner="other/dag") == 115 * 10**6


async def test_the_workers_together_stay_within_the_sum_of_three_limits(renderer):
    await asyncio.gather(*(evaluate(renderer, LOOP, owner=f"tenant-{n % 5}/dag-{n}") for n in range(30)))
    assert memory_limits() == [56, 56, 160]


async def test_a_namespace_with_many_hostile_dags_leaves_a_worker_to_the_others(renderer):
    hostile = [asyncio.create_task(evaluate(renderer, ENDLESS, owner=f"hostile/dag-{n}")) for n in range(10)]
    await asyncio.sleep(0)
    assert [await evaluate(renderer, LOOP) for _ in range(3)] == ["12"] * 3
    assert not any(task.done() for task in hostile)
    for task in hostile:
        task.cancel()
    await asyncio.wait(hostile)


async def test_common_templates_need_no_worker(renderer):
    script = (
        "load {{ ds }} {{ macros.ds_add(ds, -1) }} {{ data_interval_end.strftime('%Y/%m') }} {{ params.n + 1 }} "
        "{{ ti.xcom_pull(task_ids=['a']) | tojson }} {% if var.value.get('env', 'x') == 'prod' %}--force{% endif %}"
    )
    await render(renderer, {"script": script}, params={"n": 1})
    assert not running_workers()


async def test_an_idle_worker_ends(renderer, monkeypatch):
    monkeypatch.setattr(workers, "_IDLE_SECONDS", 0)
    assert await evaluate(renderer, LOOP) == "12"
    async with asyncio.timeout(30):
        while running_workers():
            await asyncio.sleep(0.01)
    assert await evaluate(renderer, LOOP) == "12"


@pytest.mark.parametrize(
    "expression",
    [
        "ds.__class__",
        "ti._scope",
        "ti.xcom_pull.__self__",
        "macros.ds_add.__globals__",
        "macros.uuid.os",
        "macros.json.codecs",
        "'{0.__class__}'.format(ds)",
    ],
)
async def test_a_template_reaches_nothing_of_the_operator(renderer, expression):
    with pytest.raises(TaskError, match=r"unsafe|no attribute"):
        await evaluate(renderer, "{{ " + expression + " }}")
