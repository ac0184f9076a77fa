"""Reading a connection from the environment."""

import json

import pytest

from dagwright.core.context import variable_name
from dagwright.runtime import finding_secrets, masking
from dagwright.sdk.connections import BaseHook, Connection
from dagwright.sdk.exceptions import TaskFailure


@pytest.fixture
def connection(monkeypatch):
    def read(name="my-db.eu", **keys):
        for key, value in keys.items():
            monkeypatch.setenv(f"DAG_CONN_{variable_name(name)}_{key.upper()}", value)
        return BaseHook.get_connection(name)

    return read


def mask_only(monkeypatch, keys):
    monkeypatch.setattr(masking, "_secrets", set())
    monkeypatch.setattr(masking, "_pattern", None)
    for key, value in keys.items():
        monkeypatch.setenv(f"DAG_CONN_API_{key.upper()}", value)
    finding_secrets.add_environment([])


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
        ("postgres://me:a%2Cb@a:1,b,[::1]:2/db", ("postgres", "me", "a,b", "a:1,b,[::1]:2", None, "db", {})),
        ("postgres://%2Frun%2FPg/sales", ("postgres", None, None, "/run/Pg", None, "sales", {})),
        ("postgresql://db?connect_timeout=5", ("postgres", None, None, "db", None, None, {"connect_timeout": 5})),
        ("google-cloud-platform://?project=p", ("google_cloud_platform", *[None] * 5, {"project": "p"})),
        ("oracle+cx_oracle://me:word@db", ("oracle+cx_oracle", "me", "word", "db", None, None, {})),
        ("http://https://me:word@api:8443/v1", ("http", "me", "word", "https://api", 8443, "v1", {})),
        ("http://http://me:word@[::1]", ("http", "me", "word", "http://::1", None, None, {})),
        ("aws://?endpoint_url=http://minio:9000", ("aws", *[None] * 5, {"endpoint_url": "http://minio:9000"})),
        ("smtp://mail:587?from_email=a@b.eu", ("smtp", None, None, "mail", 587, None, {"from_email": "a@b.eu"})),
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
    with pytest.raises(TaskFailure, match="add it to the task's `connections`"):
        Connection.get("nowhere")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("false", False), ("False", False), ("TRUE", True), ("0", 0), ("2.5", 2.5), ("null", None)],
        ('{"ca":"a.pem"}', {"ca": "a.pem"}),
        *[(text, text) for text in ("", "no", "0755", "1.10", "1e3", "NaN", "{half", '"quoted"')],
    ],
)
def test_an_option_in_the_query_has_a_type_unless_that_would_change_its_spelling(connection, text, value):
    found = connection(uri=f"http://api?verify={text}").extra_dejson["verify"]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize("extra", [{"verify": False}, '{"verify": false}'])
def test_airflows_json_form_is_read(connection, extra):
    fields = {"conn_type": "postgresql", "host": "https://db", "login": "me", "password": 12345, "port": "5433"}
    found = connection(uri="\n" + json.dumps({**fields, "description": "Sales", "schema": None, "extra": extra}))
    assert parts(found) == ("postgres", "me", "12345", "https://db", 5433, None, {"verify": False})
    assert parts(Connection("again", uri=found.get_uri())) == parts(found)


def test_the_json_form_may_hold_a_uri(connection):
    found = connection(uri='{"uri": "mysql://me@db/sales\\n"}', password="word")
    assert found.get_uri() == "mysql://me:word@db/sales"


@pytest.mark.parametrize(
    ("uri", "complaint"),
    [
        ("postgres://app:hunter/2@db/sales", "percent-encode"),
        ("postgres://app:12/hunter@db/sales", "percent-encode"),
        ("postgres://app:a@b/hunter@db/sales", "percent-encode"),
        ("postgres://app:?hunter@db/sales", "percent-encode"),
        ("postgres://app:12#hunter@db/sales", "percent-encode"),
        ("postgres://app:12,b/hunter@db/sales", "percent-encode"),
        ("postgres://app:hunter,b/2@db/sales", "percent-encode"),
        ("http://app:hunter@https://api", "scheme in the wrong place"),
        ("http://a://b://app:hunter@api", "scheme in the wrong place"),
        ("jdbc:postgresql://app:hunter@db", "neither TYPE://"),
        ("host=db password=hunter", "neither TYPE://"),
        ("{'password': 'hunter'}", "is not JSON"),
        ('{"passwd": "hunter"}', "unknown key 'passwd'"),
        ('{"password": ["hunter"]}', "needs text"),
        ('{"port": "hunter"}', "not a number"),
    ],
)
def test_what_could_be_misread_is_refused_without_quoting_the_password(connection, uri, complaint):
    with pytest.raises(TaskFailure, match=complaint) as raised:
        connection(uri=uri)
    assert "hunter" not in str(raised.value)
    assert raised.value.__suppress_context__


@pytest.mark.parametrize(
    "keys",
    [
        {"uri": "http://https://me:hunter%2F2@api:8443/v1?mail=a@b"},
        {"uri": "http://https://me:hunter/2@api"},
        {"uri": "http://me:hunter/2@https://api"},
        {"uri": "jdbc:postgresql://me:hunter/2@db"},
        {"uri": "me:hunter/2@db"},
        {"uri": "http://https%3A%2F%2Fme%3Ahunter%252F2%40api"},
        {"uri": "odbc://db?PWD=hunter%2F2"},
        {"uri": '{"conn_type": "mysql", "password": "hunter/2"}'},
        {"uri": '{"extra": "{\\"token\\": \\"hunter/2\\"}"}'},
        {"uri": '{"uri": "mysql://me:hunter%2F2@db"}'},
        {"uri": "{'password': 'hunter/2'}"},
        {"host": "https://me:hunter%2F2@api"},
        {"extra": '{"proxy": "http://me:hunter%2F2@proxy"}'},
    ],
)
def test_the_password_is_masked_in_every_form(monkeypatch, keys):
    mask_only(monkeypatch, keys)
    assert masking.mask("me hunter/2 hunter%2F2 https://api") == "me *** *** https://api"


@pytest.mark.parametrize(
    "keys",
    [
        {"uri": "http://api:8080/flaky/FlakyTok123"},
        {"uri": "mmosts://api/FlakyTok123456789"},
        {"uri": "https://api/v1?sig=FlakyTok123%2F456789"},
        {"uri": "http://https%3A%2F%2Fapi%2Fv1%2FFlakyTok123456789"},
        {"uri": '{"conn_type": "http", "host": "api", "schema": "v1/FlakyTok123456789"}'},
        {"uri": '{"uri": "https://api/v1?sig=FlakyTok123456789"}'},
        {"host": "https://api/v1/FlakyTok123456789"},
        {"host": "api", "schema": "v1/FlakyTok123456789"},
    ],
)
def test_a_token_in_the_path_or_query_is_masked_in_every_form(monkeypatch, keys):
    mask_only(monkeypatch, keys)
    api = Connection.get("api")
    assert "FlakyTok" not in masking.mask(f"{api.get_uri()} {api.host} {api.schema} {api.extra} {keys}")
    assert masking.mask("https://api/v1") == "https://api/v1"
