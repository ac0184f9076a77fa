"""What instances have in common is written and parsed once, and no template can change it for the others."""

import asyncio

import pytest

from dagwright.core.failures import TaskError
from dagwright.core.sharing import SharedDict
from dagwright.resources.settings import Limits
from dagwright.templates import finding, inline, names
from dagwright.templates.renderer import Renderer
from tests.templates.helpers import DAY, Known, evaluate, facts, plan_of

IN_A_WORKER = "{% for _ in [] %}{% endfor %}"


@pytest.fixture
async def renderer(processes):
    async with Renderer(Limits(), processes.new) as renderer:
        yield renderer


def calls_of(monkeypatch, holder, name):
    calls, function = [], getattr(holder, name)
    monkeypatch.setattr(holder, name, lambda *arguments: calls.append(arguments) or function(*arguments))
    return calls


@pytest.mark.parametrize("rows", ["params.rows", "dag_run.conf.rows", "ti.xcom_pull('a')"])
async def test_a_worker_is_sent_a_large_input_once_for_all_instances(renderer, processes, rows):
    values = [f"{n:0100}" for n in range(10_000)]
    given, known = SharedDict({"rows": values}), Known({"a": values})
    for index in range(50):
        got = await evaluate(renderer, f"{{{{ {rows}[item.n] }}}}", known, params=given, conf=given, item={"n": index})
        assert got == values[index]
    assert 10**6 < processes.bytes_written < 1.2 * 10**6


async def test_facts_that_no_template_reads_are_not_sent(renderer, processes):
    large = {"rows": ["x" * 10**6]}
    given = {"params": large, "conf": large, "asset_events": large, "item": {"n": 1}}
    assert await evaluate(renderer, "{{ item.n }}", **given) == 1
    assert not processes.started
    assert await evaluate(renderer, IN_A_WORKER + "{{ item.n }}", **given) == "1"
    assert processes.bytes_written < 2000


async def test_the_times_of_asset_updates_are_converted_once_for_each_zone(renderer, monkeypatch):
    conversions = calls_of(monkeypatch, names.RenderContext, "_time")
    events = SharedDict({"once": [{"timestamp": DAY}] * 10})
    template = "{{ triggering_asset_events.once[ti.map_index].timestamp.hour }}"
    for zone, hour in [("UTC", 0), ("Asia/Tokyo", 9)]:
        for index in range(10):
            assert await evaluate(renderer, template, asset_events=events, map_index=index, time_zone=zone) == hour
    assert len(conversions) == 20


@pytest.mark.parametrize("holder", ["params", "ti.xcom_pull('a')"])
@pytest.mark.parametrize(
    "change",
    [
        "{% do it.rows.append(3) %}",
        "{% do it.rows['append'](3) %}",
        "{% do (it.rows | attr('clear'))() %}",
        "{% do dict.update(it, rows=1) %}",
        "{% set it.rows %}text{% endset %}",
        "{% do it.rows | indent %}",
        "{% do it.values() | map('indent') | list %}",
        "{% do [it.values()] | map('map', 'indent') | map('list') | list %}",
        "{% set range = it.rows.append %}{% do range(3) %}",
        "{% do {'split': it.rows.append}.split(3) %}",
        "{% do {'spl' ~ 'it': it.rows.append}.split(3) %}",
        "{% do namespace(get=it.rows.append).get(3) %}",
        "{% do macros.json.loads('3', parse_int=it.rows.append) %}",
    ],
)
async def test_no_template_changes_what_the_next_one_reads(renderer, holder, change):
    data = SharedDict({"rows": [1, 2]})

    async def run(template):
        return await evaluate(renderer, f"{{% set it = {holder} %}}{template}", Known({"a": data}), params=data)

    assert await run("{{ it }}") == "{'rows': [1, 2]}"
    await asyncio.gather(run(change), return_exceptions=True)
    assert await run("{{ it }}") == "{'rows': [1, 2]}"


async def test_a_template_may_change_its_own_copy(renderer):
    template = "{% do params.rows.append(3) %}{{ params.rows }}"
    assert await evaluate(renderer, template, params=SharedDict({"rows": [1, 2]})) == "[1, 2, 3]"


async def test_a_set_from_a_task_is_not_changed_for_the_next_template(renderer):
    known = Known({"a": {"__dagwright__": "set", "value": [1]}})
    assert await evaluate(renderer, "{{ ti.xcom_pull('a').add(2) }}", known) is None
    assert await evaluate(renderer, "{{ ti.xcom_pull('a') }}", known) == [1]


async def test_a_question_cannot_make_the_operator_parse_much(renderer):
    with pytest.raises(TaskError, match="more than the limit"):
        await evaluate(renderer, "{{ ti.xcom_pull('b', default=ti.xcom_pull('a')) }}", Known({"a": "x" * 3 * 10**6}))


async def test_a_large_task_is_searched_for_templates_once_and_in_a_thread(monkeypatch):
    searches, in_thread = calls_of(monkeypatch, finding, "fields_to_render"), []

    async def run(function, *arguments):
        in_thread.append(function)
        return await asyncio.to_thread(function, *arguments)

    plan = plan_of({"python": {"source": "", "kwargs": {"rows": [0] * 5000, "day": "{{ ds }}"}}})
    async with Renderer(Limits(), in_thread=run) as renderer:
        renders = (renderer.render(plan.tasks["load"], plan.spec, facts(), Known(), "a/b") for _ in range(10))
        assert {task.python.kwargs["day"] for task in await asyncio.gather(*renders)} == {"2024-02-29"}
    assert (len(searches), in_thread.count(finding._listed)) == (1, 1)


async def test_many_cheap_templates_are_spread_over_iterations_of_the_loop(renderer, monkeypatch):
    renders, params = calls_of(monkeypatch, inline, "render_all"), {"rows": [[]] * 4000}
    work = asyncio.gather(*(evaluate(renderer, "{{ params }}", params=params) for _ in range(20)))
    each_iteration = []
    while not work.done():
        await asyncio.sleep(0)
        each_iteration.append(len(renders) - sum(each_iteration))
    assert (sum(each_iteration), max(each_iteration)) == (20, 2)
