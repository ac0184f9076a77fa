"""Connections: Secrets that reach a task as `DAG_CONN_<NAME>_<KEY>`, without passing through the operator."""

from __future__ import annotations

import json
import os
import re
from urllib.parse import quote, urlencode

from dagwright.sdk.connection_forms import MalformedError, is_host_list, is_ipv6, read_fields, read_port, type_of
from dagwright.sdk.exceptions import NotFound, TaskFailure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from logging import Logger
    from typing import Any

CONNECTION_KEYS = ("uri", "type", "host", "port", "login", "password", "schema", "extra")


def prefix_of(conn_id: str) -> str:
    """What the names of the connection's environment variables begin with."""
    return f"DAG_CONN_{re.sub('[^A-Z0-9]', '_', conn_id.upper())}_"


def keys_of(conn_id: str) -> dict[str, str | None]:
    """The keys of the connection's Secret, as this process has got them. None for a key that it lacks."""
    prefix = prefix_of(conn_id)
    return {key: os.environ.get(prefix + key.upper()) for key in CONNECTION_KEYS}


class Connection:
    """Has Airflow's attributes. `uri` is a URI or Airflow's JSON form, and a key beside it overrides that part."""

    _types_options = True
    variable_prefix: str | None = None
    """Set by `dagwright.testing`, where a connection is an environment variable as in Airflow."""

    def __init__(
        self,
        conn_id: str,
        conn_type: str | None = None,
        host: str | None = None,
        login: str | None = None,
        password: str | None = None,
        schema: str | None = None,
        port: int | str | None = None,
        extra: str | dict[str, Any] | None = None,
        uri: str | None = None,
    ) -> None:
        self.conn_id = conn_id
        try:
            given = self._given = read_fields(uri, self._types_options) if uri else {}
            self.port: int | None = read_port(port) or given.get("port")
        except MalformedError as error:
            raise TaskFailure(f"the connection {conn_id!r} {error}") from None
        self.conn_type: str | None = conn_type or given.get("conn_type") or None
        self.host: str | None = host or given.get("host") or None
        self.login: str | None = login or given.get("login") or None
        self.password: str | None = password or given.get("password") or None
        self.schema: str | None = schema or given.get("schema") or None
        if isinstance(extra, dict):
            extra = json.dumps(extra) if extra else None
        self.extra: str | None = extra or given.get("extra") or None

    @classmethod
    def get(cls, conn_id: str) -> Connection:
        given = keys_of(conn_id)
        if cls.variable_prefix and not any(given.values()):
            if not (uri := os.environ.get(name := cls.variable_prefix + conn_id.upper())):
                raise NotFound(f"there is no connection {conn_id!r}. In a test, set {name} to its URI")
            return cls(conn_id, uri=uri)
        if not any(given.values()):
            raise NotFound(
                f"the connection {conn_id!r} did not reach this task. Check that its Secret exists and has some of the "
                f"keys {', '.join(CONNECTION_KEYS)}. If only your code names it, add it to the task's `connections`"
            )
        return cls(conn_id, conn_type=given.pop("type"), **given)

    get_connection_from_secrets = get

    @property
    def extra_dejson(self) -> dict[str, Any]:
        try:
            extra = json.loads(self.extra or "{}")
        except ValueError:
            extra = None
        if not isinstance(extra, dict):
            raise TaskFailure(f"`extra` of the connection {self.conn_id!r} must be a JSON object")
        return extra

    def get_uri(self) -> str:
        """A URI's scheme and query stay as they were written, since other programs may depend on that spelling."""
        scheme = self._given.get("scheme", "")
        if type_of(scheme) != self.conn_type:
            scheme = (self.conn_type or "").replace("_", "-")
        protocol, host = re.findall(r"(?s)^([\w+.-]+://)?(.*)", self.host or "")[0]
        address = f"[{host}]" if is_ipv6(host) else quote(host, safe=",:[]" if is_host_list(host) else "")
        user = quote(self.login or "", safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        query = self._query()
        return "".join(
            (
                f"{scheme}://{protocol}" if scheme else f"//{protocol}",
                f"{user}@" if user else "",
                f"{address}:{self.port}" if self.port else address,
                f"/{self._path()}" if self.schema else "",
                f"?{query}" if query else "",
            )
        )

    def _path(self) -> str:
        return quote(self.schema or "")

    def _query(self) -> str:
        if self._given.get("query") and self.extra == self._given["extra"]:
            return str(self._given["query"])
        extra = self.extra_dejson
        is_flat = all(isinstance(value, str) for value in extra.values())
        return urlencode(extra if is_flat else {"__extra__": self.extra})

    def __repr__(self) -> str:
        return f"Connection({self.conn_id!r})"


class BaseHook:
    """The base of users' own hooks."""

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        """Takes anything, since Airflow 1.10's hooks pass up a `source`."""

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @property
    def log(self) -> Logger:
        import logging

        return logging.getLogger(type(self).__name__)
