"""`dagwright import`, and `validate` and `compile` of a folder in which some files are bad."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from dagwright.cli.main import main
from dagwright.manifests.variables import secrets_in
from dagwright.sdk.connections import Connection
from dagwright.sdk.mail_servers import MailServer

PASSWORD = "p@ss/w#rd"
WAREHOUSE = {"conn_type": "postgres", "host": "db", "port": 5432, "login": "app", "password": PASSWORD, "extra": None}
CONNECTIONS = {
    "connections.json": "\ufeff" + json.dumps({"my_db": WAREHOUSE | {"description": "The warehouse"}}),
    "connections.yaml": yaml.safe_dump({"my_db": WAREHOUSE}),
    "uri.env": f"# exported\r\nmy_db={Connection('my_db', **WAREHOUSE).get_uri()}\r\n",
    "json.env": f"my_db={json.dumps(WAREHOUSE)}\n",
    "shell.env": f"export AIRFLOW_CONN_MY_DB='{json.dumps(WAREHOUSE)}'\n",
}
FLOW = """
import os
from airflow import DAG
from airflow.models import Variable
from airflow.operators.bash import BashOperator
with DAG("{name}", schedule_interval=None):
    BashOperator(task_id=Variable.get("stage"), bash_command="echo {{{{ var.value.absent }}}}", pool="my_pool")
    {more}
"""


def dagwright(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="")

    return write


def documents(path):
    return {each["metadata"]["name"]: each for each in yaml.safe_load_all(path.read_text())}


@pytest.mark.parametrize("name", CONNECTIONS)
def test_each_format_of_connections_gives_the_same_secret(files, tmp_path, name):
    files(**{name: CONNECTIONS[name]})
    assert dagwright("import", "--connections", name).exit_code == 0
    fields = {"type": "postgres", "host": "db", "port": "5432", "login": "app", "password": PASSWORD}
    assert documents(tmp_path / "imported/secrets.yaml")["my-db"]["stringData"] == fields
    assert (tmp_path / "imported/secrets.yaml").stat().st_mode & 0o777 == 0o600


def test_the_options_of_an_exported_uri_stay_text(files, tmp_path):
    files(**{"c.env": "db=http://api?verify=false&version=5"})
    dagwright("import", "--connections", "c.env")
    extra = documents(tmp_path / "imported/secrets.yaml")["db"]["stringData"]["extra"]
    assert json.loads(extra) == {"verify": "false", "version": "5"}


def test_a_uri_without_an_id_is_refused_and_not_shown(files):
    files(**{"c.env": "postgres://app:hunter2@db/main?sslmode=require"})
    assert dagwright("import", "--connections", "c.env").stderr == "Error: c.env:1: is not a line of ID=URI\n"


def test_import_adds_to_what_a_project_has(files, tmp_path):
    files(**{"c.env": "db=a://b", "dagwright.toml": "airflow = 3", "team/.gitignore": "*.pyc"})
    (tmp_path / "team/broken.py").symlink_to("nowhere")
    result = dagwright("import", "team", "--connections=c.env", "--out=team")
    assert "merge team/dagwright.toml.new into dagwright.toml" in result.stderr
    assert (tmp_path / "team/.gitignore").read_text() == "*.pyc\n/secrets.yaml\n"


def test_import_refuses_a_bad_namespace(files):
    assert "--namespace: 'Data' is no Kubernetes name" in dagwright("import", "-n", "Data").stderr


def test_what_is_imported_is_valid_and_keeps_secrets_apart(files, tmp_path, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    exported = {"stage": "prod", "api_token": PASSWORD, "tables": {"token_transfers": "raw"}, "big": "x" * 200_000}
    pools = {"default_pool": {"slots": 128}, "my_pool": {"slots": 2, "description": "db"}}
    files(**{"v.json": json.dumps(exported), "p.json": json.dumps(pools), "a.cfg": "[core]\ndefault_task_retries = 1"})
    files(**{"dags/a.py": FLOW.format(name="a", more='def later(): os.getenv("DB_PASSWORD"), os.environ["REGION"]')})

    assert dagwright("import", "--variables=v.json", "--pools=p.json", "--config=a.cfg", "-n", "data").exit_code == 0

    text = (tmp_path / "dagwright.toml").read_text()
    assert tomllib.loads(text) == {
        "airflow": 2,
        "namespace": "data",
        "variables": "imported/variables.yaml",
        "unset_env": [],
        "env": {"AIRFLOW_VAR_API_TOKEN": {"secret": "airflow-variables", "key": "api_token"}},
        "conf": {"core": {"default_task_retries": "1"}},
    }
    assert '# REGION = ""  # dags/a.py:8' in text and "# DB_PASSWORD = {secret" in text and "#   absent" in text
    maps = documents(tmp_path / "imported/variables.yaml").values()
    assert [list(each["data"]) for each in maps] == [["big"], ["stage", "tables"]]
    assert [path.name for path in tmp_path.glob("imported/*") if PASSWORD in path.read_text()] == ["secrets.yaml"]
    assert dagwright("validate", "dags", "imported").stdout == "Valid: 1 Dag, 1 Pool\n"

    again = dagwright("import", "--pools=p.json")
    assert (again.exit_code, "imported/pools.yaml: exists already" in again.stderr) == (2, True)


@pytest.mark.parametrize(
    ("option", "exported", "message"),
    [
        ("--connections", {"my_db": "a://b", "my-db": "a://c"}, "would both be called my-db"),
        ("--connections", {"db": {"port": PASSWORD}}, "the connection 'db' has a port that is not a number"),
        ("--variables", {"db": "a://b:c@d", "DB": "main"}, "would both be called AIRFLOW_VAR_DB"),
        ("--dags", [{"dag_id": "a"}], "is not what `airflow dags list -o json` writes"),
        ("--pools", {"a": 1}, 'needs a whole number of "slots"'),
    ],
)
def test_a_bad_export_is_refused_and_nothing_is_written(files, tmp_path, option, exported, message):
    files(**{"export.json": json.dumps(exported)})
    result = dagwright("import", option, "export.json")
    assert (result.exit_code, message in result.stderr, PASSWORD in result.stderr) == (2, True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["export.json"]


def test_bad_files_are_summed_up_and_stop_no_other(files, tmp_path):
    more = {
        "good": "def later(): import yaml, unheard_of",
        "crashes": "os._exit(3)",
        "slack": "from airflow.providers.slack.hooks.slack import SlackHook; SlackHook()",
        **{name: f"os.getenv('{name.upper()}')" for name in ("one", "two")},
    }
    files(**{f"dags/{name}.py": FLOW.format(name=name, more=line) for name, line in more.items()})
    files(**{"dagwright.toml": 'variables = {stage = "prod"}', "dags/slow/hangs.py": "# airflow dag\nwhile True: pass"})
    files(**{"dags/slow/dagwright.toml": "conf.core.dagbag_import_timeout = 1"})

    report = dagwright("validate", "dags").stderr

    assert report[report.index("1 of 6") :].splitlines() == [
        "1 of 6 DAG files are valid. The others, by their first cause:",
        "    2  the environment variable … is read at the top level, and the settings do not name it",
        "    1  Python exited with 3 while it was importing the file",
        "    1  an import needs the package apache-airflow-providers-slack",
        "    1  the file's import took too long, and had come to this line",
        "The image needs: apache-airflow-providers-slack PyYAML",
        "Imported, and not installed here: unheard_of. The image needs their packages",
        "Error: 5 errors",
    ]


@pytest.mark.parametrize("line", ["os.wait() if os.fork() else exit()", "0" + " + 0" * 900])
def test_a_file_that_forks_or_has_a_long_expression_compiles(files, line):
    files(**{"dags/a.py": FLOW.format(name="a", more=line), "dagwright.toml": 'variables = {stage = "prod"}'})
    assert dagwright("validate", "dags").stdout == "Valid: 1 Dag\n"


def test_compile_writes_the_good_files_to_a_folder_and_removes_nothing(files, tmp_path):
    files(**{f"dags/{name}.py": FLOW.format(name=name, more="") for name in "ab"})
    files(**{"dagwright.toml": 'variables = {stage = "prod"}'})
    assert dagwright("compile", "dags", "--out", "out").exit_code == 0
    files(**{"dags/b.py": FLOW.format(name="b", more="1 / 0"), "dags/c.py": FLOW.format(name="c", more="")})

    assert dagwright("compile", "dags", "--out", "out").exit_code == 2
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["a.yaml", "b.yaml", "c.yaml"]
    assert dagwright("compile", "dags").stdout == ""


def test_a_connection_in_the_environment_is_refused_without_its_value(files):
    result = dagwright("validate", ".", "--env", "AIRFLOW_CONN_AWS_DEFAULT=aws://key:hunter2@")
    assert "dagwright import --connections" in result.stderr and "hunter2" not in result.stderr


def test_an_empty_export_of_variables_is_not_taken_for_none(files, tmp_path):
    (tmp_path / "failed.json").write_text("\n")
    assert "failed.json is empty" in dagwright("import", "--variables", "failed.json").stderr


SETS = """
from airflow.decorators import dag, task
from airflow.models import Variable as V
MARK = "mark"
@dag(schedule_interval=None)
def sets():
    V.get(MARK)
    @task
    def change(ds):
        seen = [V.get(key, "gone") for key in ("mark", "crm_token", "old_token", "dsn")]
        V.set(MARK, "later"), V.update(key="crm_token", value="SEKRET-2"), V.delete("old_token")
        V.set("dsn", "SEKRET-3"), V.set("fresh_token", "SEKRET-4"), V.set(f"at_{ds}", '{"password": "SEKRET-5"}')
        print("logged", seen, V.get("fresh_token"), V.get("dsn"), V.get(f"at_{ds}", deserialize_json=True))
        return seen
    change()
sets()
"""


def run(*arguments):
    command = [sys.executable, "-m", "dagwright", "run", *arguments]
    return subprocess.run(command, env=os.environ | {"DAGWRIGHT_HOME": "home"}, capture_output=True, text=True)


def test_tasks_can_change_the_imported_variables_that_the_files_set(files, tmp_path):
    exported = {"mark": "first", "crm_token": "SEKRET-0", "old_token": "SEKRET-1", "dsn": "a://b:SEKRET@c", "x": "y"}
    files(**{"v.json": json.dumps(exported), "dags/sets.py": SETS})
    said = dagwright("import", "--variables=v.json").stderr
    assert "their initial ones: crm_token, dsn, mark, old_token" in said
    assert "key is computed: dags/sets.py:12." in said and "dags/sets.py:7: top-level code gets the exported" in said
    assert documents(tmp_path / "imported/variables.yaml")["airflow-variables-initial"]["data"] == {"mark": "first"}

    for expected in (list(exported.values())[:4], ["later", "SEKRET-2", "gone", "SEKRET-3"]):
        result = run("dags", "imported", "-o", "json")
        assert result.returncode == 0, result.stderr
        assert json.loads(result.stdout)["tasks"][0]["xcoms"]["return_value"] == expected
        assert "logged" in result.stderr and "SEKRET" not in result.stderr


def test_a_secrets_initial_value_never_stands_for_the_variable_in_a_pod(files):
    more = 'BashOperator(task_id="b", bash_command="true", env={"T": "{{ var.value.token }}"})'
    settings = 'variables = {stage = "a"}\nenv.INITIAL_AIRFLOW_VAR_TOKEN = {secret = "s", key = "k"}'
    files(**{"dags/a.py": FLOW.format(name="a", more=more), "dagwright.toml": settings})
    assert "only a task that runs Python gets its initial value" in dagwright("validate", "dags").stderr


def test_dags_start_suspended_as_they_are_in_airflow_or_else_as_they_would_be(files):
    listed = [
        {"dag_id": "a.b", "is_paused": "True"},
        {"dag_id": "c", "paused": "False"},
        {"dag_id": "d", "paused": None},
    ]
    own = {"a.b": False, "c": True, "d": None, "e": False}
    flow = "from airflow import DAG\nfrom airflow.operators.empty import EmptyOperator\n"
    flow += f"for name, paused in {own}.items():\n"
    flow += "    EmptyOperator(task_id='t', dag=DAG(name, schedule=None, is_paused_upon_creation=paused))"
    files(**{"d.json": f"[2026-03-01] INFO - Filling\n{json.dumps(listed)}\n", "dags/all.py": flow})
    files(**{"a.cfg": "[core]\ndags_are_paused_at_creation = True"})
    assert "1 of 2 DAGs are paused" in dagwright("import", "--dags=d.json", "--config=a.cfg").stderr
    specs = [each["spec"] for each in yaml.safe_load_all(dagwright("compile", "dags").stdout)]
    assert [spec.get("startSuspended", False) for spec in specs] == [True, False, True, False]


@pytest.mark.parametrize(
    ("options", "exported", "expected"),
    [
        ("", None, ("relay", 25, "starttls", "app", PASSWORD)),
        ("smtp_ssl = True\nsmtp_port = 2465", None, ("relay", 2465, "ssl", "app", PASSWORD)),
        ("smtp_starttls = False", {"login": "own", "password": "its"}, ("relay", 25, "insecure", "own", "its")),
        ("smtp_host = 127.0.0.1", None, ("127.0.0.1", 25, "starttls", "app", PASSWORD)),
        ("smtp_password = < hidden >", None, ("relay", 25, "starttls", "app", "")),
        ("", {"host": "own", "port": 587}, ("own", 587, "starttls", "", "")),
    ],
)
def test_the_options_for_mail_fill_in_for_a_connection(files, tmp_path, options, exported, expected):
    config = f"[smtp]\nsmtp_host = relay\nsmtp_user = app\nsmtp_password = {PASSWORD}\n{options}"
    connections = {"smtp_default": {"conn_type": "email", **exported}} if exported else {}
    files(**{"a.cfg": config, "c.json": json.dumps(connections)})
    said = dagwright("import", "--config=a.cfg", "--connections=c.json").stderr
    fields = documents(tmp_path / "imported/secrets.yaml")["smtp-default"]["stringData"]
    server = MailServer(Connection("smtp", conn_type=fields.pop("type"), port=int(fields.pop("port")), **fields))
    assert (server.host, server.port, server.mode, server.login, server.password) == expected
    assert PASSWORD not in said + (tmp_path / "dagwright.toml").read_text()


def test_what_cannot_be_imported_is_named_and_stops_nothing(files, tmp_path):
    files(**{"a.cfg": "[smtp]\nsmtp_host = localhost\n[secrets]\nbackend = my.Vault"})
    files(**{"v.json": json.dumps({"with space": 1, "my password": "a", "fine": "b"})})
    said = dagwright("import", "--config=a.cfg", "--variables=v.json").stderr
    assert "left out: 'with space', 'my password'" in said and "my.Vault are in no export" in said
    assert "Mail needs the Secret smtp-default" in said and not (tmp_path / "imported/secrets.yaml").exists()
    assert documents(tmp_path / "imported/variables.yaml")["airflow-variables"]["data"] == {"fine": "b"}


@pytest.mark.parametrize(
    ("key", "text", "paths"),
    [
        ("aws_creds", '{"id": "a", "key": "b"}', [()]),
        ("aws", '{"id": "AKIAIOSFODNN7EXAMPLE", "key": "b", "region": "eu"}', [("id",), ("key",)]),
        ("github", "ghp_" + "a" * 36, [()]),
        ("google_credentials", "/keys/account.json", []),
        ("report", '{"bucket": "a", "key": "b"}', []),
    ],
)
def test_credentials_are_known_by_their_name_or_their_form(key, text, paths):
    assert secrets_in(key, text) == paths


def test_a_run_that_lacks_another_dag_says_which_and_how_to_give_it(files):
    flow = """
from airflow import DAG
from airflow.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sensors.external_task import ExternalTaskSensor
with DAG("a", schedule=None):
    TriggerDagRunOperator(task_id="t", trigger_dag_id="b")
    ExternalTaskSensor(task_id="s", external_dag_id="b", external_task_id="x", execution_date_fn=lambda d: d, timeout=0)
"""
    files(**{"dags/a.py": flow})
    said = run("dags/a.py", "--logical-date=2026-03-01").stderr
    assert "dagwright run dags --dag a" in said
    assert "Waiting for x of the run of b for 2026-03-01" in said and "0 s: waited for x of the run of b" in said


@pytest.mark.parametrize("read", ['Variable.get("wh", deserialize_json=True)', 'json.loads(Variable.get("wh"))'])
def test_a_loop_over_a_partly_secret_variable_is_told_to_split_it(files, read):
    files(**{"v.json": json.dumps({"stage": "a", "wh": {"password": PASSWORD, "tables": ["a"]}})})
    files(**{"dags/a.py": FLOW.format(name="a", more=f'import json; list({read}["tables"])')})
    dagwright("import", "--variables=v.json")
    assert "split the variable" in dagwright("validate", "dags").stderr
