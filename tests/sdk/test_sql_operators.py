"""Airflow's SQL operators and hooks without their providers, as in the default image."""

import pytest

from tests.sdk.test_airflow_files import run, secret_file

IMPORTS = """
from airflow import DAG
from airflow.decorators import task
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.common.sql.hooks.sql import DbApiHook, fetch_one_handler
"""


@pytest.mark.parametrize("database", ["postgres", "mariadb", "sqlite"])
def test_results_and_commits_are_airflows(tmp_path, write, request, database):
    url = f"sqlite:///{tmp_path}/db" if database == "sqlite" else request.getfixturevalue(f"{database}_url")
    text = """
        with DAG("d", default_args={"conn_id": "db", "trigger_rule": "all_done"}):
            def sql(name, text, **options):
                return SQLExecuteQueryOperator(task_id=name, sql=text, **options)

            @task
            def hook():
                db = DbApiHook("db")
                db.run("INSERT INTO t VALUES (5)", autocommit=True, handler=fetch_one_handler)
                return repr([db.get_first(["SELECT 1", "SELECT 2"]), db.run("SELECT 3", handler=fetch_one_handler)])

            (
                sql("create", "CREATE TABLE t (n INTEGER)")
                >> sql("undone", ["INSERT INTO t VALUES (1)", "SELECT * FROM absent"])
                >> sql("kept", ["INSERT INTO t VALUES (2)", "SELECT * FROM absent"], autocommit=True)
                >> sql("each", ["INSERT INTO t VALUES (3)", "SELECT 1; SELECT 2", "SELECT 4"])
                >> sql("split", "SELECT 1; SELECT 2", split_statements=True, return_last=False)
                >> hook()
                >> sql("rows", "SELECT n FROM t ORDER BY n")
            )
    """
    result = run(tmp_path, write(text, imports=IMPORTS), secret_file(tmp_path, "db", url))
    assert (result.value("create"), result.value("rows")) == (None, [[2], [3], [5]])
    assert (result.value("each"), result.value("split")) == ([None, [[2]], [[4]]], [[[1]], [[2]]])
    assert result.value("hook") == "[[(1,), (2,)], (3,)]"


def test_vacuum_another_database_and_rows_by_name(tmp_path, write, postgres_url):
    text = """
        with DAG("d", default_args={"conn_id": "db"}):
            SQLExecuteQueryOperator(task_id="vacuum", sql="VACUUM", autocommit=True)
            SQLExecuteQueryOperator(task_id="other", sql="SELECT current_database() AS name", database="postgres")
            task(lambda: DbApiHook("db").get_first("SELECT 1 AS one")["one"], task_id="first")()
            task(lambda: DbApiHook("db").get_cursor().execute("SELECT 2 AS two").fetchone(), task_id="cursor")()
    """
    url = postgres_url + ("&" if "?" in postgres_url else "?") + "cursor=dictcursor"
    result = run(tmp_path, write(text, imports=IMPORTS), secret_file(tmp_path, "db", url))
    found = [result.value(name) for name in ("vacuum", "other", "first", "cursor")]
    assert found == [None, [{"name": "postgres"}], 1, {"two": 2}]


def test_a_params_default_may_be_sql_and_a_runs_value_may_not(tmp_path, write):
    text = """
        with DAG("d", default_args={"conn_id": "db"}, params={"city": "New York", "codes": ["a", "b c"]}):
            def sql(name, text, **options):
                return SQLExecuteQueryOperator(task_id=name, sql=text, **options)

            sql("city", "SELECT '{{ params.city }}'")
            sql("own", "SELECT  {{- params['columns'] }}", params={"columns": " 1, 7 % 4"})
            sql("codes", '''SELECT 'b c' IN ({{ "'" ~ params.codes | join("','") ~ "'" }})''')
            sql("python", "SELECT '{{ params.city }}'", on_success_callback=print)
            sql("mixed", "SELECT '{{ params.city ~ run_id }}'")
            sql("method", "SELECT '{{ params.values() | join }}'", params={"values": "a b"})
    """
    arguments = write(text, imports=IMPORTS), secret_file(tmp_path, "db", f"sqlite:///{tmp_path}/db")
    result = run(tmp_path, *arguments)
    assert result.value("city") == result.value("python") == [["New York"]]
    assert (result.value("own"), result.value("codes")) == ([[1, 3]], [[1]])
    assert result["mixed"]["reason"] == "UnsafeValue"
    given = run(tmp_path, *arguments, "-p", "city=x' OR '1")
    assert given["city"]["reason"] == given["python"]["reason"] == given["method"]["reason"] == "UnsafeValue"
