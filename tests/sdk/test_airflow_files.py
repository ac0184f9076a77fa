"""Files for Airflow 1.10, 2 and 3, as teams write them, run unchanged by `dagwright run`."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from dagwright.core.context import Facts
from dagwright.core.records import AssetEvent
from dagwright.server.task_context import context_values
from dagwright.store.database import Database
from dagwright.store.queries import select
from tests.runtime.runs import Result, in_python, secret, variables
from tests.runtime.runs import run as run_manifests

DAGS = Path(__file__).parent / "airflow/dags"
DAY = "2025-03-01T00:00:00+00:00"


def dagwright(folder, *arguments):
    environment = os.environ | {"DAGWRIGHT_HOME": str(folder / "home")}
    command = [sys.executable, "-m", "dagwright", *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=folder, check=False)
    assert ended.stdout, ended.stderr
    return ended


def run(folder, file, *arguments, day="2025-03-01"):
    ended = dagwright(folder, "run", DAGS / file, "-o", "json", "--logical-date", day, *arguments)
    return Result(json.loads(ended.stdout)["tasks"], ended.stderr, ended.stdout)


def secret_file(folder, name, uri):
    (folder / "secret.json").write_text(json.dumps(secret(name, uri=uri)))
    return folder / "secret.json"


def compiled(folder, file):
    return yaml.safe_load(dagwright(folder, "compile", DAGS / file).stdout)


def states(result, *names):
    return [task["state"] for name in names for task in result.tasks if task["name"] == name]


def values(result, name):
    return [task["xcoms"].get("return_value") for task in result.tasks if task["name"] == name]


def test_classic_operators_of_airflow_1_10(tmp_path):
    result = run(tmp_path, "classic_1_10.py", "-p", "mode=full")
    assert (result.value("extract"), result["extract"]["tries"]) == ("day = 20250301", 2)
    assert result.value("full") == "pass 1 2025-03-08 01"
    assert states(result, "incremental") == ["skipped"]
    place, options = result.value("upload")
    assert (place, options["try"]) == ("prod/lake/2025-03-01.csv", "1")


def test_taskflow_of_airflow_2_in_a_python_with_nothing_installed(tmp_path, pythons):
    manifest = compiled(tmp_path, "taskflow_2.py")
    for task in manifest["spec"]["tasks"]:
        if "python" in task:
            task["env"] = in_python(tmp_path / "image", pythons[0])
    result = run_manifests(tmp_path, manifest, args=("--logical-date", "2025-03-01", "-p", "region=us"))
    assert result.value("convert") == "15.150 us '3' 2025-03-01"
    assert values(result, "scale") == [11, 101, None, 201]
    assert result.value("total") == 313
    assert states(result, "large.a", "large.b", "small") == ["success", "success", "skipped"]
    assert values(result, "per_day.shout") == ["Mon!", "Tue!"]
    assert result.value("remove") == "removed c-2902"


def test_the_sdk_and_sensors_of_airflow_3(tmp_path):
    result = run(tmp_path, "sdk_3.py")
    assert result.value("arrived") == ["a", "b"]
    assert values(result, "pair") == ["Aa", "Bb"]
    assert result.value("report") == "2 on 2025-03-01"
    assert states(result, "never", "nothing_to_do", "cut_off") == ["skipped", "success", "skipped"]
    assert values(result, "greet") == ["a b", "$(c)"]
    assert values(result, "model") == ["run a", "run b"]
    assert states(result, "rarely") == ["skipped"]
    assert (result.value("length"), "hunter2" in result.output) == (7, False)
    assert values(result, "add") == [3, 7]
    assert (result.value("weekend"), result.value("office_hours")) == ("weekend_yes", "office_hours_no")


def test_a_project_with_shared_code_sql_and_scripts(tmp_path):
    database = secret("warehouse-db", uri=f"sqlite:///{tmp_path}/warehouse.db")
    result = run_manifests(tmp_path, compiled(tmp_path, "team/factory.py"), database, variables(stage="prod"))
    assert result.value("read") == [["a;b"]]
    assert result.value("load_refunds") == "refunds to SQLITE in prod"
    assert result.value("banner").startswith("banner for 20")
    assert result.value("tool") == "tool got prod"


@pytest.mark.parametrize(("arguments", "state"), [((), "skipped"), (("-p", "dies=true"), "success")])
def test_the_callbacks_task_runs_only_if_a_callback_is_owed(tmp_path, arguments, state):
    result = run(tmp_path, "tolerated_2.py", *arguments)
    assert states(result, "one", "silent", "dag_callbacks") == ["failed", "failed", state]


def test_callbacks_and_skipping(tmp_path):
    alerts = tmp_path / "alerts"
    alerts.mkdir()
    result = run(tmp_path, "alerts_2.py", "-p", f"folder={alerts}")
    sent = {path.name: path.read_text() for path in alerts.iterdir()}
    [of_dag] = [name for name in sent if name.startswith("dag ")]
    assert of_dag.endswith(" failed")
    assert sent.keys() - {of_dag} == {
        "retry broken up_for_retry",
        "failure broken failed",
        "failure fatal failed",
        "failure slow failed",
        "failure killed failed",
        "failure items failed",
        "kill slow running",
        "failure late failed",
        "failure shell failed",
        "success gate success",
    }
    assert sent["failure broken failed"].startswith("no rows")
    assert [name for name, text in sent.items() if text.count("\n") != 1] == []
    assert sent[of_dag].startswith("ValueError: alerts_2.py:")
    assert sent["failure shell failed"].startswith("bash ended with exit code 2")
    assert sent["failure killed failed"].startswith("ExitCode: Exited with 137")
    assert sent["failure items failed"].startswith("ExitCode: Exited with 3")
    assert sent["failure late failed"].startswith("Still not ready after")
    assert "execution_timeout" in sent["failure slow failed"]
    assert result["fatal"]["tries"] == 1
    assert result.value("gate") == "last"
    assert states(result, "gated", "open", "next", "cleanup") == ["skipped", "success", "skipped", "success"]


def test_one_dag_starts_another_and_waits_for_it(tmp_path):
    result = run(tmp_path, "orchestrating_2.py", "--dag", "orchestrating_2")
    assert states(result, "table", "start", "done") == ["success"] * 3


def test_hooks_checks_and_old_names_with_a_secret_from_another_file_and_no_pool(tmp_path, postgres_url):
    result = run(tmp_path, "databases_2.py", secret_file(tmp_path, "dwh", postgres_url))
    assert 'no file has the Pool "warehouse"' in result.log
    assert result.value("fill") == [3, 32]
    assert states(result, "arrived", "near", "yes", "no") == ["success", "success", "success", "skipped"]
    assert "the check failed: (1, False)" in result["none_old"]["message"]
    assert result.ending("hostile") == ("failed", "UnsafeValue")
    assert result.value("names") == "2025-03-01 20250301 2025-03-02 2025 own {{ next_ds }}"


def test_a_factory_with_a_plugin_whose_unused_imports_are_not_supported(tmp_path):
    result = run(tmp_path, "ingest_2.py", secret_file(tmp_path, "crm-default", "https://crm"), "--dag", "ingest_crm")
    assert result.value("tables.contacts") == "crm/contacts_20250301_growth in America/New_York"
    assert "by log: copied tables.accounts" in result.log
    assert "by log: ingest_crm is done for 2025-03-01" in result.log


def test_callbacks_for_every_task_and_sensors_that_forgive(tmp_path):
    result = run(tmp_path, "on_call_2.py", day="2025-03-03")
    assert result.value("flaky") == {"day": "2025-03-03"}
    assert "#data: BashOperator flaky, try 1 of 2" in result.log
    assert "#on-call: BashOperator broken, try 2 of 2" in result.log
    assert result.value("hostile") == "$(id)"
    assert (result.ending("quiet"), result["optional"]["state"]) == (("failed", "SensorTimeout"), "skipped")
    assert result.value("summary") == ["2025-03-03", 7, ["broken", "quiet"]]


def test_operators_mapped_over_results_and_an_update_with_details(tmp_path):
    result = run(tmp_path, "fan_out_3.py", "--dag", "fan_out")
    assert values(result, "by_env") == ["a b.csv 2025-03-01"]
    assert values(result, "by_kwargs") == ["a b.csv"]
    assert values(result, "by_template") == ["2025-03-01", "20250301"]
    assert values(result, "by_file")[0].startswith("BANNER FOR 2025")
    assert values(result, "label") == ["day 2025-03-01"]
    assert "'orders' is not among the task's outlets" in result.lines("stray")
    with closing(Database(f"sqlite:///{tmp_path}/home/history.db", (tmp_path / "home/key").read_bytes())) as database:
        event, by_uri = select(database, AssetEvent)
    assert (event.asset, by_uri.asset, event.extra) == ("orders", "s3://lake/orders", {"rows": 2, "format": "csv"})


def test_sql_scripts_and_checks_of_quality(tmp_path):
    result = run(tmp_path, "quality_2.py", secret_file(tmp_path, "dwh", f"sqlite:///{tmp_path}/dwh.db"))
    assert result.value("largest") == [3]
    assert result["columns"]["message"] == "these checks failed: min of amount is 1, for {'greater_than': 1}"
    assert result["table"]["message"] == "these checks failed: large"
    assert result["size"]["message"] == "the check failed: 3 is not between 4.0 and 5"


def test_macro_functions_and_helpers_that_look_into_the_dag(tmp_path):
    database = secret_file(tmp_path, "dwh", f"sqlite:///{tmp_path}/dwh.db")
    result = run(tmp_path, "monthly_2.py", database, "--dag", "monthly", day="2025-03-14")
    assert result.value("models.build") == "2025-03-01 EU it's"
    assert result.value("models.count") == [["2025-03-01", 2]]
    assert result.value("describe") == [
        "from 2025-03-01",
        "IT'S",
        "monthly describe 1",
        ["models.build", "models.count"],
    ]
    assert states(result, "hostile", "hostile_sql", "marker", "publish") == ["failed", "failed", "success", "success"]
    assert "could be read as code" in result["hostile"]["message"]
    assert "could be read as code" in result["hostile_sql"]["message"]


def test_a_value_stays_data_in_a_command_that_runs_in_python(tmp_path):
    (file := tmp_path / "values.py").write_text("""
import itertools
from dagwright import DAG, BashOperator, PythonOperator
macros = {"same": lambda value: value, "number": itertools.count().__next__}
params = {"code": "$(echo ran)", "name": "DAG_PARAM_CODE", "n": "41"}
with DAG("values", params=params, user_defined_macros=macros):
    BashOperator(task_id="json", bash_command="echo {{ same(params.code) | tojson }}")
    BashOperator(task_id="name", bash_command="echo $(( {{ params.name }} ))", output_processor=str)
    BashOperator(task_id="sum", bash_command="echo $(( {{ same(params.n) | int }} + 1 )) {{ number() }} {{ number() }}")
    BashOperator.partial(task_id="each").expand(bash_command=["echo {{ same(1) }}", "echo {{ same(params.code) }}"])
    PythonOperator.partial(task_id="own", python_callable=str).expand(op_args=[["{{ 2 }}"], ["{{ params.n.absent }}"]])
""")
    result = run(tmp_path, file)
    assert "could be read as code" in result["json"]["message"]
    assert result.ending("name") == ("failed", "UnsafeValue")
    assert result.value("sum") == "42 0 1"
    assert states(result, "each", "own") == ["success", "failed"] * 2
    assert (values(result, "each")[0], values(result, "own")[0]) == ("1", "2")


_WAYS_INTO_BASH = {
    "operator": 'BashOperator(task_id=n, bash_command=command.replace("@", "{{ params.name }}"), output_processor=str)',
    "macro": 'BashOperator(task_id=n, bash_command=command.replace("@", "{{ same(params.name) }}"))',
    "function": 'task.bash(eval(f"lambda: {command!r}".replace("@", "{{ params.name }}")), task_id=n)()',
}


@pytest.mark.parametrize("way", _WAYS_INTO_BASH)
def test_a_plain_word_reads_no_variable_and_runs_nothing_wherever_it_stands(tmp_path, way):
    commands = {
        "sum": "echo $(( @ + 1 ))",
        "dollar": 'echo "cost: $@"',
        "suffix": 'x=1 xDAG_PARAM_CODE=leak; echo $x@ "$x@"',
        "document": "cat <<DAG_PARAM_CODE\n@\necho text\nDAG_PARAM_CODE",
    }
    (file := tmp_path / "words.py").write_text(f"""
from dagwright import DAG, BashOperator, task
params = {{"code": "a[$(echo ran >&2)]", "name": "DAG_PARAM_CODE"}}
with DAG("words", params=params, user_defined_macros={{"same": lambda value: value}}):
    for n, command in {commands!r}.items():
        {_WAYS_INTO_BASH[way]}
""")
    result = run(tmp_path, file)
    assert result.ending("sum") == ("failed", "UnsafeValue")
    assert result.value("dollar") == "cost: $DAG_PARAM_CODE"
    assert result.value("suffix") == "1DAG_PARAM_CODE 1DAG_PARAM_CODE"
    assert result.value("document") == "echo text"


def test_python_code_may_wrap_a_command_that_has_values(tmp_path):
    (file := tmp_path / "wrapped.py").write_text("""
from dagwright import DAG, BashOperator
class Wrapped(BashOperator):
    def execute(self, context):
        self.bash_command = f"env -i {self.bash_command}"
        return super().execute(context)
with DAG("wrapped", params={"at": "2026-03-01 00:00:00"}):
    Wrapped(task_id="a", bash_command='printf "[%s]" {{ params.at }} "{{ params.at }}"')
""")
    assert run(tmp_path, file).value("a") == "[2026-03-01][00:00:00][2026-03-01 00:00:00]"


def test_a_value_that_the_pod_writes_chooses_the_program_only_if_it_is_called_safe(tmp_path):
    (file := tmp_path / "chosen.py").write_text("""
from dagwright import DAG, BashOperator, task
with DAG("chosen", params={"program": "echo", "dry": False}, user_defined_macros={"same": lambda value: value}):
    BashOperator(task_id="branch", bash_command="{% if params.dry %}echo {% endif %}{{ same(params.program) }} ran")
    BashOperator(task_id="safe_call", bash_command="{{ same(params.program) | safe }} ran")
    task.bash(lambda: "{{ params.program }} ran", task_id="function")()
    task.bash(lambda: "{{ params.program | safe }} {{ '-n' if params.dry else '' }} ran", task_id="safe_function")()
    task.bash(lambda: "{{ params.program or 'true' | safe }} ran", task_id="half_safe")()
""")
    result = run(tmp_path, file)
    for name in ("branch", "function", "half_safe"):
        assert "would choose the program" in result[name]["message"]
    assert (result.value("safe_call"), result.value("safe_function")) == ("ran", "ran")


def test_a_variable_in_a_mapped_list_keeps_its_type(tmp_path):
    (file := tmp_path / "listed.py").write_text("""
from dagwright import DAG, Variable, task
with DAG("listed"):
    config = Variable.get("absent", default_var=[1], deserialize_json=True)
    task(lambda each: type(each).__name__, task_id="kind").expand(each=[config, "{{ 1 }}"])
""")
    assert values(run(tmp_path, file), "kind") == ["list", "str"]


def test_a_param_chooses_no_program_in_a_command_that_runs_in_python(tmp_path):
    (file := tmp_path / "chosen.py").write_text("""
from dagwright import DAG, BashOperator
with DAG("chosen", params={"program": "true"}):
    BashOperator(task_id="a", bash_command="{{ params.program }} -s", output_processor=str)
""")
    ended = subprocess.run([sys.executable, "-m", "dagwright", "validate", file], capture_output=True, text=True)
    assert 'the param "program" chooses what runs here' in ended.stderr


def test_a_run_that_an_update_started_reads_its_details():
    update = {"source_dag_id": "fan_out", "source_run_id": "r", "timestamp": DAY, "extra": {"rows": 2}}
    facts = Facts("default", "revenue", "r", "revenue", DAY, DAY, DAY, DAY, asset_events={"orders": [update, update]})
    work = {"context": context_values(facts), "limit": 1000, "downstream": [], "outlets": ["revenue"]}
    code = f"""
from dagwright.runtime.context import Context
from dagwright.runtime.declared import run_declared
context = Context(None, {work!r})
result = run_declared({str(DAGS / "fan_out_3.py")!r}, "revenue", {{}}, context)
print([result, {{each["asset"]: each["extra"] for each in context["outlet_events"].updates(context["task"])}}])
"""
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], text=True)
    assert printed.strip() == str(["fan_out", {"revenue": {"from": "s3://lake/orders", "rows": 4}}])
