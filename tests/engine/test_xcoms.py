"""Values between tasks, and state between tries."""

import json

import pytest

from dagwright.core.failures import TaskError
from dagwright.core.lookups import Pull
from tests.engine.world import Act, on_both_databases, python, task

AWKWARD = {"z": 2**63 + 1, "a": "a$$b $(HOME) '\" \n {{ x }} 🎉", "nul": "\0", "n": [1.5, None]}


def answers(world, name, *questions, **act):
    """What the task will get from the task API for each of these calls: a value, or the reason for a refusal."""
    got = []

    async def ask(api):
        for method, *arguments in questions:
            try:
                got.append(await getattr(api, method)(*arguments))
            except TaskError as error:
                got.append(error.reason)

    world.acts[name] = Act(first=ask, **act)
    return got


@on_both_databases
def test_values_come_back_exactly_and_are_stored_encrypted(world):
    world.acts["a"] = Act(returns=AWKWARD)
    got = answers(world, "b", ("pull", Pull("a")), ("pull", Pull("a", "z")))
    world.run(
        python("a", multipleOutputs=True), python("b", "a"), task("c", "a", env={"A": "{{ ti.xcom_pull('a', 'a') }}"})
    )
    assert json.dumps(got) == json.dumps([AWKWARD, 2**63 + 1])
    assert world.ran("c")[0].env["A"] == AWKWARD["a"]
    assert "$(HOME)" not in repr(world.storage.backup())


def test_pulls_follow_airflows_rules(world):
    answers(world, "a", ("push", "k", 1), ("push", "k", 2), returns="from a")
    world.acts["b"] = Act(returns="from b")
    pulls = Pull(["b", "silent", "a"]), Pull("silent", default=5), Pull(key="k"), Pull()
    got = answers(world, "c", *(("pull", pull) for pull in pulls))
    world.run(python("a"), python("b"), python("silent"), python("c", "a", "b", "silent"))
    assert got == [["from b", None, "from a"], 5, 2, "AmbiguousXCom"]


@on_both_databases
def test_a_retry_starts_without_xcoms_but_with_its_state_until_it_is_cleared(world):
    calls = ("xcom", "a", "k", None), ("get_state", "job"), ("push", "k", 1), ("set_state", "job", 7)
    got = answers(world, "a", *calls, exit=1)
    run = world.run(python("a", retries=1))
    world.act(run, "clear")
    world.finish(run)
    assert (got[0::4], got[1::4]) == ([None] * 4, [None, "7", None, "7"])
    keys = [each.env["DAG_IDEMPOTENCY_KEY"] for each in world.executions]
    assert keys[0] == keys[1] != keys[2] == keys[3]


def test_a_sensitive_value_reaches_tasks_but_no_template(world):
    answers(world, "a", ("push", "token", "secret", True))
    got = answers(world, "b", ("pull", Pull("a", "token")))
    run = world.run(python("a"), python("b", "a"), task("c", "a", env={"T": "{{ ti.xcom_pull('a', 'token') }}"}))
    assert (got, world.instances(run)["c"].reason) == (["secret"], "SensitiveXCom")


@pytest.mark.parametrize(
    ("spec", "value", "reason"),
    [
        (python("a", multipleOutputs=True), {"small": 1, "large": "x" * 99}, "XComTooLarge"),
        (task("a"), "x" * 4096, "XComTooLarge"),
        (task("a", returns="json"), "{'a': 1}", "InvalidXCom"),
        (task("a"), "\ufffd", "InvalidXCom"),
    ],
)
def test_a_bad_return_value_fails_the_task_and_stores_nothing(world, spec, value, reason):
    world.limit(valueBytes=100)
    world.acts["a"] = Act(returns=value)
    run = world.run(spec)
    assert (world.instances(run)["a"].reason, world.xcom(run, "a"), world.xcom(run, "a", "small")) == (
        reason,
        None,
        None,
    )


def test_keys_are_limited(world):
    world.limit(keysPerTask=1)
    got = answers(world, "a", ("push", "one", 1), ("push", "one", 2), ("push", "two", 1), ("push", "", 1))
    world.run(python("a"))
    assert got == [None, None, "TooManyKeys", "InvalidKey"]


@on_both_databases
def test_prior_dates_are_read_only_when_asked_for(world):
    world.dag(python("a"))
    world.acts["a"] = Act(returns="yesterday")
    world.finish(world.trigger(logicalDate="2026-03-01"))
    got = answers(world, "a", ("pull", Pull("a")), ("pull", Pull("a", include_prior_dates=True)))
    world.finish(world.trigger(logicalDate="2026-03-02"))
    assert got == [None, "yesterday"]


def test_a_pod_that_claims_after_a_restart_gets_what_was_rendered_before_it(world):
    def set_variable(value):
        world.server.objects["configmaps"].pop("variables", None)
        metadata = {"name": "variables", "namespace": "default", "labels": {"dagwright.dev/variables": ""}}
        world.server.create("configmaps", {"metadata": metadata, "data": {"v": value}})

    set_variable("before")
    world.nodes.start_seconds = 20
    run = world.begin(python("a", kwargs={"v": "{{ var.value.v }}", "fixed": 1}, env={"V": "{{ var.value.v }}"}))
    world.until(lambda: world.pods)
    set_variable("after")
    world.restart()
    world.finish(run)
    (start,) = world.executions
    assert (start.rendered.python.kwargs, start.env["V"]) == ({"v": "before", "fixed": 1}, "before")
    assert start.rendered.python.source


def test_a_failed_try_keeps_its_value_for_those_who_ask_for_it_alone(world):
    world.acts["a"] = lambda start: Act(exit=start.index, returns=f"item {start.index}")
    world.acts.update(json=Act(exit=1, returns="not JSON"), retried=[Act(exit=1, returns="first"), Act()])
    env = {"ALL": "{{ ti.xcom_pull('a') | list }}", "ONE": "{{ ti.xcom_pull('a', map_indexes=1) }}"}
    run = world.run(
        task("a", expand={"n": [0, 1]}),
        task("json", returns="json"),
        task("retried", retries=1),
        task("alert", env=env, **{"finally": True}),
    )

    got = world.ran("alert")[0].env
    assert ("item 0" in got["ALL"], "item 1" in got["ALL"], got["ONE"]) == (True, False, "item 1")
    assert (world.xcom(run, "json"), world.xcom(run, "retried")) == (None, None)
    assert world.instances(run)["json"].message.startswith("Exited with 1. $DAG_RETURN is not JSON")


def test_a_later_run_does_not_go_on_from_the_value_of_a_failed_try(world):
    world.acts["a"] = [Act(returns="good"), Act(exit=1, returns="bad"), Act()]
    world.dag(task("a", env={"LAST": "{{ ti.xcom_pull('a', include_prior_dates=True, default='') }}"}))
    for day in "123":
        world.finish(world.trigger(logicalDate=f"2026-03-0{day}"))

    assert [each.env["LAST"] for each in world.ran("a")] == ["", "good", "good"]
