"""Airflow's table of what `>>`, `<<` and the chain helpers make, through the SDK and through YAML."""

import functools
import inspect
import itertools
import operator

import pytest

import dagwright
from dagwright import DAG, EmptyOperator, Label, TaskGroup, chain
from dagwright.core.planning import plan_dag
from dagwright.resources.dag import DagSpec
from dagwright.resources.problems import InvalidError
from tests.conformance import cases

CASES = cases("relations")


def edges_of(dag):
    return sorted([task.task_id, after] for task in dag.tasks for after in task.downstream_task_ids)


def declare(argument, dag):
    if isinstance(argument, list):
        return [declare(each, dag) for each in argument]
    if isinstance(argument, str):
        return dag.task_dict.get(argument) or dag.task_group_dict.get(argument) or EmptyOperator(task_id=argument)
    with TaskGroup(argument["group"], prefix_group_id=False) as group:
        declare(argument["members"], dag)
        for before, after in argument["edges"]:
            declare(before, dag) >> declare(after, dag)
    return group


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['op']}{case['args']}")
def test_the_sdk_makes_airflows_edges(case):
    with DAG("relations") as dag:
        arguments = declare(case["args"], dag)
    shifts = {">>": operator.rshift, "<<": operator.lshift}
    try:
        if case["op"] in shifts:
            functools.reduce(shifts[case["op"]], arguments)
        else:
            getattr(dagwright, case["op"])(*arguments)
    except (TypeError, dagwright.DeclarationError):
        assert case["edges"] == "error"
    else:
        assert edges_of(dag) == case["edges"]


def as_spec(case):
    """None where YAML has no way to say it: an empty group, or an error of Python's own."""
    tasks, groups = {}, []

    def names(argument, group=None):
        if isinstance(argument, list):
            return [names(each, group) for each in argument]
        if isinstance(argument, str):
            return tasks.setdefault(argument, {"name": argument, "empty": True, "group": group, "dependsOn": []})[
                "name"
            ]
        groups.append({"name": argument["group"]})
        names(argument["members"], argument["group"])
        for before, after in argument["edges"]:
            tasks[after]["dependsOn"].append(before)
        return argument["group"]

    arguments = names(case["args"][::-1] if case["op"] == "<<" else case["args"])
    if not tasks or {"name": "e0"} in groups or (case["edges"] == "error" and case["op"] != "chain"):
        return None
    lists = [each if isinstance(each, list) else [each] for each in arguments]
    crossed = [{"from": before, "to": after} for before, after in itertools.pairwise(lists)]
    wiring = (
        {"crossDownstream": crossed} if case["op"] in ("chain_linear", "cross_downstream") else {"chains": [arguments]}
    )
    return {"tasks": list(tasks.values()), "groups": groups, **wiring}


@pytest.mark.parametrize("case", list(filter(as_spec, CASES)), ids=lambda case: f"{case['op']}{case['args']}")
def test_yaml_makes_airflows_edges(case):
    try:
        plan = plan_dag(DagSpec.model_validate(as_spec(case)))
    except (InvalidError, ValueError) as error:
        assert "cycle" in str(error) if case.get("cycle") else case["edges"] == "error"
    else:
        assert not case.get("cycle")
        assert sorted([name, after] for name, others in plan.downstream.items() for after in others) == case["edges"]


def test_labels_join_what_is_on_their_sides():
    with DAG("labels") as dag:
        a, b, c, d = declare(list("abcd"), dag)
        chain(a, [Label("yes"), Label("no")], [b, c])
        d << Label("then") << [b, c]
    assert edges_of(dag) == [["a", "b"], ["a", "c"], ["b", "d"], ["c", "d"]]


def test_what_follows_a_group_does_not_wait_for_its_teardown():
    with DAG("cleanup") as dag:
        with TaskGroup("g", prefix_group_id=False) as group:
            up, work, down = declare(["up", "work", "down"], dag)
            up >> work >> down.as_teardown(setups=up)
        group >> EmptyOperator(task_id="after")
    assert dag.get_task("after").upstream_task_ids == {"work"}


def test_a_task_joins_the_dag_of_one_that_it_is_put_in_order_with():
    dag = DAG("loose")
    EmptyOperator(task_id="a", dag=dag) >> EmptyOperator(task_id="b")
    assert edges_of(dag) == [["a", "b"]]
    with pytest.raises(dagwright.DeclarationError, match="different DAGs"):
        dag.get_task("a") >> EmptyOperator(task_id="c", dag=DAG("other"))


def test_a_function_that_is_called_again_gets_a_numbered_id():
    @dagwright.task
    def load(value=None):
        pass

    @dagwright.task_group
    def stage():
        load(load())

    with DAG("repeats") as dag:
        stage() >> stage()
    assert edges_of(dag) == [
        ["stage.load", "stage.load__1"],
        ["stage.load__1", "stage__1.load"],
        ["stage__1.load", "stage__1.load__1"],
    ]


def test_a_factory_finds_the_options_in_the_signatures_and_the_groups_that_are_joined():
    for cls, names in (
        (dagwright.DAG, {"dag_id", "schedule", "schedule_interval", "catchup"}),
        (dagwright.BaseOperator, {"task_id", "retries", "trigger_rule"}),
        (dagwright.KubernetesPodOperator, {"cmds", "secrets", "namespace"}),
    ):
        assert names <= inspect.signature(cls.__init__).parameters.keys()
    with dagwright.DAG("factory"):
        first, second = dagwright.TaskGroup("first"), dagwright.TaskGroup("second")
        dagwright.EmptyOperator(task_id="start") >> first >> second
    assert (first.upstream_task_ids, first.upstream_group_ids, second.upstream_group_ids) == (
        {"start"},
        set(),
        {"first"},
    )


def test_a_group_knows_its_place():
    with DAG("d"), TaskGroup("outer") as outer:
        beside = EmptyOperator(task_id="beside")
        with TaskGroup("inner") as inner:
            task = EmptyOperator(task_id="t")
    assert (inner.dag_id, inner.node_id, inner.label, inner.task_group) == ("d", "outer.inner", "inner", outer)
    assert list(outer.iter_tasks()) == [beside, task]
    assert outer.has_task(task) and not inner.has_task(beside)
