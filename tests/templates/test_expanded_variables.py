"""`expandVariables`: Kubernetes pastes a variable into the command line, and that makes no code of a value."""

import pytest

from dagwright.core.failures import TaskError
from tests.templates.helpers import problems, render

pytestmark = pytest.mark.asyncio(loop_scope="module")

ENV = {"WHO": "{{ params.who }}", "GREETING": "hello $(WHO)", "TRUSTED": "{{ params.who | safe }}"}


def running(*command):
    return {"command": command, "env": ENV, "expandVariables": True}


@pytest.mark.parametrize("command", [("sh", "-c", "echo $(WHO)"), ("python", "-c", "print('$(GREETING)')")])
async def test_only_a_plain_value_is_pasted_into_code(renderer, command):
    assert (await render(renderer, running(*command), params={"who": "me"})).env["WHO"] == "me"
    with pytest.raises(TaskError) as raised:
        await render(renderer, running(*command), params={"who": "me; exit"})
    assert raised.value.reason == "UnsafeValue"


@pytest.mark.parametrize("command", [("echo", "$(WHO)"), ("sh", "-c", 'echo "$WHO" $$(WHO) $(TRUSTED)')])
async def test_any_value_is_pasted_elsewhere(renderer, command):
    assert (await render(renderer, running(*command), params={"who": "$(me)"})).env["WHO"] == "$$(me)"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("$(WHO)",), 'tasks[0].env.WHO: the param "who" chooses what runs here'),
        (("sh", "-c", "echo $(DAG_PARAM_WHO)"), "tasks[0].expandVariables: $(DAG_PARAM_WHO) would"),
    ],
)
async def test_a_param_does_not_choose_what_runs(renderer, command, message):
    (problem,) = await problems(renderer, running(*command), params={"who": {}})
    assert problem.startswith(message)
