import pytest

from dagwright.core.failures import TaskError
from tests.templates.helpers import problems, render

pytestmark = pytest.mark.asyncio(loop_scope="module")

PARAMS = {
    "free": {"default": "a"},
    "tag": {"default": "1", "schema": {"pattern": "^[0-9]+$"}},
    "tools": {"default": ["ls"], "schema": {"type": "array", "items": {"enum": ["ls", "cat"]}}},
    "untyped": {"default": ["ls"], "schema": {"items": {"enum": ["ls"]}}},
}


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ ds ", "the template has an error: unexpected end"),
        ("a\n{{ .State }}\n", "on its line 2"),
        ("{{ ds_nodsh }}", 'Did you mean "ds_nodash"?'),
        ("{{ free }}", 'Did you mean "params.free"?'),
        ("{% if false %}{{ ds | uper }}{% endif %}", 'no filter "uper". Did you mean "upper"?'),
        ("{{ ds is strng }}", 'no test "strng"'),
        ("{{ params.fre }}", 'no param "fre". Did you mean "free"?'),
        ("{{ params['zzz'].upper() }}", "Declare it"),
        ("{{ conn.db.host }}", "$DAG_CONN_"),
        ("{{ execution_date }}", "Use logical_date"),
        ("{{ ti.xcom_pul('a') }}", 'Did you mean "xcom_pull"?'),
        ("{{ macros.ds_ad(ds, 1) }}", 'Did you mean "ds_add"?'),
        ("{{ var.env }}", "It has value, json"),
        ("{{ item.x }}", "there is no item here"),
        ("{% include 'a.sql' %}", "cannot load another"),
        ("{{ ds }}" * 2000 + "{{ nope }}", 'no name "nope"'),
    ],
    ids=lambda text: text[:30],
)
async def test_a_broken_template_is_found(renderer, template, message):
    (problem,) = await problems(renderer, {"script": "true", "env": {"A": template}}, params=PARAMS)
    assert problem.startswith("tasks[0].env.A: ")
    assert message in problem


@pytest.mark.parametrize(
    "template",
    [
        "{{ params.x | default(1) }} {{ params.y | d }} {{ params.get('z') }} {{ params.items() | list }}",
        "{% if params.x is defined %}{{ params.x }}{% endif %}{{ params.y if 'y' in params }}",
        "{{ params.own }} {{ dag_run.conf.any }} {{ nope | default('') }}",
        "{% set d = ds %}{% for a, b in [] %}{{ a }}{{ loop.index }}{{ d }}{% endfor %}{{ range(2) }}",
        "{% macro m(a) %}{{ a }}{% endmacro %}{{ m(1) }} {% raw %}{{ .State }}{% endraw %} ${#name}",
    ],
)
async def test_a_sound_template_passes(renderer, template):
    assert await problems(renderer, {"script": "true", "env": {"A": template}, "params": {"own": 1}}) == []


async def test_extra_params_may_be_undeclared(renderer):
    assert await problems(renderer, {"args": ["{{ params.any }}"]}, extraParams=True) == []


async def test_a_problem_lies_where_the_template_was_written(renderer):
    found = await problems(
        renderer,
        {"script": "echo {{ item.cty }}", "group": "each", "when": "params.free == 'a'"},
        defaults={"env": {"A": "{{ a }}"}},
        groups=[{"name": "each", "expand": {"city": "{{ b }}"}}],
    )
    assert [problem.partition(":")[0] for problem in found] == [
        "groups[0].expand.city",
        "tasks[0].when",
        "tasks[0].script",
        "defaults.env.A",
    ]
    assert 'Did you mean "city"?' in found[2]


@pytest.mark.parametrize(
    ("task", "field"),
    [
        ({"wait": {"duration": "5 minutes"}}, "wait.duration"),
        ({"wait": {"duration": ""}}, "wait.duration"),
        ({"wait": {"until": "2026-02-30"}}, "wait.until"),
        ({"wait": {"dag": {"name": "a", "offset": "1 day"}}}, "wait.dag.offset"),
        ({"trigger": {"dag": "a", "logicalDate": "today"}}, "trigger.logicalDate"),
        ({"trigger": {"dag": "a", "params": "a=1"}}, "trigger.params"),
    ],
)
async def test_a_literal_that_cannot_be_used_is_found(renderer, task, field):
    (problem,) = await problems(renderer, task)
    assert problem.startswith(f"tasks[0].{field}: ")


@pytest.mark.parametrize(
    "task",
    [
        {"image": "app:{{ params.free }}", "args": []},
        {"image": "{{ params.get('free') | lower }}", "args": []},
        {"image": "{{ dag_run.conf.image }}", "args": []},
        {"image": "{{ params[ds] }}", "args": []},
        {"image": "{{ params.own }}", "params": {"own": "busybox"}, "args": []},
        {"image": "{% set name = params.free %}{{ name }}", "args": []},
        {"image": "{{ item.image }}", "args": [], "expand": {"image": "{{ params.free }}"}},
        {"image": "{{ item.image }}", "args": [], "expandItems": "{{ params.free }}"},
        {"image": "{% macro m(a) %}{{ a }}{% endmacro %}{{ m(params.free) }}", "args": []},
        {"image": "{% filter lower %}{{ params.free }}{% endfilter %}", "args": []},
        {"image": "{% block name %}{{ params.free }}{% endblock %}", "args": []},
        {"image": "{% autoescape false %}{{ params.free }}{% endautoescape %}", "args": []},
        {
            "image": "{% macro m() %}{{ caller() }}{% endmacro %}{% call m() %}{{ params.free }}{% endcall %}",
            "args": [],
        },
        {"script": "{% for tool in params.free %}\n{{ tool }}\n{% endfor %}"},
        {"script": "{% for tool in params.untyped %}\n{{ tool }}\n{% endfor %}"},
        {"command": ["{{ params.free }}"]},
        {"command": ["env", "A=b", "/bin/{{ params.free }}"]},
        {"command": ["python", "{{ params.free }}"]},
        {"command": ["sh", "-c", "{{ params.free }}"]},
        {"script": "cd / && if true; then A=b {{ params.free }} --go; fi"},
        {"script": 'echo "$({{ params.free }})"'},
    ],
)
async def test_a_free_param_may_not_choose_what_runs(renderer, task):
    (problem,) = await problems(renderer, task, params=PARAMS)
    assert "an enum or a pattern" in problem


@pytest.mark.parametrize(
    "task",
    [
        {"image": "app:{{ params.tag }}", "args": ["{{ params.free }}"]},
        {"image": "{{ params.free | safe }}", "args": []},
        {"image": "{{ 'a' if params.free else 'b' }}:{{ {'a': 1}[params.free] }}", "args": []},
        {
            "command": ["{{ item.tool }}", "{{ item.a }}"],
            "expand": {"tool": "{{ params.tools }}", "a": ["{{ params.free }}"]},
        },
        {"command": ["timeout", "-k", "1", "{{ params.free }}", "sudo", "-u", "{{ params.free }}", "load"]},
        {"script": "{% for tool in ['a', 'b'] %}\n{{ tool }} {{ params.free }}\n{% endfor %}"},
        {"command": ["{{ item.tool }}"], "expandItems": [{"tool": "ls", "path": "{{ params.free }}"}]},
        {"command": ["python", "load.py", "-c", "{{ params.free }}"]},
        {"script": "A={{ params.free }} load \\\n  {{ params.free }} > {{ params.free }}"},
        {"script": "case a in\n{{ params.free }}) ;;\n{{ params.free }}) ;; esac; a=(\n{{ params.free }})"},
        {"script": "load {% if ds %}{{ params.free }}{% else %}{{ params.free }}{% endif %}"},
        {"script": "{% if ds %}a{% else %}b{% endif %} {{ params.free }}\n{{ 'load' }} {{ params.free }}"},
    ],
)
async def test_a_param_may_be_an_argument_or_choose_from_a_list(renderer, task):
    assert await problems(renderer, task, params=PARAMS) == []


def query(connection):
    return {"sql": {"connection": connection, "statements": ["SELECT 1"]}}


@pytest.mark.parametrize("connection", ["db_{{ params.free }}", "{{ dag_run.conf.db }}", "{{ item.db }}"])
async def test_a_free_param_may_not_choose_a_connection(renderer, connection):
    (problem,) = await problems(renderer, query(connection) | {"expand": {"db": "{{ params.free }}"}}, params=PARAMS)
    assert problem.startswith("tasks[0].sql.connection: ")
    assert "chooses which Secret the task gets" in problem


PULLED = "{{ ti.xcom_pull('a') }}"


def labelled(value):
    return {"args": [], "podTemplate": {"metadata": {"labels": {"role": value}}}}


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (labelled(PULLED), "an XCom chooses a label"),
        (labelled("{{ item.role }}") | {"expandItems": PULLED}, "an XCom chooses a label"),
        (labelled("{% set t = ti %}{{ t.xcom_pull('a') }}"), "an XCom chooses a label"),
        (query("{{ triggering_asset_events['a'][0].extra.db }}"), "an asset update chooses which Secret"),
        ({"image": "app:{{ run_id }}", "args": []}, "the run's name chooses what runs"),
        (query("db-{{ dag_run.run_id }}"), "the run's name chooses which Secret"),
        (query("{% set r = dag_run %}{{ r.conf.db }}"), "any param can choose which Secret"),
        ({"script": "{{ run.message }}"}, "a failure's message chooses what runs"),
        (query("{{ item.f.reason }}") | {"expand": {"f": "{{ run.failures }}"}}, "a failure's message chooses"),
        (labelled("{{ dag_run.get_task_instance('a').message }}"), "a failure's message chooses a label"),
    ],
)
async def test_nor_may_another_value_that_comes_from_whoever_starts_the_run(renderer, task, cause):
    (problem,) = await problems(renderer, task)
    assert cause in problem


@pytest.mark.parametrize(
    "task",
    [
        {"image": "app:{{ ti.xcom_pull('a') }}-{{ run_id | safe }}-{{ ds }}-{{ ti.try_number }}", "args": []},
        labelled("{{ {'eu': 'sales_eu', 'us': 'sales_us'}[ti.xcom_pull('a')] }}"),
        query("{{ item.db }}") | {"expandItems": PULLED},
        {"command": ["/work/{{ run_id }}/load", PULLED]},
        {"script": f"sh /work/{{{{ ti.run_id }}}}/load.sh {PULLED}"},
        labelled("{{ run_id }}"),
        labelled("{{ run.outcome }}-{{ dag_run.get_task_instance('a').state }}"),
        {"script": "echo {{ run.message }} {{ dag_run.get_task_instance('a').message }}"},
    ],
)
async def test_a_result_or_a_value_that_is_vouched_for_or_picks_from_literals_may_choose(renderer, task):
    assert await problems(renderer, task) == []


async def test_a_list_does_not_get_a_connection_past_a_pattern(renderer):
    task = query("{{ params.tag }}")
    assert await problems(renderer, task, params=PARAMS) == []
    assert (await render(renderer, task, params={"tag": "12"})).sql.connection == "12"
    with pytest.raises(TaskError, match=r"sql\.connection: .* may have only"):
        await render(renderer, task, params={"tag": ["payroll"]})
