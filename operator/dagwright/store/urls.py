"""Reads a database's URL. SQLAlchemy's own parser does not know libpq's lists of hosts, as in `@a:5432,b:5432/db`."""

import re
from urllib.parse import unquote

import sqlalchemy as sa

from dagwright.sdk.connection_forms import host_and_port

# What comes before the hosts, the hosts, and the rest. A password may have any character but `@`.
_POSTGRESQL = re.compile(r"(postgres(?:ql)?(?:\+\w+)?://(?:[^:/]*(?::[^@]*)?@)?)([^/?]*)(.*)", re.DOTALL)


def parse_url(text: str) -> sa.URL:
    """Gives PostgreSQL's servers as the options `host=a,b` and `port=1,2`. Raises ValueError or ArgumentError."""
    if not (parts := _POSTGRESQL.fullmatch(text)):
        return sa.make_url(text)
    url = sa.make_url(parts[1] + parts[3])
    options = {name: ",".join(values) for name, values in url.normalized_query.items()}
    hosts, ports = zip(*(host_and_port(each) for each in parts[2].split(",")), strict=True)
    hosts = tuple(map(unquote, hosts))
    # As in libpq, the options come first. `host=a:1&host=b:2` is SQLAlchemy's own way to write a list.
    if "host" in options:
        listed = (host_and_port(each) if each.count(":") == 1 else (each, "") for each in options["host"].split(","))
        hosts, own_ports = zip(*listed, strict=True)
        ports = own_ports if any(own_ports) else ports
    if "port" in options:
        ports = tuple(options["port"].split(","))
    if len(ports) == 1:
        ports *= len(hosts)
    servers = {"host": hosts, "port": ports}
    url = url.difference_update_query(servers)
    return url.update_query_dict({name: ",".join(values) for name, values in servers.items() if any(values)})


def has_several_hosts(url: sa.URL) -> bool:
    return any("," in "".join(url.normalized_query.get(name, ())) for name in ("host", "hostaddr"))


def same_database(one: sa.URL, other: sa.URL) -> bool:
    """Whether the URLs differ only in options that do not say where the database is."""
    places = ("host", "hostaddr", "port")
    first, second = (url.difference_update_query(url.query.keys() - places) for url in (one, other))
    return first == second
