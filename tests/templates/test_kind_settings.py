"""A kind's model is all that validation and rendering need: they follow one that they have never heard of."""

from typing import Annotated, Any

import pytest

from dagwright.core.failures import TaskError
from dagwright.resources.kind_settings import CONNECTION, KindSettings, Privilege, Template
from dagwright.resources.modes import Mode
from dagwright.resources.task import Task
from tests.templates.helpers import Known, facts, problems, render

pytestmark = pytest.mark.asyncio(loop_scope="module")


class Probe(KindSettings):
    account: Annotated[str, CONNECTION] = "main"
    role: Annotated[Any, Template(Mode.DATA, Privilege("the probe's role"))] = None
    fixed_name: str = ""
    done: Annotated[str | None, Template(Mode.CONDITION, names=("thing",))] = None
    result: Annotated[Any, Template(Mode.DATA, names=("thing",))] = None


@pytest.fixture
def probe(monkeypatch):
    """Gives a task whose `sql` field has these settings in place of its own."""

    def make(**fields):
        settings = Probe.model_validate(fields)
        monkeypatch.setattr(Task, "settings", property(lambda _: settings))
        return {"sql": {"connection": "db", "statements": ["SELECT 1"]}}

    return make


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"role": {"of": ["{{ params.free }}"]}}, 'sql.role.of[0]: the param "free" chooses the probe\'s role'),
        ({"role": {"{{ ds }}": 1}}, "a key cannot be a template"),
        ({"account": "{{ run_id }}"}, "sql.account: the run's name chooses which Secret"),
        ({"fixedName": "{{ ds }}"}, "sql.fixedName: cannot be a template"),
        ({"role": "{{ thing }}"}, 'no name "thing"'),
        ({"done": "{{ thingg.ready }}"}, 'Did you mean "thing"?'),
        ({"done": "thing.ready"}, "sql.done: this is plain text"),
    ],
)
async def test_its_marks_are_checked(renderer, probe, fields, expected):
    (problem,) = await problems(renderer, probe(**fields), params={"free": {"default": "a"}})
    assert expected in problem


@pytest.mark.parametrize("padding", [0, 200_000], ids=["inline", "in a worker"])
@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("thing.status.done == params.n", True),
        ("thing.status.word", False),
        ("thing.status.missing.deeper", False),
        ("not thing.status.missing", True),
        ("thing.status.items", False),
        ("thing.missing > 0 or thing.status.done > 0", True),
        ("thing.missing + 1", False),
        ("thing.missing | selectattr('ok')", False),
        ("thing.status.items() | length == 2", True),
    ],
)
async def test_a_late_condition_takes_what_is_missing_for_false(renderer, probe, condition, expected, padding):
    written = probe(done=f"{{{{ {condition} }}}}")
    assert await problems(renderer, written, params={"n": {}}) == []
    task, thing = await render(renderer, written), {"status": {"done": 2, "word": "False"}, "pad": "x" * padding}
    given = {"thing": thing}, facts(params={"n": 2}), Known(), "default/sales"
    assert await renderer.evaluate_late(task, "done", *given) is expected


async def test_late_data_is_strict_and_only_a_late_field_can_be_asked_for(renderer, probe):
    task = await render(renderer, probe(result={"id": "{{ thing.id }}"}))
    rest = facts(), Known(), "default/sales"
    assert await renderer.evaluate_late(task, "result", {"thing": {"id": 7}}, *rest) == {"id": 7}
    with pytest.raises(TaskError, match=r"sql\.result\.id: .* no attribute 'id'"):
        await renderer.evaluate_late(task, "result", {"thing": {}}, *rest)
    for field, names in (("account", {}), ("result", {"thing": {}, "params": {}})):
        with pytest.raises(TaskError, match="is not rendered with these names"):
            await renderer.evaluate_late(task, field, names, *rest)
