"""`dagwright compile`, and what goes into a manifest's files."""

import pytest
import yaml
from click.testing import CliRunner

from dagwright.cli.main import main
from dagwright.manifests.writing import HEADER

FLOW = """
    import shared.names
    print("not part of the manifest")
    with DAG({name!r}):
        @task
        def load(table):
            from shared import lazy
        for table in {{"on", "1e3", "no", "orders", "refunds", "hosts"}}:
            load.override(task_id=table)(table) >> BashOperator(task_id=f"{{table}}.check", bash_command="true")
"""


def dagwright(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def project(write, tmp_path):
    write(FLOW.format(name="first"), "flows/team/first.py")
    write("NAME = 'é'\n", "flows/shared/names.py", imports="")
    write("import pandas\n", "flows/shared/lazy.py", imports="")
    write("raise SystemExit\n", "flows/shared/unused.py", imports="")
    return tmp_path / "flows"


def test_a_folder_compiles_to_the_same_bytes_wherever_it_is(project, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    first = dagwright("compile", project, "--image", "team:1")
    assert first.exit_code == 0, first.output
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    assert dagwright("compile", project.rename(project.with_name("moved")), "--image", "team:1").stdout == first.stdout

    spec = yaml.safe_load(first.stdout)["spec"]
    assert list(spec["files"]) == ["first.py", "shared/lazy.py", "shared/names.py"]
    assert spec["defaults"] == {"image": "team:1"}
    loads = {task["name"]: task["env"] for task in spec["tasks"] if "python" in task}
    assert loads == {name: {"PYTHONHASHSEED": "0"} for name in ("on", "1e3", "no", "orders", "refunds", "hosts")}


def test_check_fails_while_the_manifests_are_stale(project, write):
    out = project / "manifests"
    out.mkdir()
    (out / "kustomization.yaml").write_text("resources: []\n")
    assert dagwright("compile", project, "--out", out).exit_code == 0
    assert dagwright("compile", project, "--out", out, "--check").exit_code == 0

    write(FLOW.format(name="second"), "flows/team/first.py")
    stale = dagwright("compile", project, "--out", out, "--check")
    assert (stale.exit_code, "first.yaml" in stale.stderr, "second.yaml" in stale.stderr) == (1, True, True)
    assert not (out / "second.yaml").exists()
    assert dagwright("compile", project, "--out", out).exit_code == 0
    assert sorted(path.name for path in out.iterdir()) == ["kustomization.yaml", "second.yaml"]

    refused = dagwright("compile", project, "--out", out / "kustomization.yaml")
    assert (refused.exit_code, (out / "kustomization.yaml").read_text()) == (2, "resources: []\n")


def test_what_the_operator_would_refuse_is_reported_at_the_python_line(write):
    path = write("""
        with DAG("a"):
            EmptyOperator(task_id="fine")
            EmptyOperator(task_id="rule", trigger_rule="most_success")
        with DAG("b"):
            BashOperator(task_id="typo", bash_command="echo {{ dss }}")
    """)
    result = dagwright("compile", path)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"{path}:4: tasks[1].triggerRule" in result.stderr
    assert f"{path}:6: tasks[0].script" in result.stderr


def test_files_are_taken_as_people_save_them_and_hidden_ones_are_left(write, tmp_path, compile_file):
    (tmp_path / ".env").write_text("TOKEN=secret")
    (tmp_path / "lookup.csv").write_text("a,b\n")
    path = write("""
        from pathlib import Path
        Path(__file__).with_name(".env").read_text()
        PythonOperator(task_id="t", python_callable=print, dag=DAG("d", files=["*.csv"]))  # é
    """)
    text = path.read_text(encoding="utf-8")
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    [compiled] = compile_file(path)
    assert compiled.manifest["spec"]["files"] == {"flow.py": text, "lookup.csv": "a,b\n"}


def test_a_start_that_moves_with_the_clock_is_left_out_with_a_note(write, compile_file):
    path = write("""
        start = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=1)
        EmptyOperator(task_id="t", dag=DAG("moving", schedule="@daily", start_date=start))
        EmptyOperator(task_id="t", dag=DAG("fixed", schedule="@daily", start_date=datetime(2024, 1, 1)))
    """)
    moving, fixed = compile_file(path)
    assert "start" not in moving.manifest["spec"]["schedule"]
    assert moving.notes[0].startswith(f"{path}:3: schedule.start: start_date moves with the clock")
    assert (fixed.manifest["spec"]["schedule"]["start"], fixed.notes) == ("2024-01-01T00:00:00Z", [])


def test_a_dag_of_an_imported_file_is_left_to_that_file(write, compile_file):
    write('\nEmptyOperator(task_id="t", dag=DAG("theirs"))\nDAY = 1', "other.py")
    path = write('\nfrom other import DAY\nEmptyOperator(task_id="t", dag=DAG("ours"))')
    assert [each.manifest["metadata"]["name"] for each in compile_file(path)] == ["ours"]


def test_the_files_of_a_folder_are_listed_in_order(tasks, tmp_path):
    names = ["m", "z", "a", "q", "c", "x"]
    for name in names:
        (tmp_path / f"{name}.txt").touch()
    found = tasks("""
        import os, pathlib
        here = pathlib.Path(__file__).parent
        with DAG("d"):
            for name in [*(path.stem for path in here.glob("*.txt")), *os.listdir(here)]:
                EmptyOperator(task_id=name)
    """)
    assert list(found) == [*sorted(names), *sorted(path.name for path in tmp_path.iterdir())]


def test_an_airflow_file_replays_nothing_unless_since_says_so(write):
    path = write("""
        from airflow import DAG
        EmptyOperator(task_id="t", dag=DAG("old", schedule="@daily", start_date=datetime(2020, 1, 1)))
    """)

    def first(*options):
        shown = dagwright("schedule", path, "--now", "2026-03-10T09:00", "-o", "json", *options)
        return yaml.safe_load(shown.stdout)[0]["runAfter"]

    assert (first(), first("--since", "2026-03-01")) == ("2026-03-11T00:00:00Z", "2026-03-01T00:00:00Z")
    manifest = yaml.safe_load(dagwright("compile", path, "--since", "2026-03-01").stdout)
    assert manifest["spec"]["schedule"]["since"] == "2026-03-01"
    assert dagwright("validate", path, "--since", "applied").exit_code == 0
    refused = dagwright("validate", path, "--since", "today")
    assert (refused.exit_code, "'today' is not a time" in refused.stderr) == (2, True)


def test_a_one_off_airflow_dag_whose_start_moves_is_not_run_again(write, compile_file):
    [compiled] = compile_file(
        write("""
        from airflow.utils.dates import days_ago
        EmptyOperator(task_id="t", dag=DAG("old", schedule="@once", start_date=days_ago(1)))
    """)
    )
    assert "schedule" not in compiled.manifest["spec"]
    assert "Trigger the Dag to run it" in compiled.notes[0]


def test_only_manifests_from_within_what_was_compiled_are_removed(write, tmp_path):
    def declare(name, file):
        return write(f'\nEmptyOperator(task_id="t", dag=DAG("{name}"))', f"dags/{file}")

    def left_by(*paths):
        result = dagwright("compile", *paths, "--out", out)
        assert result.exit_code == 0, result.output
        return "".join(sorted(path.stem for path in out.iterdir())), result.stderr

    dags, out = tmp_path / "dags", tmp_path / "out"
    a, b, c, _ = declare("a", "a é.py"), declare("b", "b.py"), declare("c", "team/c.py"), declare("d", "team/d.py")
    assert left_by(dags)[0] == "abcd"
    declare("e", a.name)
    assert left_by(a)[0] == "bcde"
    b.unlink()
    c.unlink()
    left, said = left_by(dags / "team")
    assert (left, "b.yaml: stays" in said) == ("bde", True)
    (out / "z.yaml").write_text(HEADER)
    left, said = left_by(dags)
    assert (left, "z.yaml: names no source" in said) == ("dez", True)

    assert dagwright("compile", dags, "--out", one := tmp_path / "all.yaml").exit_code == 0
    assert "would lose the Dags of" in dagwright("compile", a, "--out", one).stderr
    assert len(list(yaml.safe_load_all(one.read_text()))) == 2
