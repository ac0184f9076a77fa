"""What `requirements` compiles to."""

import pytest


def test_default_requirements_reach_only_python_tasks(tasks):
    found = tasks("""
        from airflow.operators.python import PythonVirtualenvOperator
        def f(n=0): ...
        with DAG("d", default_args={"requirements": ["a==1"]}):
            task(f, task_id="default")(), task(f, task_id="own", requirements="b\\nc>2")()
            BashOperator(task_id="bash", bash_command="true")
            PythonVirtualenvOperator.partial(task_id="mapped", python_callable=f).expand(op_args=[[1]])
    """)
    assert [each.get("requirements") for each in found.values()] == [["a==1"], ["b", "c>2"], None, ["a==1"]]
    assert [name for name, each in found.items() if "otherInterpreter" in each.get("python", {})] == ["mapped"]


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ("task(f, requirements=['a=={{ params.v }}'])()", "cannot be templates"),
        ("task.virtualenv(f, index_urls=['{{ params.index }}'])()", "index_urls chooses the code that runs"),
        ("task.external_python(f, python='{{ dag_run.conf.python }}')()", "python chooses the code that runs"),
        ("task.virtualenv(lambda: 1, task_id='t')()", "Give a `def` function"),
        ("task(f, requirements='absent.txt')()", "absent.txt"),
    ],
)
def test_refusals(errors, declared, words):
    [error] = errors(f"\ndef f(): ...\nwith DAG('d'): {declared}")
    assert words in error
