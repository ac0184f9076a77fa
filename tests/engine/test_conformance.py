"""Runs end as Airflow's do, and finishing order changes nothing."""

import json
import random

import pytest

from dagwright.core import trigger_rules
from dagwright.resources.status import SETTLED, State
from dagwright.resources.task import TriggerRule
from tests.conformance import cases
from tests.engine.world import Act, task

VERDICTS = {"run": State.QUEUED, "wait": State.PENDING, "skipped": State.SKIPPED, "upstream_failed": "upstream_failed"}
# Airflow skips at once, although a failure of the running task would have given upstream_failed.
WAITS_FOR_THE_OTHERS = [
    ["running", "skipped"],
    ["running", "running", "skipped"],
    ["running", "skipped", "skipped"],
    ["running", "skipped", "success"],
]


def test_trigger_rules_give_airflows_verdicts_but_for_four():
    differing = []
    for case in cases("trigger_rules"):
        states = set(map(State, case["upstream"]))
        verdict = trigger_rules.verdict(TriggerRule(case["rule"]), states & SETTLED, states <= SETTLED)
        if verdict != VERDICTS[case["verdict"]]:
            differing.append((case["rule"], sorted(case["upstream"]), verdict))
    assert sorted(differing) == sorted(("all_success", upstream, State.PENDING) for upstream in WAITS_FOR_THE_OTHERS)


def outcome(world, tasks, chance, **spec):
    """Of a run in which each start of a task takes a random time."""
    specs = []
    for each in tasks:
        does, fields = each["behaviour"], each.get("fields", {})
        if isinstance(does, dict):
            ((kind, value),) = does.items()
            fields = fields | {"branch" if kind == "branch" else "shortCircuit": True}
        exits, value = (
            (each.get("exits") or [{"fail": 1, "skip": 99}.get(str(does), 0)]),
            isinstance(does, dict) and value,
        )
        world.acts[each["id"]] = lambda run, exits=exits, value=value: Act(
            chance.uniform(0, 4), exits[run.index % len(exits)], json.dumps(value)
        )
        specs.append(task(each["id"], *each["upstream"], triggerRule=each["trigger_rule"], **fields))
    world.dag(*specs, **spec)
    world.wait(0.1)
    world.finish(run := world.trigger())
    phase = {"Succeeded": "success", "Failed": "failed"}[world.status(run)["phase"]]
    return {"states": world.states(run), "run_state": phase}


def test_dags_end_as_in_airflow(world):
    chance = random.Random(1)
    for case in cases("dag_runs"):
        assert outcome(world, case["tasks"], chance) == {"states": case["states"], "run_state": case["run_state"]}


def test_dags_whose_end_depends_on_order_in_airflow_have_one_end(world):
    chance = random.Random(2)
    for case in cases("dag_runs_order_dependent"):
        first, *others = (outcome(world, case["tasks"], chance) for _ in range(4))
        assert others == [first] * 3, case["name"]


@pytest.mark.parametrize("seed", range(30))
def test_finishing_order_never_changes_an_outcome(world, seed):
    chance, tasks = random.Random(seed), []
    names = "abcdefgh"
    upstream = {name: [other for other in names[:at] if chance.random() < 0.35] for at, name in enumerate(names)}
    for name in names:
        children = [child for child in names if name in upstream[child]]
        choices = [{"branch": [c for c in children if chance.random() < 0.5]}, {"short_circuit": chance.random() < 0.5}]
        each = {"id": name, "upstream": upstream[name], "trigger_rule": chance.choice(list(TriggerRule))}
        each["behaviour"] = chance.choice(["succeed", "succeed", "fail", "skip", *choices])
        if isinstance(each["behaviour"], str) and chance.random() < 0.4:
            exits = chance.choices([0, 0, 1, 99], k=3)
            teardown = {"fields": {"teardownFor": upstream[name][:1]}}
            each |= chance.choice([{"fields": {"expand": {"n": [0, 1, 2]}}, "exits": exits}, teardown])
        tasks.append(each)
    first, *others = (outcome(world, tasks, chance) for _ in range(4))
    assert others == [first] * 3
