"""Which files of a folder count."""

import pytest

from dagwright.manifests.folders import files_in
from dagwright.manifests.loading import load, read

FILES = ["a.py", "latest.py", "old/b.py", "team/LOUD.PY", "team/test_c.py"]


@pytest.mark.parametrize(
    ("where", "rules", "source", "airflow", "left_out"),
    [
        (".", "\ufeff# Retired\r\nold  # for now\r\n\r\n", "", None, ["old/b.py"]),
        (".", r"^team/.*_c\.py", "", None, ["team/test_c.py"]),
        (".", "test_*", "", None, ["latest.py", "team/test_c.py"]),
        (".", "test_*", "", 3, ["team/test_c.py"]),
        (".", "test_*", "from airflow.sdk import dag", None, ["team/test_c.py"]),
        (".", "*.py\n!a.py", "", 2, ["latest.py", "old/b.py", "team/test_c.py"]),
        (".", "old/", "", 3, ["old/b.py"]),
        ("team", ".*", "", None, ["team/LOUD.PY", "team/test_c.py"]),
    ],
)
def test_airflowignore_is_read_as_that_airflow_reads_it(tmp_path, where, rules, source, airflow, left_out):
    for name in FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    (tmp_path / where / ".airflowignore").write_text(rules, encoding="utf-8")
    found = [path.relative_to(tmp_path).as_posix() for path in files_in(tmp_path, [".py"], airflow)]
    assert found == [name for name in FILES if name not in left_out]


def test_files_that_compile_at_once_keep_their_order_and_import_from_plugins(tmp_path):
    for folder in ("dags", "plugins"):
        (tmp_path / folder).mkdir()
    (tmp_path / "plugins/company.py").write_text("from airflow.operators.empty import EmptyOperator as Step")
    text = "from airflow import DAG; from company import Step; {}; Step(task_id='t', dag=DAG({!r}))"
    (tmp_path / "dags/a.py").write_text(text.format("sum(range(5_000_000))", "slow"))
    (tmp_path / "dags/B.PY").write_text(text.format("pass", "loud"))
    (tmp_path / "dags/c.py").write_text(text.format("pass", "quick"))
    assert [dag.metadata.name for dag in load([tmp_path / "dags"]).dags] == ["loud", "slow", "quick"]


def test_a_no_break_space_that_leaves_the_yaml_valid_is_named(tmp_path):
    (tmp_path / "d.yaml").write_text("# Pasted\napiVersion:\xa0dagwright.dev/v1alpha1\n", encoding="utf-8")
    assert "d.yaml:2: There is a no-break space here" in "\n".join(read([tmp_path / "d.yaml"]).errors)
