"""The files that a task reads by a path built from `__file__` go with the Dag."""

import pytest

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
