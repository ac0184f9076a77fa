"""A Dag's `results`."""

import asyncio

import pytest

from dagwright.core.failures import TaskError
from dagwright.engine.inputs import Inputs
from tests.engine.acting import RETRY, then_runs
from tests.engine.world import Act, on_both_databases, python, task

SCORE = {"score": "{{ ti.xcom_pull('pick') }}"}


@on_both_databases
def test_they_are_stored_and_shown_with_their_types(world):
    world.acts["pick"], world.acts["each"] = Act(returns={"auc": 0.5, "id": 2**63}), Act(returns=1)
    results = SCORE | {"all": ["{{ ti.xcom_pull('each') }}"], "text": "{{ params.set }} {{ run.outcome }}", "n": None}
    run = world.run(
        python("pick"), python("each", expand={"n": [1, 2]}), results=results, params={"set": {"default": "s"}}
    )
    rest = {"all": [[1, 1]], "text": "s Succeeded", "n": None}
    assert world.record(run).results == {"score": {"auc": 0.5, "id": 2**63}, **rest}
    assert world.status(run)["results"] == {"score": {"auc": 0.5, "id": str(2**63)}, **rest}


def test_a_pull_without_a_task_finds_the_one_that_has_the_key(world):
    world.acts["pick"] = Act(returns=3)
    run = world.run(python("pick"), results={"score": "{{ ti.xcom_pull() }}"})
    assert world.status(run)["results"] == {"score": 3}


def test_a_retry_renders_them_anew_and_a_failed_run_has_none(world):
    world.acts["pick"] = [Act(returns=1), Act(exit=1), Act(returns=2)]
    run = world.run(python("pick"), results=SCORE)
    then_runs(world, run, "clear")
    assert (world.record(run).results, world.status(run).get("results")) == (None, None)
    then_runs(world, run, "clear", **RETRY)
    assert world.status(run)["results"] == {"score": 2}


async def push_a_secret(api):
    await api.push("token", "hunter2", sensitive=True)


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ ti.xcom_pull('pick').nothing }}", "results.score: 'str object' has no attribute 'nothing'"),
        ("{{ ti.xcom_pull('pick', key='token') }}", "is sensitive"),
        ("{{ ti.xcom_pull('pick') }}", "over the limit of 65,536"),
        ("{{ ti.xcom_pull('pick') * 2 }}", "over the limit of 65,536"),
        ("{{ macros.json.loads('[' * 300 ~ ']' * 300) }}", "nested more than 50 deep"),
    ],
)
def test_a_template_that_fails_fails_the_run_until_it_is_fixed(world, template, cause):
    world.acts["pick"] = Act(returns="x" * 70_000, first=push_a_secret)
    run = world.run(python("pick"), results={"score": template})
    record = world.record(run)
    assert (record.phase, record.reason, record.results) == ("Failed", "ResultsFailed", None)
    assert cause in record.message
    world.dag(python("pick"), results={"score": "{{ ti.xcom_pull('pick') | length }}"})
    world.wait(5)
    assert then_runs(world, run, "clear", latestVersion=True, **RETRY) == []
    assert (world.status(run)["phase"], world.status(run)["results"]) == ("Succeeded", {"score": 70_000})


def test_a_typo_is_found_when_the_dag_is_applied(world):
    world.dag(task("a"), results={"score": "{{ params.nothing }}"})
    world.wait(5)
    assert 'results.score: no param "nothing"' in world.condition("dag", "Ready", "dags")["message"]


def test_a_deletion_while_they_are_rendered_counts(world, monkeypatch):
    async def slowly(*_):
        world.delete(run)
        await asyncio.sleep(5)
        raise TaskError("TemplateError", "too late")

    monkeypatch.setattr(Inputs, "results", slowly)
    run = world.begin(python("pick"), results=SCORE)
    world.wait(30)
    assert (world.record(run).phase, world.record(run).reason) == ("Cancelled", "Deleted")


@pytest.mark.parametrize("restarts", [False, True])
def test_a_waiting_trigger_gets_them_and_still_returns_the_runs_name(world, restarts):
    world.acts["pick"] = Act(5, returns=0.9)
    world.dag(python("pick"), name="child", results=SCORE)
    waits = task("start", trigger={"dag": "child", "wait": True})
    run = world.begin(waits, results={"best": "{{ ti.xcom_pull('start', key='results').score }}"})
    if restarts:
        world.started("pick")
        world.restart(after=20)
    world.finish(run)
    assert world.status(run)["results"] == {"best": 0.9}
    assert world.xcom(run, "start") == world.records("child")[0].name


def test_a_trigger_that_cannot_store_them_starts_no_second_run(world):
    world.limit(valueBytes=100)
    world.dag(task("a"), name="child", results={"text": "x" * 200})
    run = world.run(task("start", trigger={"dag": "child", "wait": True}, retries=1))
    assert (world.instances(run)["start"].reason, len(world.records("child"))) == ("XComTooLarge", 1)
