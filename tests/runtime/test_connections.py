"""Reading a connection from the environment."""

import pytest

from dagwright.core.context import variable_name
from dagwright.sdk.connections import BaseHook, Connection
from dagwright.sdk.exceptions import TaskFailure


@pytest.fixture
def connection(monkeypatch):
    def read(name="my-db.eu", **keys):
        for key, value in keys.items():
            monkeypatch.setenv(f"DAG_CONN_{variable_name(name)}_{key.upper()}", value)
        return BaseHook.get_connection(name)

    return read


def parts(found):
    return found.conn_type, found.login, found.password, found.host, found.port, found.schema, found.extra_dejson


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        (
            "postgres://a%40b:p%2F%3A@Db.eu:5433/sales?sslmode=require",
            ("postgres", "a@b", "p/:", "Db.eu", 5433, "sales", {"sslmode": "require"}),
        ),
        ("mysql+pymysql://[::1]:3306", ("mysql+pymysql", None, None, "::1", 3306, None, {})),
        ("postgres://%2Frun%2FPg/sales", ("postgres", None, None, "/run/Pg", None, "sales", {})),
        ("sqlite:////data/a.db", ("sqlite", None, None, None, None, "/data/a.db", {})),
        ("http://:key@api?__extra__=%7B%22n%22%3A+1%7D", ("http", None, "key", "api", None, None, {"n": 1})),
    ],
)
def test_a_uri_is_split_and_joined_again(connection, uri, expected):
    found = connection(uri=uri)
    assert parts(found) == expected
    assert found.get_uri() == uri


def test_a_key_overrides_its_part_of_the_uri(connection):
    found = connection(uri="postgres://app@db/sales", password="p@ss/", port="6432")
    assert found.get_uri() == "postgres://app:p%40ss%2F@db:6432/sales"


def test_a_missing_connection_says_where_to_add_it():
    with pytest.raises(TaskFailure, match="Add it to the task's `connections`"):
        Connection.get("nowhere")


def test_a_badly_escaped_password_is_not_quoted_in_the_error(connection):
    with pytest.raises(TaskFailure, match="percent-encode") as raised:
        connection(uri="postgres://app:hunter/2@db/sales")
    assert "hunter" not in str(raised.value)
    assert raised.value.__suppress_context__
