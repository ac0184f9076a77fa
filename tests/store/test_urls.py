"""PostgreSQL's URLs mean what they mean to libpq, and a list of servers leads to the primary."""

from contextlib import closing

import pytest
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from dagwright.store.connecting import connect
from dagwright.store.database import Database
from dagwright.store.schema import UnusableDatabaseError
from dagwright.store.urls import parse_url, same_database
from tests.history.seeding import KEY
from tests.store.sample import put, values_of
from tests.support.databases import Postgres, Standby
from tests.support.machine import HOST_IP


def given_to_libpq(url):
    engine = connect(url)
    options = engine.dialect.create_connect_args(engine.url)[1]
    return {name: value for name, value in options.items() if name != "context" and value not in ("", ",")}


@pytest.mark.parametrize(
    "rest",
    [
        *("u:p@a:1/db", "u:p%40,%2F@a:1,b:2/db?sslmode=require", "u@a,b/db", "a,b:2/db", "[::1]:1,[::2],c/db"),
        *("%2Frun%2Fpg/db", "/db?host=/run/pg", "/db?host=a,b&port=1,2", "a:1/db?host=::1", "a:1,b:2", "/db"),
    ],
)
def test_a_url_means_what_it_means_to_libpq(rest):
    url = f"postgresql://{rest}"
    assert given_to_libpq(url) == {name: value for name, value in conninfo_to_dict(url).items() if value != ","}


@pytest.mark.parametrize("rest", ["a,b/db?port=1", "/db?host=a:1&host=b:1", "/db?host=a,b&port=1"])
def test_other_spellings_of_a_list(rest):
    given = given_to_libpq(f"postgresql+psycopg://u:p/w?@{rest}")
    assert given == {"user": "u", "password": "p/w?", "host": "a,b", "port": "1,1", "dbname": "db"}


@pytest.mark.parametrize("rest", ["a:x,b/db", "a,b/db?port=1,2,3", "a/db?port=x", "[::1/db"])
def test_bad_hosts_and_ports_are_refused_without_the_password(rest):
    with pytest.raises(UnusableDatabaseError, match="database URL") as raised:
        connect(f"postgres://u:hunter2@{rest}")
    assert "hunter2" not in str(raised.value)


def test_databases_of_one_name_on_other_servers_are_not_the_same():
    urls = [parse_url(f"postgresql://u@{rest}") for rest in ("a,b/db", "a,b/db?sslmode=require", "c,d/db", "a:1,b/db")]
    assert [same_database(urls[0], url) for url in urls[1:]] == [True, False, False]


def test_a_list_leads_to_the_primary_also_after_a_failover():
    with Postgres() as primary:
        single = sa.make_url(primary.new_database())
        with closing(Database(single.render_as_string(hide_password=False), KEY)) as database:
            database.lead()
        with Standby(primary) as standby:
            start, name = f"postgresql://test:{primary.password}@", single.database
            first, second = (f"{HOST_IP}:{each.port}" for each in (standby, primary))
            urls = [
                f"{start}{first},{second}/{name}",
                f"{start}{HOST_IP},{HOST_IP}/{name}?port={standby.port},{primary.port}",
                f"{start}/{name}?host={first}&host={second}",
            ]
            for url in urls:
                with closing(Database(url, KEY)) as database, database.read() as connection:
                    assert connection.scalar(sa.text("SELECT inet_server_port()")) == primary.port

            with closing(Database(urls[0], KEY)) as database:
                database.lead()
                primary.stop()
                standby.promote()
                with pytest.raises(sa.exc.OperationalError):
                    put(database, {"lost": "1"})
                database.lead()
                put(database, {"after": "1"})
                assert values_of(database) == {"after": "1"}
