"""A DAG's tags, documentation and source in its manifest."""

import pytest

from dagwright.manifests.sizes import size_warnings
from dagwright.resources.dag import Dag

BASH = 'BashOperator(task_id="t", bash_command="true", dag=DAG("d", {}))'


@pytest.fixture
def compiled(write, compile_file):
    def compiled(text):
        [each] = compile_file(write(f"\n{text}\n"))
        Dag.model_validate(each.manifest)
        return each

    return compiled


def test_tags_docs_and_source_reach_the_manifest(compiled):
    each = compiled(BASH.format('tags={"b", "a", ""}, doc_md="One.\\n\\nTwo."') + '.doc_md = "A.\\n\\nB."')
    spec = each.manifest["spec"]
    assert (spec["tags"], spec["description"], spec["docs"]) == (["a", "b"], "One.", "One.\n\nTwo.")
    assert spec["tasks"][0]["docs"] == "A.\n\nB."
    assert spec["source"] == {"file": "flow.py", "text": each.source.read_text()}


def test_doc_md_may_name_a_file(compiled, write):
    write("# Title\n\nText", "about.md", imports="")
    assert compiled(BASH.format('doc_md="about.md"')).manifest["spec"]["docs"] == "# Title\n\nText"


@pytest.mark.parametrize(
    "text",
    [
        'PythonOperator(task_id="t", python_callable=lambda: 1, dag=DAG("d"))',
        'DB_PASSWORD = "hunter2"\n' + BASH.format(""),
        'SLACK_TOKEN_PROD = "Zx81kQ0aaPq77LmB"\n' + BASH.format(""),
        'word = {}.get("DB_PASSWORD", "hunter2")\n' + BASH.format(""),
        'password = {}.get("A") or "hunter2"\n' + BASH.format(""),
        'def connect(host, password="hunter2"): ...\n' + BASH.format(""),
        'def f(): return Variable.get(key="db_password", default_var="hunter2")\n' + BASH.format(""),
        'def f(): password = Variable.get("db", default_var="hunter2")\n' + BASH.format(""),
        'password = "" if len("a") else "hunter2"\n' + BASH.format(""),
        "# postgres://me:hunter2@db/x\n" + BASH.format(""),
    ],
)
def test_the_source_is_not_repeated_and_brings_no_password(compiled, text):
    assert compiled(text).manifest["spec"]["source"] == {"file": "flow.py"}


def test_a_setting_keeps_the_source_out(compiled, write):
    write("show_source = false", "dagwright.toml", imports="")
    assert compiled(BASH.format("")).manifest["spec"]["source"] == {"file": "flow.py"}


def test_what_would_make_the_dag_too_large_is_left_out_with_a_note(compiled):
    each = compiled(f"# {'x' * 300_000}\n" + BASH.format('tags=["a"], doc_md="One.\\n\\n" + "y" * 300_000'))
    assert (list(size_warnings(each.manifest)), each.manifest["spec"]["tags"]) == ([], ["a"])
    assert ["too large" in note for note in each.notes] == [True, True]


def test_docs_that_move_with_the_clock_do_not_fail_the_file(compiled):
    each = compiled(BASH.format('doc_md=f"One.\\n\\n{datetime.now()}"'))
    assert "docs" not in each.manifest["spec"]
    assert "leaves out doc_md" in each.notes[0]
