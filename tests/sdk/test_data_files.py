"""The files that a task reads by a path built from `__file__` go with the Dag."""

import pytest

from dagwright.manifests.writing import HEADER
from tests.sdk.test_airflow_files import run

IMPORTS = "import glob, os; from pathlib import Path; from dagwright import *"
DATA = {"a.json", "sql/one.sql", "sql/deep/two.sql", "sql/notes.txt"}
SQL = DATA - {"a.json"}


@pytest.mark.parametrize(
    ("path", "shipped"),
    [
        ("Path(__file__).with_name('a.json')", {"a.json"}),
        ("Path(__file__).resolve().parents[0] / 'sql' / 'one.sql'", {"sql/one.sql"}),
        ("os.path.join(os.path.dirname(os.path.abspath(__file__)), 'sql', name + '.sql')", {"sql/one.sql"}),
        ("f'{HERE}/sql/{name}'", SQL),
        ("(HERE / 'sql').glob('*.sql')", {"sql/one.sql"}),
        ("HERE.rglob('*.sql')", {"sql/one.sql", "sql/deep/two.sql"}),
        ("glob.glob(f'{HERE}/*.json')", {"a.json"}),
        ("os.listdir(HERE / 'sql')", SQL),
        ("folder = HERE / 'sql'; (folder / 'one.sql').read_text()", {"sql/one.sql"}),
        ("os.chdir(HERE)", set()),
        ("f'/{name}'", set()),
        ("HERE / '.env'", set()),
    ],
)
def test_the_files_that_a_path_may_name(specs, write, path, shipped):
    for name in (*DATA, ".env", "other.py"):
        write("", name, imports="")
    text = f"""
        HERE = Path(__file__).parent
        def unused():
            return HERE / "sql/notes.txt"
        def read(name):
            {path}
        PythonOperator(task_id="t", python_callable=read, dag=DAG("d"))
    """
    assert specs(text, IMPORTS)["d"]["files"].keys() == {"flow.py", *shipped}


def test_a_task_and_a_helper_find_their_files_in_the_pod(tmp_path, write):
    write("first", "include/a.txt", imports="")
    write("second", "plugins/tools/b.txt", imports="")
    write("\ndef read(): return Path(__file__).with_name('b.txt').read_text()", "plugins/tools/files.py", IMPORTS)
    text = """
        from tools.files import read
        with DAG("d"):
            @task
            def both():
                return [each.read_text() for each in (Path(__file__).parent.parent / "include").glob("*")] + [read()]
            both()
    """
    assert run(tmp_path, write(text, "dags/flow.py", IMPORTS)).value("both") == ["first", "second"]


def test_a_file_with_a_key_stays_out_of_the_manifest(errors, write):
    write('{"private_key": "made-up"}', "account.json", imports="")
    text = """
        from pathlib import Path
        task(lambda: Path(__file__).with_name("account.json").read_text(), task_id="t", dag=DAG("d"))()
    """
    [error] = errors(text)
    assert "a task reads account.json, which seems to hold a password or a key" in error


def reading(path, top="", options=""):
    return f"""
        from pathlib import Path
        HERE = Path(__file__).parent
        {top}
        def read(name):
            {path}
        PythonOperator(task_id="t", python_callable=read, dag=DAG("d", {options}))
    """


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("db.yaml", "db:\n  password: made-up"),
        ("db.ini", "[db]\nfernet_key = made-up"),
        ("prod.env", "export API_KEY=made-up"),
        ("token.txt", "made-up"),
    ],
)
def test_a_secret_in_any_common_format_stays_out(errors, write, name, text):
    write(text, f"conf/{name}", imports="")
    [error] = errors(reading("HERE / 'conf' / name"))
    assert f"a task reads {name}, which seems to hold a password or a key" in error


def test_what_only_looks_like_a_secret_is_shipped(specs, write):
    write("UPDATE users SET\n  password = :new", "conf/reset_password.sql", imports="")
    write("password: ${PASSWORD}\nsecret:\n  name: db", "conf/db.yaml", imports="")
    write('{"secret_santa": "Ann"}', "conf/party.json", imports="")
    text = reading("HERE / 'conf' / name, Path(__file__).stem", "URL = 'db://u:{}@h'", "files=['conf/party.json']")
    assert len(specs(text, IMPORTS)["d"]["files"]) == 4


def test_an_unknown_name_beside_the_code_takes_only_plain_files(specs, write, tmp_path):
    for name in ("a.json", "notes/private.txt", ".env"):
        write("", name, imports="")
    (tmp_path / "all.yaml").write_text(HEADER)
    (tmp_path / "link.txt").symlink_to(".env")
    assert specs(reading("HERE / name"), IMPORTS)["d"]["files"].keys() == {"flow.py", "a.json"}


def test_a_path_that_is_not_built_from_the_files_own_is_left(specs, write, tmp_path):
    write("", "notes/private.txt", imports="")
    text = reading(f"os.listdir(NOTES), Path('{tmp_path}/notes')", f"NOTES = '{tmp_path}/notes'")
    assert specs(text, IMPORTS)["d"]["files"].keys() == {"flow.py"}


@pytest.mark.parametrize(
    ("path", "top", "shipped"),
    [
        ("HERE / 'a[1].json'", "", {"a[1].json"}),
        ("HERE.glob('a[[]*')", "", {"a[1].json"}),
        ("f'{HERE}/sql/{name}.sql'", "name = 'other'", {"sql/one.sql"}),
        ("f'{HERE}/{name}{name}/two.sql'", "", set()),
        ("n = " + " + ".join(["name"] * 900), "", set()),
        ("n0 = name; " + "; ".join(f"n{i + 1} = n{i} + n{i}" for i in range(40)), "", set()),
    ],
    ids=["brackets", "pattern", "parameter", "two unknowns", "long sum", "doubling"],
)
def test_odd_names_and_long_expressions(specs, write, path, top, shipped):
    for name in ("a[1].json", *SQL):
        write("", name, imports="")
    assert specs(reading(path, top), IMPORTS)["d"]["files"].keys() == {"flow.py", *shipped}


def test_a_project_whose_folder_has_brackets(tmp_path, write):
    write("found", "team [a]/dags/a.txt", imports="")
    text = """
        task(lambda: Path(__file__).with_name("a.txt").read_text(), task_id="t", dag=DAG("d"))()
    """
    assert run(tmp_path, write(text, "team [a]/dags/flow.py", IMPORTS)).value("t") == "found"
