"""`requirements` and Airflow's virtualenv operators, with real pip and an index of the tests' own."""

import json
import textwrap

import pytest
from pydantic import ValidationError

from dagwright.resources.task import Task
from tests.runtime.runs import dag, python, run, secret, variables
from tests.sdk.test_airflow_files import compiled, values
from tests.support.machine import free_port
from tests.support.packages import LOGIN, PackageIndex, wheel

USES = """
    import subprocess, sys
    import click, greet, pendulum, words
    def main():
        programs = ["greet"], [sys.executable, "-c", "import words; words.main()"]
        printed = [subprocess.check_output(each, text=True).strip() for each in programs]
        return [greet.VERSION, words.VERSION, pendulum.VERSION, *printed]
"""
AIRFLOW = """
    import sys
    from airflow.decorators import dag, task
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import ExternalPythonOperator

    OUTSIDE = 1

    def named(text, **context):
        import os, sys
        extras = [os.environ["GIVEN"], *virtualenv_string_args, context["dag_run"].conf, context["params"]["n"]]
        return [text, sys.version_info[1], str(context["logical_date"].date()), *extras]

    @dag(schedule=None, params={{"n": 3}})
    def envs():
        @task.virtualenv(
            requirements="requirements.txt", system_site_packages=False, index_urls_from_connection_ids="index",
            on_success_callback=lambda _: print("callback has greet:", "greet" in sys.modules),
        )
        def alone(day: OUTSIDE, macros, ti):
            import importlib.util, greet
            from airflow.models import Variable
            ti.xcom_push("pushed", {{1, 2}})
            found = [Variable.get("region"), Variable.get("absent", "default"), macros.ds_add(day, 1)]
            return [greet.VERSION, importlib.util.find_spec("click"), *found]

        @task.branch_virtualenv(python_version="3")
        def choose():
            import click
            return "taken"

        @task.external_python(python=sys.executable, skip_on_exit_code=7)
        def ends(how):
            import sys
            return OUTSIDE if how is None else sys.exit(how)

        alone("{{{{ ds }}}}")
        choose() >> [EmptyOperator(task_id="taken"), EmptyOperator(task_id="left")]
        ends.expand(how=[None, 7, 8, 0])
        ExternalPythonOperator(
            task_id="other", python={other!r}, python_callable=named, op_args=["{{{{ ds }}}}"], string_args=["word"],
            env_vars={{"GIVEN": "given"}},
        )
        task.external_python(named, task_id="no_python", python="/no/python")("")
        task.virtualenv(named, task_id="no_version", python_version="3.1")("")

    envs()
"""


@pytest.fixture(scope="module")
def index():
    wheels = wheel("greet", "1", "words", "click"), wheel("greet", "2"), wheel("words", "3"), wheel("pendulum", "0.1")
    with PackageIndex(*wheels) as started:
        yield started


@pytest.fixture(scope="module")
def result(tmp_path_factory, index):
    away = {"PIP_INDEX_URL": f"http://127.0.0.1:{free_port()}/simple", "PIP_RETRIES": "1"}
    tasks = [
        python("without", "import importlib.util as u\ndef main(): return u.find_spec('greet')", requirements=[]),
        python("uses", USES, prestart=True, dependsOn=["without"]),
        python("unknown", "def main(): ...", requirements=["words==9"]),
        python("away", "def main(): ...", requirements=["words"], env=away),
    ]
    defaults = {"env": index.env, "requirements": ["greet==1", "-r more.txt"]}
    return run(
        tmp_path_factory.mktemp("requirements"), dag(*tasks, defaults=defaults, files={"more.txt": "pendulum<1"})
    )


def test_only_the_task_and_its_programs_get_the_packages_beside_those_of_the_image(result):
    assert result.value("uses") == ["1", "3", "0.1", "1", "3"]
    assert result.value("without") is None
    assert LOGIN not in result.log


@pytest.mark.parametrize(
    ("name", "words"),
    [("unknown", "No matching distribution found for words==9. Check the name"), ("away", "could not be reached")],
)
def test_a_failure_has_its_cause(result, name, words):
    assert result.ending(name) == ("failed", "RequirementsFailed")
    assert words in result[name]["message"]


@pytest.mark.parametrize(
    "line", ["a[b,c] >= 1.*, != 2 ; python_version<'4'", "a==1 --hash=sha256:0", "a @ file:/b", "--pre"]
)
def test_the_lines_of_a_requirements_file_are_valid(line):
    assert Task.model_validate(python("t", "", requirements=[line])).requirements == [line]


@pytest.mark.parametrize("line", ["humanize=4.9", "a==", "a,b", "", "a=={{ params.version }}"])
def test_what_is_no_requirement_is_refused(line):
    with pytest.raises(ValidationError, match=r"is not a requirement|cannot be a template"):
        Task.model_validate(python("t", "", requirements=[line]))


@pytest.fixture(scope="module")
def operators(tmp_path_factory, index, pythons):
    folder = tmp_path_factory.mktemp("virtualenvs")
    (folder / "envs.py").write_text(textwrap.dedent(AIRFLOW).format(other=pythons[0]))
    (folder / "requirements.txt").write_bytes(b"\xef\xbb\xbf# Pinned.\r\ngreet\\\r\n  ==2  # The newest.\r\n")
    manifest = compiled(folder, folder / "envs.py")
    assert [task["requirements"] for task in manifest["spec"]["tasks"] if "requirements" in task] == [["greet==2"]]
    manifest["spec"]["defaults"] = {"env": index.env | {"PIP_INDEX_URL": "http://127.0.0.1:1"}}
    login, password = LOGIN.split(":")
    connection = {"conn_type": "package_index", "host": f"http://{index.address}/simple"}
    others = secret("index", uri=json.dumps(connection), login=login, password=password), variables(region="eu")
    return run(folder, manifest, *others, args=("--logical-date", "2026-03-01"))


def test_a_virtualenv_has_its_own_packages_and_still_reaches_the_task(operators):
    assert operators.value("alone") == ["2", None, "eu", "default", "2026-03-02"]
    assert operators["alone"]["xcoms"]["pushed"]["value"] == [1, 2]
    assert "callback has greet: False" in operators.lines("alone")


def test_a_virtualenv_can_branch(operators):
    assert [operators[name]["state"] for name in ("choose", "taken", "left")] == ["success", "success", "skipped"]


def test_another_version_of_python_gets_the_arguments_and_the_context(operators):
    assert operators.value("other") == ["2026-03-01", 9, "2026-03-01", "given", "word", {}, 3]


def test_how_the_other_process_ends_decides(operators):
    ends = [task for task in operators.tasks if task["name"] == "ends"]
    assert [task["state"] for task in ends] == ["failed", "skipped", "failed", "success"]
    assert (ends[0]["reason"], ends[0]["message"]) == ("NameError", "envs.py:35: name 'OUTSIDE' is not defined")
    assert "exited with 8" in ends[2]["message"]
    assert values(operators, "ends")[3] is None


def test_an_interpreter_that_the_image_lacks_is_named(operators):
    assert "no interpreter at the absolute path /no/python" in operators["no_python"]["message"]
    assert 'Give the task image="python:3.1"' in operators["no_version"]["message"]
