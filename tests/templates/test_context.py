import re
from datetime import date
from decimal import Decimal

import pytest

from dagwright.core.failures import TaskError
from dagwright.core.lookups import Pull
from dagwright.resources.modes import Mode
from dagwright.runtime.values import decode, encode
from dagwright.templates.names import RenderContext
from dagwright.templates.rendering import render_all
from tests.conformance import cases
from tests.templates.helpers import DAY, NEXT_DAY, Known, evaluate, facts, plan_of, render

pytestmark = pytest.mark.asyncio(loop_scope="module")

# A loop is never cheap, so this sends a template to a worker.
IN_A_WORKER = "{% for _ in [] %}{% endfor %}"


@pytest.mark.parametrize("prefix", ["", IN_A_WORKER], ids=["here", "worker"])
@pytest.mark.parametrize("case", cases("templates"), ids=lambda case: case["template"])
async def test_agrees_with_airflow(renderer, case, prefix):
    context = case["context"]
    rendering = render(
        renderer,
        {"script": "true", "env": {"OUT": prefix + case["template"]}},
        Known(variables=context["variables"]),
        **{name: context[name] for name in ("dag_id", "task_id", "run_id", "logical_date", "run_after", "conf")},
        interval_start=context["data_interval_start"],
        interval_end=context["data_interval_end"],
        params=context["params"] | context["conf"],
    )
    if case["result"] == "error":
        with pytest.raises(TaskError, match=r"^env\.OUT: "):
            await rendering
    else:
        assert (await rendering).env["OUT"] == case["result"]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ params.big }}", 2**63 + 1),
        ("{{ params.big }}\n", 2**63 + 1),
        (" {{ params.big }}", f" {2**63 + 1}"),
        ("{{ params.text }}", "[1]"),
        ("{{ params.items }}", [1, 2]),
        ("{{ params.items() | list | length }}", 3),
        ("{{ params.items | map('string') }}", ["1", "2"]),
        ("{{ params.items | tojson }}", "[1, 2]"),
        ("{{ (1, 2) }}", [1, 2]),
        ("{{ range(2) }}", [0, 1]),
        ("{{ none }}", None),
        ("{{ 1 if false }}", ""),
        ("{{ {'at': logical_date, 'day': logical_date.date()} }}", {"at": DAY, "day": "2024-02-29"}),
        ("{{ data_interval_end - data_interval_start }}", "86400s"),
        ({"{{ ds }}": ["{{ ds }}", 1]}, {"{{ ds }}": ["2024-02-29", 1]}),
    ],
)
async def test_a_single_expression_keeps_its_type(renderer, template, expected):
    result = await evaluate(renderer, template, params={"big": 2**63 + 1, "text": "[1]", "items": [1, 2]})
    assert (result, type(result)) == (expected, type(expected))


async def test_dates_are_in_the_zone_of_the_dag(renderer):
    found = await evaluate(
        renderer, "{{ [ds, ts, logical_date.add(days=11).isoformat()] }}", time_zone="America/New_York"
    )
    assert found == ["2024-02-28", "2024-02-28T19:00:00-05:00", "2024-03-10T19:00:00-04:00"]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ run.outcome }} {{ run.failed_tasks | join(',') }}", "Failed a,b"),
        ("{{ item.city }} {{ ti.map_index }}", "Oslo 2"),
        ("{{ prev_data_interval_end_success | ds }} {{ prev_end_date_success.month }}", "2024-02-29 3"),
        ("{{ triggering_asset_events.orders[0].timestamp | ds }}", "2024-03-01"),
        ("{{ dag_run.get_task_instance('a').state }} {{ dag_run.get_task_instance('z') }}", "failed None"),
        ("{{ ti.xcom_pull('a').rows }} {{ ti.xcom_pull(task_ids=('a', 'z'), default=0)[1] }}", "7 0"),
        ("{{ var.value.nope | default('x') }} {{ 'nope' in var.value }}", "x False"),
    ],
)
async def test_the_context(renderer, template, expected):
    result = await evaluate(
        renderer,
        template,
        Known(xcoms={"a": {"rows": 7}}, states={"a": "failed"}),
        outcome="Failed",
        failed_tasks=["a", "b"],
        item={"city": "Oslo"},
        map_index=2,
        previous_success={"interval_end": DAY, "finished_at": NEXT_DAY},
        asset_events={"orders": [{"timestamp": NEXT_DAY}]},
    )
    assert result == expected


@pytest.mark.parametrize("prefix", ["", IN_A_WORKER])
async def test_a_value_is_pulled_once_and_only_if_it_is_used(renderer, prefix):
    known = Known(xcoms={"a": "b", "b": "{{ ds }}"})
    template = "{{ ti.xcom_pull(ti.xcom_pull('a')) }} {{ ti.xcom_pull('a') or ti.xcom_pull('c') }}"
    assert await evaluate(renderer, prefix + template, known) == "{{ ds }} b"
    assert known.pulls == [Pull("a"), Pull("b")]


@pytest.mark.parametrize("prefix", ["", IN_A_WORKER])
async def test_a_refused_lookup_fails_the_task_for_its_own_reason(renderer, prefix):
    with pytest.raises(TaskError) as raised:
        await evaluate(renderer, prefix + "{{ ti.xcom_pull('a', key='password') | default('') }}")
    assert raised.value.reason == "SensitiveXCom"


async def test_python_values_pass_between_tasks_with_their_types(renderer):
    value = {"day": date(2024, 1, 2), "sum": Decimal("1.10"), "pair": (1, 2)}
    known = Known(xcoms={"a": encode(value)})
    kwargs = {"all": "{{ ti.xcom_pull('a') }}", "text": "on {{ ti.xcom_pull('a').day }}"}
    task = await render(renderer, {"python": {"source": "{{ ds }}", "kwargs": kwargs}}, known)
    assert decode(task.python.kwargs) == {"all": value, "text": "on 2024-01-02"}
    assert task.python.source == "{{ ds }}"
    task = await render(renderer, {"trigger": {"dag": "other", "params": kwargs["all"]}}, known)
    assert task.trigger.params == {"day": "2024-01-02", "sum": "1.10", "pair": [1, 2]}
    assert await evaluate(renderer, "{{ ti.xcom_pull('a').pair }}", known) == [1, 2]


async def test_every_templated_field_is_filled_in(renderer):
    secret = {"secretKeyRef": {"name": "db", "key": "uri"}}
    task = await render(
        renderer,
        {
            "command": ["load", "--day={{ ds }}"],
            "args": ["$({{ params.n }})"],
            "image": "loader:{{ params.n }}",
            "env": {"N": "{{ params.n }}", "ON": True, "URI": secret},
            "resources": {"limits": {"memory": "{{ params.n }}Gi", "cpu": 1}},
        },
        params={"n": 3},
    )
    assert (task.command, task.args, task.image) == (["load", "--day=2024-02-29"], ["$(3)"], "loader:3")
    assert task.env == {"N": "3", "ON": "true", "URI": secret}
    assert task.resources.limits == {"memory": "3Gi", "cpu": 1}
    task = await render(renderer, {"wait": {"until": "{{ data_interval_end }}"}})
    assert task.wait.until == NEXT_DAY
    task = await render(
        renderer, {"wait": {"dag": {"name": "{{ dag.dag_id }}", "offset": "{{ macros.timedelta(-1) }}"}}}
    )
    assert (task.wait.dag.name, task.wait.dag.offset) == ("sales", "-86400s")


class Watched:
    """Facts that note which of them are read."""

    def __init__(self):
        self.read = set()

    def __getattr__(self, name):
        self.read.add(name)
        return getattr(facts(), name)


@pytest.mark.parametrize(
    ("template", "read"),
    [
        ("{{ ds }}", {"logical_date", "time_zone"}),
        ("{{ dag_run.run_id }} {{ ti.max_tries }}", {"run_id", "retries", "uncounted_tries"}),
        ("{{ upstream_states }} {{ idempotency_key }}", {"upstream_states", "idempotency_key"}),
    ],
)
async def test_a_template_reads_only_the_facts_that_it_uses(template, read):
    watched = Watched()
    render_all([("here", template, Mode.TEXT)], RenderContext(watched, None), 1000)
    assert watched.read == read


async def test_a_task_without_templates_is_left_alone(renderer):
    plan = plan_of({"script": "echo ${#HOME} {a,b}\n"})
    assert await renderer.render(plan.tasks["load"], plan.spec, None, None, "") is plan.tasks["load"]


@pytest.mark.parametrize(
    ("task", "reason", "message"),
    [
        ({"args": ["{{ 1 // 0 }}"]}, "TemplateError", "args[0]: ZeroDivisionError"),
        ({"args": ["{{ var.value.x }}"]}, "TemplateError", 'no variable "x"'),
        ({"args": ["{{ '\\x00' }}"]}, "UnsafeValue", "NUL"),
        ({"args": ["{{ 'é' * 70000 }}"]}, "ValueTooLarge", "140,000 bytes"),
        ({"script": "echo {{ '$' * 130000 }}"}, "ValueTooLarge", "122,880"),
        ({"wait": {"duration": "{{ 5 }}"}}, "TemplateError", "wait.duration: '5' is not a duration"),
        ({"wait": {"until": "{{ none }}"}}, "TemplateError", "gives None"),
        ({"trigger": {"dag": "a", "params": "{{ [1] }}"}}, "TemplateError", "must be a mapping"),
        ({"trigger": {"dag": "a", "params": {"a": "{{ ds.upper }}"}}}, "TemplateError", "Call it"),
        ({"trigger": {"dag": "a", "params": {"a": "{{ [params.x] }}"}}}, "TemplateError", "no attribute 'x'"),
    ],
)
async def test_a_failure_names_the_field_and_the_cause(renderer, task, reason, message):
    with pytest.raises(TaskError, match=re.escape(message)) as raised:
        await render(renderer, task)
    assert raised.value.reason == reason
