"""What top-level code gets of variables, the environment and connections, and what reaches the manifest."""

import json

import pytest

from dagwright.manifests.loading import read
from dagwright.manifests.python import CompileError
from tests.runtime.runs import secret, variables
from tests.sdk.test_airflow_files import run

IMPORTS = "import json, os; from datetime import *; from airflow.models import Variable; from dagwright import *"
REFERENCE = {"secretKeyRef": {"name": "db", "key": "password"}}


@pytest.fixture
def settings(tmp_path):
    return (tmp_path / "dagwright.toml").write_text


def test_known_variables_shape_the_dag(tasks):
    text = """
        stage = Variable.get("stage")
        with DAG("d"):
            EmptyOperator(task_id={"prod": "live"}.get(stage, "test"))
            for table in Variable.get("tables", deserialize_json=True):
                EmptyOperator(task_id=table)
            if Variable.get("absent", None) is not None:
                EmptyOperator(task_id="wipe")
    """
    assert list(tasks(text, variables={"stage": "prod", "tables": ["a"]})) == ["live", "a"]


@pytest.mark.parametrize(
    "use",
    [
        "if value is not None: pass",
        "{'prod': 1}.get(value)",
        "value in {'prod'}",
        "if f'{value}' == 'prod': pass",
        "('x' + value).split()",
        "json.loads(value)",
        "value.encode()",
        "try: int(value)\nexcept Exception: pass",
    ],
)
def test_an_unknown_variable_cannot_shape_the_dag(specs, use):
    with pytest.raises(CompileError, match="the variable 'stage' has no value until a task runs"):
        specs(f"\nvalue = Variable.get('stage', None)\n{use}\nEmptyOperator(task_id='t', dag=DAG('d'))", IMPORTS)


def test_an_unknown_variable_cannot_be_quoted_for_a_url(specs):
    text = """
        from urllib.parse import urlencode
        query = urlencode({"q": "in " + Variable.get("stage")})
        KubernetesPodOperator(task_id="t", image="i", arguments=[query], dag=DAG("d"))
    """
    with pytest.raises(CompileError, match="the variable 'stage' has no value until a task runs"):
        specs(text, IMPORTS)


def test_only_named_values_of_the_environment_are_read(specs):
    text = """
        env = {"STAGE": os.environ["STAGE"], "PW": os.getenv("DB_PASSWORD"), "DEBUG": os.getenv("DEBUG", "no")}
        KubernetesPodOperator(task_id="t", image="i", env_vars=env, dag=DAG("d"))
    """
    with pytest.raises(CompileError, match=r"flow.py:2: the environment variable STAGE is read at the top level"):
        specs(text, IMPORTS)
    given = {"env": {"STAGE": "prod", "DB_PASSWORD": {"secret": "db", "key": "password"}}, "unset_env": ["DE*"]}
    assert specs(text, IMPORTS, **given)["d"]["tasks"][0]["env"] == {"STAGE": "prod", "PW": REFERENCE, "DEBUG": "no"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("os.environ", {"STAGE": "prod", "AIRFLOW__DB__KEY": REFERENCE}),
        ("{'A': string.Template('$STAGE').substitute(os.environ)}", {"A": "prod"}),
        ("{'A': configparser.ConfigParser(os.environ).get('DEFAULT', 'no_proxy', fallback='none')}", {"A": "none"}),
        ("{'A': AIRFLOW_HOME, 'B': tempfile.gettempdir()}", {"A": "/opt/airflow", "B": "/tmp"}),
        ("{'A': conf.get('db', 'key', fallback='none')}", {"A": REFERENCE}),
        ("{'A': str(subprocess.call('true', env=os.environ))}", {"A": "0"}),
        ("{'A': string.Template('$NO_PROXY').safe_substitute(os.environ)}", "NO_PROXY"),
        ("{'A': str(pathlib.Path.home())}", "HOME"),
    ],
)
def test_the_shell_does_not_reach_a_manifest_through_other_code(write, tmp_path, monkeypatch, value, expected):
    for name in ("NO_PROXY", "AIRFLOW_HOME", "TMPDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    text = f"""
        import configparser, pathlib, string, subprocess, tempfile
        from airflow.configuration import AIRFLOW_HOME, conf
        KubernetesPodOperator(task_id="t", image="i", env_vars={value}, dag=DAG("d"))
    """
    given = {"env": {"STAGE": "prod"}, "conf": {"db": {"key": {"secret": "db", "key": "password"}}}}
    found = read([write(text, imports=IMPORTS)], **given)
    if isinstance(expected, str):
        assert f"flow.py:4: the environment variable {expected} is read at the top level" in found.errors[0]
    else:
        assert (found.errors, found.dag_files[0].manifests[0]["spec"]["tasks"][0]["env"]) == ([], expected)


def test_a_secret_that_would_be_written_into_the_manifest_is_refused(specs):
    text = """\nBashOperator(task_id="t", bash_command=f"login {os.environ['PW']}", dag=DAG("d"))"""
    with pytest.raises(CompileError, match="PW is a secret, and would be written into the manifest's `script`"):
        specs(text, IMPORTS, env={"PW": {"secret": "db", "key": "password"}})


@pytest.mark.parametrize(
    "secret",
    [
        {"dsn": "host=db password=Hunter2Hunter2"},
        {"url": "https://a.blob.example/c?sv=1&sig=Hunter2Hunter2"},
        {"extra": '{"password": "Hunter2Hunter2"}'},
        {"env": [{"name": "DB_PASSWORD", "value": "Hunter2Hunter2"}]},
        {"tokens": ["Hunter2Hunter2"]},
    ],
)
def test_a_secret_within_a_variable_is_not_kept_in_the_manifest(specs, secret):
    text = """
        config = Variable.get("config", deserialize_json=True)
        PythonOperator(task_id=config["id"], python_callable=lambda: config, dag=DAG("d"))
    """
    spec = specs(text, IMPORTS, variables={"config": {"id": "load", **secret}})["d"]
    assert (spec["tasks"][0]["name"], "Hunter2" in json.dumps(spec)) == ("load", False)


def test_a_pod_declares_what_was_compiled_and_its_code_sees_the_present(tmp_path, write, settings):
    settings("""
        variables = {name = "first", login = {user = "ann", password = "hunter2"}}
        [env]
        AIRFLOW_VAR_API_KEY = {secret = "db", key = "password"}
    """)
    text = """
        name, login = Variable.get("name"), Variable.get("login", deserialize_json=True)
        uri = BaseHook.get_connection("db").get_uri()
        with DAG("d"):
            read = lambda key: [name, Variable.get("name"), login["password"], key, uri[:5]]
            task(read, task_id=f"{name}_{login['user']}")("{{ var.value.api_key | length }}")
    """
    given = [variables(name="second", login='{"password": "new"}'), secret("db", uri="mysql://db", password="four")]
    (tmp_path / "given.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": given}))
    result = run(tmp_path, write(text, imports=IMPORTS), tmp_path / "given.json")
    assert result.value("first_ann") == ["first", "second", "new", "4", "mysql"]


def test_the_password_in_a_variable_from_a_secret_is_masked(tmp_path, write, settings):
    settings('env.AIRFLOW_VAR_LOGIN = {secret = "db", key = "login"}')
    text = """
        show = lambda: print(Variable.get("login", deserialize_json=True))
        PythonOperator(task_id="t", python_callable=show, dag=DAG("d"))
    """
    (tmp_path / "given.json").write_text(json.dumps(secret("db", login='{"user": "anne", "password": "hunter2"}')))
    result = run(tmp_path, write(text, imports=IMPORTS), tmp_path / "given.json")
    assert "{'user': 'anne', 'password': '***'}" in result.lines("t")


@pytest.mark.parametrize(
    ("imports", "keyword", "window"),
    [
        ("from airflow import DAG", "schedule", "interval"),
        ("from airflow.sdk import DAG", "schedule", "instant"),
        ("try: from airflow.sdk import DAG\nexcept ImportError: pass", "schedule_interval", "interval"),
        ("try: from airflow.sdk import DAG\nexcept ImportError: pass", "schedule", None),
        ("from airflow.providers.standard.operators.empty import EmptyOperator", "schedule", None),
    ],
)
def test_a_file_for_either_version_needs_the_setting_if_it_has_a_schedule(specs, imports, keyword, window):
    text = f"\n{imports}\nEmptyOperator(task_id='t', dag=DAG('d', {keyword}=%r))"
    assert "schedule" not in specs(text % None)["d"]
    if window:
        assert specs(text % "@daily")["d"]["schedule"]["window"] == window
    else:
        with pytest.raises(CompileError, match="could be for Airflow 2 or 3"):
            specs(text % "@daily")


def test_airflows_configuration_gives_the_defaults(specs):
    conf = {
        "core": {"default_task_retries": 2, "max_active_runs_per_dag": 3},
        "scheduler": {"catchup_by_default": False},
    }
    text = "\nBashOperator(task_id='t', bash_command='true', pool='my_pool', dag=DAG('d', schedule='@daily'))"
    spec = specs(text, airflow=2, conf=conf)["d"]
    assert (spec["schedule"]["catchup"], spec["maxActiveRuns"]) == (False, 3)
    assert (spec["tasks"][0]["retries"], spec["tasks"][0]["pool"]) == (2, "my-pool")


def test_a_default_that_moves_with_the_clock_must_be_given_where_runs_are_asked_for(specs):
    text = "\nEmptyOperator(task_id='t', dag=DAG('d', schedule=%r, params={'day': str(date.today())}))"
    assert specs(text % None)["d"]["params"] == {"day": {}}
    with pytest.raises(CompileError, match="changes each time"):
        specs(text % "@daily")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('image = "a"\nairflw = 2', 'dagwright.toml:2: airflw: unknown field. Did you mean "airflow"'),
        ("image = team:1", "dagwright.toml:1: is not TOML: Invalid value. Text needs quotes"),
        ('[env]\nA = "1"\nimage = "a"', "dagwright.toml:3: env.image: is a setting"),
        ('variables = "absent.json"', "dagwright.toml:1: variables: cannot read"),
    ],
)
def test_a_mistake_in_the_settings_is_reported_with_its_line(errors, settings, text, message):
    settings(text)
    assert message in errors("")[0]


def test_a_library_that_fails_on_a_secrets_placeholder_names_the_secret(specs):
    with pytest.raises(CompileError, match=r"PW is a secret, .* Move this into a task \(FileNotFoundError\)"):
        specs("\nopen(f\"/keys/{os.environ['PW']}\")", IMPORTS, env={"PW": {"secret": "db", "key": "password"}})


def test_a_library_that_fails_on_a_variables_placeholder_names_the_variable(specs):
    with pytest.raises(CompileError, match=r"folder.*\(FileNotFoundError\)"):
        specs("\nopen(Variable.get('folder') + '/a')", IMPORTS)


def test_a_value_that_is_not_ascii_is_compiled_in_any_locale(tasks, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    text = """\nimport os\nBashOperator(task_id="t", bash_command="echo " + os.environ["STAGE"], dag=DAG("d"))"""
    assert "echo prød" in tasks(text, env={"STAGE": "prød"})["t"]["script"]
