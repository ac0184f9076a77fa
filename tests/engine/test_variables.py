"""Variables that tasks set."""

import pytest

from dagwright.core.failures import TaskError
from dagwright.engine import variables
from dagwright.resources.base import VARIABLES_LABEL
from dagwright.store import pruning
from dagwright.store.usage import usage_by_namespace
from dagwright.store.variables import costs_of_variables
from tests.engine.world import Act, on_both_databases, python, task
from tests.engine.world.operators import NAMESPACE


def put(world, *pairs):
    """Has one task set these in order. Gives the reason of each refusal."""
    refusals = []

    async def write(api):
        for key, text in pairs:
            try:
                await api.put_variable(key, text)
            except TaskError as error:
                refusals.append(error.reason)

    world.acts["write"] = Act(first=write)
    world.run(python("write"), name="writer")
    return refusals


def seen(world, key):
    world.run(task("read", env={"SEEN": f"{{{{ var.value.get('{key}', 'none') }}}}"}))
    return world.ran("read")[-1].env["SEEN"]


@on_both_databases
def test_another_dags_template_sees_the_last_value_also_after_a_restart(world):
    assert seen(world, "a") == "none"
    assert not put(world, ("a", "1"), ("a", None), ("a", "zwölf"), ("empty", ""), ("gone", "1"), ("gone", None))
    assert seen(world, "a") == "zwölf"
    world.restart()
    assert [seen(world, key) for key in ("a", "empty", "gone")] == ["zwölf", "", "none"]


def test_a_config_map_fixes_its_keys_and_hides_what_was_stored(world):
    put(world, ("a", "stored"))
    metadata = {"name": "settings", "namespace": NAMESPACE, "labels": {VARIABLES_LABEL: "true"}}
    world.server.create(
        "configmaps", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "fixed"}}
    )
    assert (put(world, ("a", "new"), ("a", None)), seen(world, "a")) == (["VariableFixed"] * 2, "fixed")


@on_both_databases
def test_an_initial_value_counts_until_a_task_sets_or_deletes_it(world):
    metadata = {"name": "first", "namespace": NAMESPACE, "labels": {VARIABLES_LABEL: "initial"}}
    data = dict.fromkeys(("kept", "set", "deleted", "back"), "initial")
    world.server.create("configmaps", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    assert not put(world, ("set", ""), ("deleted", None), ("back", None), ("back", "new"))
    world.restart()
    assert [seen(world, key) for key in data] == ["initial", "", "none", "new"]


@pytest.mark.parametrize("key", ["k" * 251, "a\0b"])
def test_a_key_must_be_short_and_printable(world, key):
    assert put(world, (key, "1")) == ["InvalidKey"]


def test_a_namespace_has_room_for_a_number_of_keys(world, monkeypatch):
    monkeypatch.setattr(variables, "_MOST_STORED", 2)
    assert put(world, ("a", "1"), ("b", "1"), ("c", "1"), ("b", "2"), ("a", None), ("d", "1")) == ["TooManyKeys"]
    assert costs_of_variables(world.storage.database, NAMESPACE).keys() == {"b", "d"}


@on_both_databases
def test_variables_count_against_the_quota_and_overwriting_or_deleting_frees_it(world):
    world.limit(namespaceValuesBytes=100_000)
    large = "x" * 60_000
    assert put(world, ("a", large), ("a", large), ("b", large)) == ["StorageQuotaExceeded"]
    world.restart()
    assert put(world, ("b", large), ("a", None), ("b", large)) == ["StorageQuotaExceeded"]
    assert usage_by_namespace(world.storage.database)[NAMESPACE] == pytest.approx(60_000, abs=1000)


@on_both_databases
def test_variables_outlast_history_until_their_namespace_has_nothing_else(world):
    put(world, ("a", "1"))
    database, later = world.storage.database, world.now() + 1
    pruning.prune_leftovers(database, later, [])
    world.delete("writer", "dags")
    world.wait(5)
    pruning.prune_leftovers(database, later, [])
    assert costs_of_variables(database, NAMESPACE)
    pruning.prune_history(database, NAMESPACE, "writer", later, False, [])
    pruning.prune_leftovers(database, later, [])
    assert not costs_of_variables(database, NAMESPACE)
